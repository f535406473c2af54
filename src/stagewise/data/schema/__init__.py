"""What each column means: guessed once, at training, then stored and only applied."""
