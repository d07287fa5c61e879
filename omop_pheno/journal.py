"""What a run tells its user as it goes: progress, warnings and the time that each stage took."""

import logging
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

LOGGER = logging.getLogger("omop_pheno")


class Journal:
    def __init__(self, show: bool = False, subject: str | None = None) -> None:
        """Warnings name their `subject`, where several runs may speak at once."""
        self.warnings: list[str] = []
        self.timings: dict[str, float] = {}
        self._show = self.shows_bars = show
        self._prefix = f"{subject}: " if subject else ""
        self._console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)
        self._bar: Progress | None = None

    def warn(self, message: str) -> None:
        if message not in self.warnings:
            self.warnings.append(message)
            if self._show:
                self._console.print(f"Note: {self._prefix}{message}", style="yellow")
            else:
                LOGGER.warning(self._prefix + message)

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        """Time a stage, under a progress bar on a terminal. Stages don't nest."""
        columns = (TextColumn(name, markup=False), BarColumn(), TaskProgressColumn())
        hidden = not (self.shows_bars and self._console.is_terminal)
        started = time.perf_counter()
        with Progress(
            *columns, TimeElapsedColumn(), console=self._console, transient=True, disable=hidden
        ) as self._bar:
            self._bar.add_task(name, total=None)
            yield
        self._bar = None
        self.timings[name] = self.timings.get(name, 0) + time.perf_counter() - started

    def track[Item](self, items: Iterable[Item], total: int) -> Iterator[Item]:
        for done, item in enumerate(items, start=1):
            yield item
            if self._bar is not None:
                self._bar.update(self._bar.task_ids[0], completed=done, total=total)
