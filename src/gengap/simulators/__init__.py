"""Instances, their weights, and the simulators that play them."""
