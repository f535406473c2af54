"""From a database's table or query to its cells. Nothing here knows what a column means."""
