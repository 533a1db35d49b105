"""From the mean returns at some points of a family to statements about all of it."""
