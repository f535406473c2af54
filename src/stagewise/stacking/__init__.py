"""Folds, stages, greedy selection, tuning and the fitted stack. Arrays in, arrays out."""
