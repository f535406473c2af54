"""One column at a time: its name, how its values may be spelt, and those values as text or codes."""
