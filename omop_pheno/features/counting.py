"""Count distinct dates and persons by sorting packed integers, which beats a GROUP BY."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

_KEY_BITS = 63


class _Dated(NamedTuple):
    """Distinct pairs of an item and a day, in order. A key holds the day in its lowest `bits`."""

    keys: np.ndarray
    bits: int
    first_day: int

    @classmethod
    def of(cls, keys: np.ndarray, days: np.ndarray) -> _Dated:
        """`keys` holds the items, in a type with room for the days. It is overwritten."""
        keys <<= (bits := _bits(days))
        keys += days
        keys -= (first := int(days.min()))  # not from the days, whose type it might overflow
        keys.sort()
        return cls(keys[_is_new(keys)], bits, first)


def count_days(
    units: np.ndarray, columns: np.ndarray, days: np.ndarray, shape: tuple[int, int]
) -> sparse.csr_matrix:
    """Count the distinct days of each unit and column."""
    unit_bits, column_bits = (size.bit_length() for size in shape)
    if unit_bits + column_bits + _bits(days) > _KEY_BITS:  # stray dates, ages apart
        days = np.unique(days, return_inverse=True)[1]
    cells = np.left_shift(units, column_bits, dtype=np.int64)
    cells += columns
    cells, day_bits, _ = _Dated.of(cells, days)
    cells >>= day_bits
    starts = np.flatnonzero(_is_new(cells))
    counts, cells = np.diff(starts, append=len(cells)).astype(np.float32), cells[starts]
    row_starts = np.searchsorted(cells, np.arange(shape[0] + 1) << column_bits)
    cells &= 2**column_bits - 1
    return sparse.csr_matrix((counts, cells, row_starts), shape)


def span_days(units: np.ndarray, days: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return the units that have days, and each one's count of distinct days, first and last."""
    if not len(units):
        return units, units, days, days
    is_narrow = int(units.max()).bit_length() + _bits(days) < 32
    keys, bits, first = _Dated.of(units.astype(np.int32 if is_narrow else np.int64), days)
    starts = np.flatnonzero(_is_new(keys >> bits))
    counts = np.diff(starts, append=len(keys))
    edges = (keys[[starts, starts + counts - 1]] & (2**bits - 1)) + first
    return keys[starts] >> bits, counts, *edges.astype(days.dtype)


def count_persons(values: sparse.csr_matrix, persons: np.ndarray) -> np.ndarray:
    """Count each column's distinct persons. A person's rows are neighbours."""
    starts = np.flatnonzero(np.diff(persons, prepend=-1, append=-1))
    if len(starts) < len(values.indptr):
        rows = np.ones(values.nnz, bool), values.indices.copy(), values.indptr[starts]
        values = sparse.csr_matrix(rows, (len(starts) - 1, values.shape[1]))
        values.sum_duplicates()
    return values.getnnz(axis=0)


def _bits(days: np.ndarray) -> int:
    return (int(days.max()) - int(days.min())).bit_length()


def _is_new(ordered: np.ndarray) -> np.ndarray:
    is_new = np.ones(len(ordered), bool)
    np.not_equal(ordered[1:], ordered[:-1], out=is_new[1:])
    return is_new
