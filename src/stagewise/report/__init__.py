"""Pages, plots and lists for people to read."""
