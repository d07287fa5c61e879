"""Run jobs in order. Each takes the last one's store, and extracts while that one is fitted."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from itertools import pairwise
from pathlib import Path

from threadpoolctl import threadpool_limits

from omop_pheno.journal import Journal
from omop_pheno.pipeline.job import Execution, Job
from omop_pheno.runs.folder import STORE, Run
from omop_pheno.warehouse import Warehouse

_MAX_WAITING_CELLS = 30_000_000  # a larger matrix gets the memory to itself


def execute_all(
    jobs: Sequence[Job], warehouse: Warehouse, progress: bool, on_finish: Callable[[Run], None]
) -> None:
    """When a job fails, those before it are finished, and those after it are left as they were."""
    donor: Path | None = None
    finish_last: Callable[[], Run] | None = None
    with ExitStack() as unfinished, ThreadPoolExecutor(1) as aside:
        for job, following in pairwise([*jobs, None]):
            assert job
            journal = Journal(progress, job.definition.name if len(jobs) > 1 else None)
            try:
                # This copies the last job's store and tries the result tables, so it goes first.
                execution = Execution(job, warehouse, journal, unfinished, donor)
                finish_last = finish_last and aside.submit(_on_one_core, finish_last).result
                extracted = execution.extract()
            finally:
                if finish_last:
                    on_finish(finish_last())
            may_need_cohort = following is None or following.definition.from_cohort
            if may_need_cohort or extracted.prepared.inputs.matrix.nnz > _MAX_WAITING_CELLS:
                on_finish(execution.finish(extracted))
                donor, finish_last = job.folder / STORE, None
            else:
                journal.shows_bars = False  # the next job's have the terminal
                donor, finish_last = execution.store, partial(execution.finish, extracted)
            del extracted


def _on_one_core(finish: Callable[[], Run]) -> Run:
    with threadpool_limits(1, "blas"):  # idle BLAS threads spin, and the extraction needs the cores
        return finish()
