"""One module per benchmark domain.

`SCALE` is what the parameter `scale` multiplies; `TASKS` builds each benchmark task on a scene.
"""

from importlib import import_module

_NAMES = (
    "acrobot ball_in_cup cartpole cheetah finger fish hopper humanoid manipulator pendulum "
    "point_mass reacher swimmer walker"
)
DOMAINS = {name: import_module(f"{__name__}.{name}") for name in _NAMES.split()}
