"""Users' tables, as people save them."""
