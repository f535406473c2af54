"""From a `Dataset` to a `Matrix`."""
