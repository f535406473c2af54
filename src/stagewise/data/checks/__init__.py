"""What training works out before it starts: the positive class, and the columns that must not be features."""
