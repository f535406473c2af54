"""Predict who will drop out, fail or churn, with a stacked ensemble tracked in MLflow."""
