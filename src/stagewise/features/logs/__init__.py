"""What a log says about one person, whoever else is in the data."""
