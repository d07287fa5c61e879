"""How many cores there are, and a way to keep them busy in bounded memory."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, as_completed, wait
from typing import TypeVar

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1

Item = TypeVar("Item")
Result = TypeVar("Result")


def in_threads(
    function: Callable[[Item], Result], items: Iterable[Item], threads: int
) -> Iterator[Result]:
    """Map in order, with few results waiting, so that memory doesn't grow with the warehouse."""
    with ThreadPoolExecutor(threads) as pool:
        running: deque[Future[Result]] = deque()
        for item in items:
            running.append(pool.submit(function, item))
            if len(running) > threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()


def as_finished(
    function: Callable[[Item], Result], items: Iterable[Item], threads: int
) -> Iterator[Result]:
    """Do the same in any order, so that a slow item leaves no thread idle."""
    with ThreadPoolExecutor(threads) as pool:
        running: set[Future[Result]] = set()
        for item in items:
            running.add(pool.submit(function, item))
            if len(running) > threads:
                running.remove(done := wait(running, return_when=FIRST_COMPLETED).done.pop())
                yield done.result()
        yield from (done.result() for done in as_completed(running))
