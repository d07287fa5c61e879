"""Count distinct dates and persons by SciPy's row-wise sorts, which beat a GROUP BY."""

import numpy as np
from scipy import sparse


def count_days(
    units: np.ndarray, columns: np.ndarray, days: np.ndarray, shape: tuple[int, int]
) -> sparse.csr_matrix:
    """Count the distinct days of each unit and column."""
    first = int(days.min())
    bits = (int(days.max()) - first).bit_length()
    width = shape[1] << bits
    places = np.left_shift(columns, bits, dtype=np.int32 if width < 2**31 else np.int64)
    places += days
    places -= first  # not from the days, whose type it might overflow
    # With a column for each day, building the matrix drops the repeats.
    dated = sparse.csr_matrix((np.ones(len(units), bool), (units, places)), (shape[0], width))
    dated.indices >>= bits
    return _tally(dated.indices, dated.indptr, shape[1])


def count_persons(values: sparse.csr_matrix, persons: np.ndarray) -> np.ndarray:
    """Count each column's distinct persons. A person's rows are neighbours."""
    starts = np.flatnonzero(np.diff(persons, prepend=-1, append=-1))
    if len(starts) < len(values.indptr):
        values = _tally(values.indices.copy(), values.indptr[starts], values.shape[1])
    return values.getnnz(axis=0)


def _tally(columns: np.ndarray, row_starts: np.ndarray, width: int) -> sparse.csr_matrix:
    ones = np.ones(len(columns), np.float32)
    counts = sparse.csr_matrix((ones, columns, row_starts), (len(row_starts) - 1, width))
    counts.sum_duplicates()
    return counts
