"""Metrics, thresholds, statistical tests and audits. Arrays in, arrays out."""
