"""The built-in families: dm_control tasks with one model value scaled from 0.1 to 2."""

from gengap.errors import unknown

SCALES = tuple(tenths / 10 for tenths in range(1, 21))
RETURNS = {"lowest_return": 0.0, "highest_return": 1000.0}

# Domain: what `scale` multiplies, and the tasks of dm_control's benchmark set.
DOMAINS = {
    "acrobot": ("mass of both links", ["swingup", "swingup_sparse"]),
    "ball_in_cup": ("length of the string", ["catch"]),
    "cartpole": ("mass of the pole", ["balance", "balance_sparse", "swingup", "swingup_sparse"]),
    "cheetah": ("length of the torso", ["run"]),
    "finger": ("damping of the finger's joints", ["spin", "turn_easy", "turn_hard"]),
    "fish": ("gain of the fins' servo", ["upright", "swim"]),
    "hopper": ("height of the torso", ["stand", "hop"]),
    "humanoid": ("gear of the hips", ["stand", "walk", "run"]),
    "manipulator": ("gear of the root motor", ["bring_ball"]),
    "pendulum": ("mass of the bob", ["swingup"]),
    "point_mass": ("mass of the point", ["easy"]),
    "reacher": ("gear of both motors", ["easy", "hard"]),
    "swimmer": ("gear of every motor", ["swimmer6", "swimmer15"]),
    "walker": ("gear of the hips", ["stand", "walk", "run"]),
}

BENCHMARK = tuple(f"{domain}-{task}" for domain, (_, tasks) in DOMAINS.items() for task in tasks)

TASKS = (
    *BENCHMARK,
    "cartpole-two_poles",
    "cartpole-three_poles",
    "humanoid-run_pure_state",
    "manipulator-bring_peg",
    "manipulator-insert_ball",
    "manipulator-insert_peg",
    "point_mass-hard",
)


def task_name(spelling: str, defined: tuple[str, ...] = ()) -> str:
    """The `defined` or built-in task that a user means, in any letter case and with - or _."""

    def key(name: str) -> str:
        return name.strip().lower().replace("_", "-")

    names = (*defined, *TASKS)
    for name in sorted(names, key=lambda name: name != spelling):
        if key(name) == key(spelling):
            return name
    raise unknown("task", spelling, names)
