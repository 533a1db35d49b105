"""Gymnasium's classic-control environments, stepped as arrays with parameters per row."""
