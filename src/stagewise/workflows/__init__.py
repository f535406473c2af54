"""One file per command, each read from top to bottom."""
