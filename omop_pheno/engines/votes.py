"""The vote matrix: one row for each unit, one column for each vote, holding 1, 0 or -1."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from omop_pheno.engines.gold import read_labels
from omop_pheno.errors import InputError

CASE, CONTROL, ABSTAIN = 1, 0, -1
_BLOCK_CELLS = 320_000

VoteFunction = Callable[[Any], int | bool | None]


def apply_votes(
    functions: Mapping[str, VoteFunction] | Iterable[VoteFunction],
    records: pd.DataFrame | Iterable[Any],
) -> pd.DataFrame:
    """Call each function on each record, or on each row of a DataFrame as a named tuple.

    A function returns 1 or True for a case, 0 or False for a control, and -1 or None to abstain.
    """
    if not isinstance(functions, Mapping):
        listed = list(functions)
        functions = {getattr(function, "__name__", ""): function for function in listed}
        if len(functions) < len(listed):
            raise InputError("Two votes have the same name. Pass a dict of names to functions.")
    index = records.index if isinstance(records, pd.DataFrame) else None
    rows = list(records.itertuples() if isinstance(records, pd.DataFrame) else records)
    columns = {}
    for name, function in functions.items():
        column = columns[name] = np.empty(len(rows), dtype=np.int8)
        for position, record in enumerate(rows):
            try:
                vote = function(record)
            except Exception as error:
                error.add_note(f"Raised by the vote '{name}' on record {position}.")
                raise
            if vote is not None and not (np.isscalar(vote) and vote in (CASE, CONTROL, ABSTAIN)):
                raise InputError(
                    f"The vote '{name}' returned a {type(vote).__name__} other than 1, 0, -1, "
                    f"True, False or None, on record {position}."
                )
            column[position] = ABSTAIN if vote is None else vote
    return pd.DataFrame(columns, index=index)


def majority_vote(votes: Any) -> np.ndarray:
    """Return 1 where case votes outnumber control votes, 0 for the reverse, and 0.5 for a tie."""
    case, control = tally(pack(as_votes(votes), vote_names(votes)))
    return 0.5 + 0.5 * np.sign(case.astype(float) - control)


def as_votes(votes: Any) -> np.ndarray:
    """Return a numeric matrix, without a copy if possible. `pack` checks its values."""
    if sparse.issparse(votes):
        raise InputError("Votes can't be sparse, as 0 means control. Pass -1 for an abstention.")
    try:
        given = np.asarray(votes)
        if given.dtype.kind not in "biuf":
            given = given.astype(float)
    except (TypeError, ValueError) as error:
        raise InputError("Votes must be a table of 1, 0, and -1 for an abstention.") from error
    if given.ndim != 2 or not given.shape[1]:
        raise InputError(
            "Votes need a row for each unit and a column for each vote, "
            f"but their shape is {given.shape}."
        )
    return given


def as_labels(y: Any, rows: int) -> np.ndarray:
    """Return reviewed labels as one more vote, which abstains where there is no label."""
    labels = np.full(rows, ABSTAIN, dtype=np.int8)
    if y is not None:
        reviewed = read_labels(y, None, rows)
        labels[reviewed.rows] = reviewed.y
    return labels


def vote_names(votes: Any) -> list[str]:
    """Return a DataFrame's column names, or else the columns' positions."""
    names = votes.columns if isinstance(votes, pd.DataFrame) else range(np.shape(votes)[1])
    return [str(name) for name in names]


def pack(matrix: np.ndarray, names: Sequence[str] | None = None) -> np.ndarray:
    """Return the case votes, then the control votes, as bits: (2 * ceil(votes / 8), rows) bytes.

    This is `np.packbits` along each row, which is many times slower on rows so short.
    """
    width = matrix.shape[1]
    packed = np.empty((2, -(-width // 8), len(matrix)), dtype=np.uint8)
    step = max(1, _BLOCK_CELLS // width)
    for first in range(0, len(matrix), step):
        rows = slice(first, first + step)
        block = _checked(matrix[rows], names or range(width))
        flags = np.zeros(block.size + 8, dtype=bool)
        # Eight flags read as one integer. The product gathers their low bits in its top byte.
        words = np.ndarray((packed.shape[1], len(block)), "<u8", flags, strides=(8, width))
        for side, vote in enumerate((CASE, CONTROL)):
            np.equal(block.ravel(), vote, out=flags[: block.size])
            product = np.multiply(words, np.uint64(0x0102040810204080), order="C")
            packed[side, :, rows] = np.right_shift(product, np.uint64(56), out=product)
    # A row's last word runs on into the next row.
    packed[:, -1] &= 0xFF >> (-width % 8)
    return packed.reshape(2 * packed.shape[1], len(matrix))


def _checked(block: np.ndarray, names: Sequence[str | int]) -> np.ndarray:
    if block.dtype.kind == "f" or block.min() < ABSTAIN or block.max() > CASE:
        wrong = (block != CASE) & (block != CONTROL) & (block != ABSTAIN)
        if wrong.any():
            row, column = np.argwhere(wrong)[0]
            raise InputError(
                f"The vote '{names[column]}' holds {block[row, column]}. "
                "A vote is 1 for a case, 0 for a control, or -1 to abstain."
            )
    return block.astype(np.int8, order="C", copy=False)


def tally(packed: np.ndarray) -> np.ndarray:
    """Return each row's number of case votes, and its number of control votes."""
    sides = np.bitwise_count(packed).reshape(2, len(packed) // 2, packed.shape[1])
    return sides.sum(axis=1, dtype=np.min_scalar_type(4 * len(packed)))


def weight_tables(weights: np.ndarray) -> np.ndarray:
    """Turn (sums, 2, votes) weights into what each value of each packed byte adds to each sum."""
    # Sums of zeros are added up to a power of two, since NumPy looks up such rows much faster.
    extra = 2 ** (len(weights) - 1).bit_length() - len(weights)
    padded = np.pad(weights, [(0, extra), (0, 0), (0, -weights.shape[2] % 8)])
    bits = (np.arange(256)[:, None] >> np.arange(8)) & 1
    tables = np.einsum("vi,sbi->bvs", bits, padded.reshape(len(padded), -1, 8))
    return np.ascontiguousarray(tables, dtype=np.float32)


def weigh(packed: np.ndarray, tables: np.ndarray) -> np.ndarray:
    """Add up each row's weights as (sums, rows), in an order that no other row can change."""
    sums = tables[0].take(packed[0], axis=0)
    for table, byte in zip(tables[1:], packed[1:], strict=True):
        sums += table.take(byte, axis=0)
    return sums.T
