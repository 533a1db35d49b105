"""Gymnasium's environments, and users' own that follow its interface."""
