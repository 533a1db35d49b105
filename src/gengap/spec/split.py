"""The two sides of a family's split, as the column `split` of a table names them."""

SPLIT = "split"
VALIDATION = "validation"
"""Training and choices may see these instances."""
TEST = "test"
"""Every reported number is over these instances."""
