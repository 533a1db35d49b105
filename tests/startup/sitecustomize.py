"""Python runs this in every process that a test starts. Looking for garbage among the objects of
large imports, and again at exit, would take a quarter of a short job's time."""

import atexit
import gc

gc.set_threshold(100_000)
atexit.register(gc.freeze)
