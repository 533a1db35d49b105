"""The analysis's matrices are so small that several threads mostly wait for each other."""

import sys
from contextlib import AbstractContextManager
from functools import lru_cache

from threadpoolctl import ThreadpoolController


def one_thread() -> AbstractContextManager[object]:
    """Within it, the numerical libraries that are already loaded use a single thread."""
    return _thread_pools(len(sys.modules)).limit(limits=1)


@lru_cache(maxsize=1)
def _thread_pools(modules: int) -> ThreadpoolController:
    """Finding the libraries is slow, so it is repeated only when further modules were imported."""
    return ThreadpoolController()
