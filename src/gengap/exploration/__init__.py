"""A search for where a policy breaks: `choose` says which points to play, and `run` plays them."""
