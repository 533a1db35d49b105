"""Parameters that edit a MuJoCo model before it is compiled, so that derived quantities follow."""

from gengap.simulators.mjcf.models import compile_model, nudged_model, stock_value

__all__ = ["compile_model", "nudged_model", "stock_value"]
