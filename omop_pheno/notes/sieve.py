"""Pass over the texts that can't hold any of a few terms, at a quarter of the cost of tokens."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from omop_pheno.notes.patterns import Pattern
from omop_pheno.notes.tokens import Tokens, encode

MAX_TERMS = 100  # more would outgrow RE2's automaton, and hold back few texts

_BETWEEN = "[^a-z0-9]"
# Any character that might fold to a plain letter or digit lets its text through.
_FOREIGN = r"(?-i:[^\x00-\x7f\pP\pZ\pC\p{Sm}°\x{2500}-\x{2775}\x{fffd}])"


class Sieve:
    def __init__(self, terms: Sequence[str], patterns: Sequence[Pattern] = ()) -> None:
        tokens = Tokens(terms)
        forms = [tokens.forms[form] for form in tokens.spread(np.arange(len(tokens.forms)))]
        phrases = [
            f"{_BETWEEN}*".join(word for word in forms[a:b] if word.isascii() and word.isalnum())
            for a, b in pairwise(tokens.edges)
        ]
        # A phrase with no plain word can't be sieved for, and the empty choice passes every text.
        choices = [phrase and f"(?:^|{_BETWEEN}){phrase}(?:$|{_BETWEEN})" for phrase in phrases]
        self._regex = "|".join([*choices, _FOREIGN])
        self._patterns = patterns

    def admits(self, texts: pa.Array | pa.ChunkedArray) -> np.ndarray:
        """Tell which of the texts may hold a mention."""
        found = pc.match_substring_regex(texts, self._regex, ignore_case=True)
        admitted = found.to_numpy(zero_copy_only=False)
        for pattern in self._patterns:
            for index in np.flatnonzero(~admitted).tolist():
                admitted[index] = any(pattern.spans(texts[index].as_py().encode()))
        return admitted

    def passing(self, texts: Sequence[str]) -> list[int]:
        """Return the positions of those that it admits."""
        return np.flatnonzero(self.admits(pa.array(map(encode, texts), pa.string()))).tolist()
