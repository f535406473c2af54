"""The only code that imports MLflow: runs, the pool and the served model."""
