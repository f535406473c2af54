"""From a file to its cells. Nothing here knows what a column means."""
