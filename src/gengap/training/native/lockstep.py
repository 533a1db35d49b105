"""How the runs of a population take turns.

A run's code reads as if it were alone. Where doing a thing for all runs at once is cheaper, it
yields a request and is suspended, until every run has come to a request or to its end.
"""

from collections import defaultdict
from collections.abc import Callable, Generator, Sequence
from typing import Any, NamedTuple, TypeVar

T = TypeVar("T")


class Request(NamedTuple):
    serve: Callable[[list[Any]], Sequence[Any]]
    """Takes the orders of all runs that ask it, and gives each its reply."""
    order: Any


Work = Generator[Request, Any, T]
"""A piece of one run, which ends with a value of type T."""


def in_lockstep(works: Sequence[Work[T]]) -> list[T | Exception]:
    """What each piece of work returned, or what it raised. The others go on without it."""
    outcomes: dict[int, T | Exception] = {}
    replies: dict[int, Any] = dict.fromkeys(range(len(works)))
    while replies:
        asked: dict[Any, dict[int, Any]] = defaultdict(dict)
        for number, reply in sorted(replies.items()):
            work = works[number]
            try:
                request = work.throw(reply) if isinstance(reply, Exception) else work.send(reply)
                asked[request.serve][number] = request.order
            except StopIteration as end:
                outcomes[number] = end.value
            except Exception as error:
                outcomes[number] = error
        replies = {}
        for serve, orders in asked.items():
            try:
                replies.update(zip(orders, serve(list(orders.values())), strict=True))
            except Exception as error:
                replies.update(dict.fromkeys(orders, error))
    return [outcomes[number] for number in range(len(works))]
