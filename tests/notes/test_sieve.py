"""The sieve saves time, and never changes what is found."""

import sys

from hypothesis import given, settings
from hypothesis import strategies as st

from omop_pheno.notes import Scanner
from omop_pheno.notes.sieve import Sieve
from omop_pheno.notes.tokens import Tokens

PIECES = [
    *("gout", "GOUT", "ra", "RA", "b12", "2", "s", "tm", "goût", "ｇｏｕｔ", "痛", "½", "™", "•"),
    *(" ", " ", "\n", "-", "\u2011", "\u00a0", "\u00ad", "_", ".", "......", "'", "’", "+", "\0"),
]


def pieces(most):
    return st.lists(st.sampled_from(PIECES), min_size=1, max_size=most).map("".join)


def test_only_texts_that_could_match_pass():
    texts = ["Low-back\nPAIN", "back pains", "“back” – pain°", "bäck", "a rash", "(ra)", "\ud800"]
    assert Sieve(["back pain", "RA"]).passing(texts) == [0, 2, 3, 5]
    assert Sieve(["痛", "gout"]).passing(["a", ""]) == [0, 1]


@settings(max_examples=300)
@given(st.lists(pieces(3), min_size=1, max_size=3), st.lists(pieces(8), max_size=30), st.booleans())
def test_a_scan_finds_the_same_without_it(terms, texts, with_pattern):
    terms = [term for term in terms if term.strip()]
    scanner = Scanner({"x": terms}, {"x": ["12.?g"] * with_pattern})
    texts += [f"No {term.upper()}." for term in terms]
    sieved = scanner.scan(texts)
    scanner._sieve = None
    assert sieved.equals(scanner.scan(texts))


def test_no_character_that_it_passes_over_is_part_of_a_word():
    characters = list(map(chr, [*range(128, 0xD800), *range(0xE000, sys.maxunicode + 1)]))
    passing = set(Sieve([]).passing(characters))
    ignored = [character for place, character in enumerate(characters) if place not in passing]
    assert len(ignored) > 1000
    forms = Tokens([f"a{character}a" for character in ignored]).forms
    words = [form for form in forms if "a" in form or form.isascii() and form.isalnum()]
    assert words == ["a"]
