"""The people and their logs as a recipe describes them, from files or from a request, with no cutoff yet."""
