"""How many cores there are, and ways to keep them busy in bounded memory."""

import gc
import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from functools import cache

CORES = os.process_cpu_count() or 1


def in_threads[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], threads: int, ordered: bool = True
) -> Iterator[Result]:
    """Map with few results waiting, so that memory doesn't grow with the warehouse.

    Unless `ordered`, results come as they finish, and a slow item leaves no thread idle.
    """
    running: list[Future[Result]] = []

    def take() -> Result:
        done = running[0] if ordered else wait(running, return_when=FIRST_COMPLETED).done.pop()
        running.remove(done)
        return done.result()

    with ThreadPoolExecutor(threads) as pool:
        for item in items:
            running.append(pool.submit(function, item))
            if len(running) > threads:
                yield take()
        while running:
            yield take()


def in_processes[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item]
) -> Iterator[Result]:
    """Map in order, with a process on each core."""
    from joblib import Parallel, delayed

    calls = (delayed(_work)(function, item, os.getpid()) for item in items)
    return Parallel(CORES, return_as="generator", batch_size=1)(calls)


def _work[Item, Result](function: Callable[[Item], Result], item: Item, caller: int) -> Result:
    result = function(item)
    if os.getpid() != caller:
        _freeze_once()
    return result


# joblib's workers search for garbage every second. What the first call has loaded is there to stay.
_freeze_once = cache(gc.freeze)
