"""The figures that `model/outputs/figures.py` declares."""
