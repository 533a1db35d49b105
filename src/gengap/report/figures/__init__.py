"""The functions that `model/outputs/figures.py` declares, and what they draw with."""
