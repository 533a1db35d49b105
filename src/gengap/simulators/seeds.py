"""Episode seeds. Evaluation takes the lower half of the range and training the upper half."""

import numpy as np

_HALF = 2**31


def evaluation_seed(seed: int, episode: int) -> int:
    """Depends on nothing else, so that instances and agents are compared on the same starts."""
    return int(np.random.SeedSequence([0, seed, episode]).generate_state(1)[0]) % _HALF


def training_seed(seed: int, stream: int, episode: int) -> int:
    """For training and tuning: never a seed that is scored."""
    state = np.random.SeedSequence([1, seed, stream, episode]).generate_state(1)
    return int(state[0]) % _HALF + _HALF


def choice_seed(seed: int, episode: int) -> int:
    """For the episodes by which a policy is chosen: never a seed that is scored."""
    return int(np.random.SeedSequence([3, seed, episode]).generate_state(1)[0]) % _HALF + _HALF
