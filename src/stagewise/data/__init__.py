"""From a user's files to a `Dataset`: who is present at the cutoff, their labels and their events."""
