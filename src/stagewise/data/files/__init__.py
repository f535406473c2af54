"""From a file or a pandas frame to a typed table."""
