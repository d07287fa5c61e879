"""Stretches of tokens, and nearest-neighbour questions about sorted positions."""

from typing import NamedTuple

import numpy as np

FAR = 1 << 40
_BEFORE_ALL, _AFTER_ALL = np.array([-FAR]), np.array([FAR])


class Spans(NamedTuple):
    """Token ranges: `first` is included and `end` is not."""

    first: np.ndarray
    end: np.ndarray

    def where(self, keep: np.ndarray) -> Spans:
        return Spans(self.first[keep], self.end[keep])


def merged(*positions: np.ndarray) -> np.ndarray:
    # The stable sort is the quick one on runs that are already in order.
    together = np.concatenate(positions)
    together.sort(kind="stable")
    return together


def latest(positions: np.ndarray, at: np.ndarray) -> np.ndarray:
    """Return the last position at or before each `at`, or -FAR."""
    return np.concatenate([_BEFORE_ALL, positions])[positions.searchsorted(at, "right")]


def earliest(positions: np.ndarray, at: np.ndarray) -> np.ndarray:
    """Return the first position at or after each `at`, or FAR."""
    return np.concatenate([positions, _AFTER_ALL])[positions.searchsorted(at)]


def among(positions: np.ndarray, at: np.ndarray) -> np.ndarray:
    return latest(positions, at) == at


def inside(positions: np.ndarray, *parts: Spans) -> np.ndarray:
    """Tell which of the positions lie in some span."""
    first, end = (positions.searchsorted(np.concatenate(side)) for side in zip(*parts, strict=True))
    size = len(positions) + 1
    opened = np.bincount(first, minlength=size) - np.bincount(
        np.maximum(first, end), minlength=size
    )
    return opened.cumsum()[:-1] > 0


def ranges(first: np.ndarray, size: np.ndarray) -> np.ndarray:
    """Join `arange(first, first + size)` of every pair."""
    return (first - size.cumsum() + size).repeat(size) + np.arange(size.sum())


def joined(*parts: Spans) -> Spans:
    """Put several sets of spans into one, in order of `first`."""
    spans = Spans(*map(np.concatenate, zip(*parts, strict=True)))
    return spans.where(np.argsort(spans.first, kind="stable"))


def union(*parts: Spans) -> Spans:
    """Return spans that cover the same tokens and don't overlap."""
    first, end = joined(*parts)
    end = np.maximum.accumulate(end)
    return Spans(np.concatenate([first[:1], np.maximum(first[1:], end[:-1])]), end)
