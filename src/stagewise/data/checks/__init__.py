"""Checks: small named functions from an export, and what training saw, to the faults that they find."""
