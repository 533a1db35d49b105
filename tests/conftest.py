import gc
import os

os.environ.setdefault("MUJOCO_GL", "disable")
os.environ.setdefault("OMP_NUM_THREADS", "1")

import gengap  # noqa: F401  switches telemetry off before any test imports onnxruntime

# With torch and Ray loaded, each full collection walks millions of objects that never die.
gc.set_threshold(50_000)


def pytest_collection_finish():
    gc.freeze()
