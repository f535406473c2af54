"""One column at a time: its name, the type of its values, and those values as codes."""
