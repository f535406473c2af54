"""From the sources to a `Dataset`. This is where everything after the cutoff is left behind."""
