"""The people and their logs as a recipe describes them: typed, joined and checked, with no cutoff yet."""
