"""The dm_control suite as worlds."""

import os
from importlib import import_module
from unittest.mock import patch

# dm_control loads a GL back end on import unless told that none is wanted. Only videos need one.
os.environ.setdefault("MUJOCO_GL", "disable")
try:
    import_module("dm_control.suite")
except Exception:  # the user's choice is missing here, as EGL is on most CPU nodes
    with patch.dict(os.environ, MUJOCO_GL="disable"):
        import_module("dm_control.suite")
