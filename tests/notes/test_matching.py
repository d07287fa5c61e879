import inspect
import pickle
import re
import subprocess
import sys

import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from omop_pheno.errors import InputError
from omop_pheno.notes import (
    CUE_KINDS,
    MAX_NOTE_CHARS,
    Scanner,
    check_pattern,
    count_words,
    find_mentions,
    tokens,
    words_of,
)


def matched(text, *terms, patterns=()):
    rows = Scanner({"x": terms}, {"x": patterns}).scan([text]).to_pylist()
    return [text[row["start"] : row["end"]] for row in rows]


@pytest.mark.parametrize(
    ("text", "term", "expected"),
    [
        ("Gout, gouty, ragout, GOUT.", "gout", ["Gout", "GOUT"]),
        ("heart \r\n  failure", "Heart  Failure", ["heart \r\n  failure"]),
        ("heart\u00a0failure", "heart failure", ["heart\u00a0failure"]),
        ("heart. Failure", "heart failure", []),
        ("Crohn’s disease", "crohn's disease", ["Crohn’s disease"]),
        ("Crohn's disease", "crohn’s disease", ["Crohn's disease"]),
        (
            "low-back pain, low\u2011back pain",
            "low back pain",
            ["low-back pain", "low\u2011back pain"],
        ),
        ("RA, ra, Ra, BRA, RA2", "RA", ["RA"]),
        ("hearing aids, AIDS", "AIDS", ["AIDS"]),
        ("nstemi", "NSTEMI", ["nstemi"]),
        ("RA, ra", "ra", ["RA", "ra"]),
        ("İİİ ß ŉ 😀 gout", "gout", ["gout"]),
        ("SJÖGREN, Sjo\u0308gren, Sjogren", "sjögren", ["SJÖGREN", "Sjo\u0308gren", "Sjogren"]),
        ("égout", "gout", []),
        ("ДИАБЕТ и диабетик", "диабет", ["ДИАБЕТ"]),
        ("患者有糖尿病。", "糖尿病", ["糖尿病"]),
        ("\ud800gout\0gout\udfff", "gout", ["gout", "gout"]),
        ("HER2+ and HER2-", "her2+", ["HER2+"]),
        ("cystic ﬁbrosis", "cystic fibrosis", ["cystic ﬁbrosis"]),
    ],
)
def test_terms(text, term, expected):
    assert matched(text, term) == expected


def test_overlaps_merge_within_a_concept_only():
    terms = {"ra": ["arthritis", "rheumatoid arthritis", "ARTHRITIS"], "any": ["arthritis"]}
    found = find_mentions(["rheumatoid arthritis"], terms, patterns={"ra": ["arthr"]})
    assert found[["concept", "start", "end"]].values.tolist() == [["ra", 0, 20], ["any", 11, 20]]


def test_word_positions_skip_punctuation_and_restart_in_each_note():
    scanner = Scanner({"drug": ["naloxone"]}, {"woke": ["woke up"]})
    rows = scanner.scan(["a b c", "The patient's naloxone -- woke up."]).to_pandas()
    assert rows[["first_word", "last_word", "by_pattern"]].values.tolist() == [
        [2, 2, False],
        [3, 4, True],
    ]


def test_a_term_does_not_span_two_notes():
    assert find_mentions(["heart", "failure"], {"hf": ["heart failure"]}).empty


@pytest.mark.parametrize("wrap", [list, tuple, iter, pd.Series, pa.array])
def test_missing_texts_keep_their_index(wrap):
    found = find_mentions(wrap([None, "", "gout"]), {"gout": ["gout"]})
    assert found[["text_index", "concept"]].values.tolist() == [[2, "gout"]]


def test_no_mentions_still_gives_the_columns():
    found = find_mentions([], {})
    assert list(found) == [
        *("text_index", "concept", "start", "end"),
        *("negated", "historical", "hypothetical", "other_person"),
    ]
    assert found.negated.dtype == bool


def test_batches_do_not_change_the_result(monkeypatch):
    texts = ["no gout é", None, "mother has gout", "gout"] * 5
    scanner = Scanner({"gout": ["gout"]})
    whole = scanner.scan(texts), count_words(texts)
    monkeypatch.setattr(tokens, "_BATCH_CHARS", 20)
    assert scanner.scan(texts).equals(whole[0])
    assert (
        count_words(texts)
        .to_pandas()
        .value_counts()
        .sort_index()
        .equals(whole[1].to_pandas().value_counts().sort_index())
    )


WORDS = st.sampled_from(["a", "b", "ab", "é", "c1"])


@given(
    st.lists(st.tuples(WORDS, st.sampled_from([" ", "\n", "  ", ", "])), max_size=30),
    st.lists(st.lists(WORDS, min_size=1, max_size=4), min_size=1, max_size=6),
)
def test_matching_agrees_with_regular_expressions(parts, terms):
    text = "".join(word.upper() + gap for word, gap in parts)
    expected = set()
    for number, term in enumerate(terms):
        regex = re.compile(r"(?=\b(" + r"\s+".join(term) + r")\b)", re.IGNORECASE)
        runs = []
        for start, end in (match.span(1) for match in regex.finditer(text)):
            if not runs or start >= runs[-1][-1][1]:
                runs.append([])
            runs[-1].append((start, end))
        size = lambda span: len(text[slice(*span)].encode())  # noqa: E731
        expected |= {(number, *max(run, key=size)) for run in runs}
    rows = Scanner({str(n): [" ".join(term)] for n, term in enumerate(terms)}).scan([text])
    assert {(row["concept"], row["start"], row["end"]) for row in rows.to_pylist()} == expected


@pytest.mark.parametrize(
    ("text", "pattern", "expected"),
    [
        ("é😀 EF 35%", r"ef \d+%", ["EF 35%"]),
        ("woke\n up", "woke up", ["woke\n up"]),
        ("didn’t wake", "didn't wake", ["didn’t wake"]),
        ("a b, a-b, a+b", "a[ -]b", ["a b", "a-b"]),
        ("RA ra", r"(?-i)\bRA\b", ["RA"]),
        ("a b", r"\b", []),
        ("a b", r"\s", []),
        ("x" * 2_500 + " x", r"^x|x$", ["x", "x"]),
        ("y " * 998 + "overdosed" + " y" * 998, r"overdos\w+", ["overdosed"]),
    ],
)
def test_patterns(text, pattern, expected):
    assert matched(text, patterns=[pattern]) == expected


def test_a_pattern_has_context():
    found = find_mentions(["Denies overdosing."], {}, patterns={"od": [r"overdos\w+"]})
    assert found.negated.tolist() == [True]


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [("(a", "missing \\)"), ("(?<=a)b", "look-around"), ("a*", "empty text"), (5, "string")],
)
def test_bad_patterns_name_their_cause(pattern, cause, capfd):
    with pytest.raises(InputError, match=cause):
        check_pattern(pattern)
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("gout", {"x": ["gout"]}), "list of strings"),
        (([b"gout"], {"x": ["gout"]}), "Text 0 is of type bytes"),
        ((["gout"], {"x": "gout"}), "must be a list"),
        ((["gout"], ["gout"]), "must map"),
        ((["gout"], {"x": [" "]}), "must be some text"),
        ((["gout"], {"x": [None]}), "must be some text"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises(InputError, match=message):
        find_mentions(*arguments)


def test_an_oversized_note_is_refused_without_its_text():
    with pytest.raises(InputError, match="Text 1 has") as error:
        Scanner({"x": ["gout"]}).scan(["", "secret" * (MAX_NOTE_CHARS // 6 + 1)])
    assert "secret" not in str(error.value)


def test_a_site_extends_the_cues():
    texts, terms = ["Kein gout.", "Niega gout.", "No gout.", "Kin:\nGout"], {"x": ["gout"]}
    assert find_mentions(texts, terms).negated.tolist() == [False, False, True, False]
    found = find_mentions(
        texts, terms, cues={"negated": ["{kein|niega}"], "heading_family": ["kin"]}
    )
    assert found.negated.tolist() == [True, True, True, False]
    assert found.other_person.tolist() == [False, False, False, True]


def test_bad_cues():
    with pytest.raises(InputError, match="Did you mean 'negated'"):
        Scanner({}, cues={"negatd": ["kein"]})
    with pytest.raises(InputError, match="one word"):
        Scanner({}, cues={"abbreviation": ["two words"]})
    with pytest.raises(InputError, match="forms"):
        Scanner({}, cues={"negated": ["{a|b}" * 30]})
    assert len(CUE_KINDS) < 64  # each kind is a bit of an int64


def test_the_key_follows_every_input_and_survives_pickling():
    inputs = [
        ({"a": ["x"]},),
        ({"a": ["y"]},),
        ({"b": ["x"]},),
        ({"a": ["x"]}, {"a": ["z"]}),
        ({"a": ["x"]}, None, {"negated": ["kein"]}),
    ]
    scanners = [Scanner(*arguments) for arguments in inputs]
    assert len({scanner.key for scanner in scanners}) == len(inputs)
    for scanner in scanners:
        copy = pickle.loads(pickle.dumps(scanner))
        assert copy.key == scanner.key
        assert copy.scan(["kein x y z"]).equals(scanner.scan(["kein x y z"]))


def test_a_new_process_has_the_same_key_and_imports_no_pandas():
    code = (
        "import sys; from omop_pheno.notes import Scanner; loaded = 'pandas' in sys.modules;"
        "print(loaded, Scanner({'a': {'x', 'y', 'z'}}).key)"
    )
    output = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert output.split() == ["False", Scanner({"a": ["x", "y", "z"]}).key]


def test_bag_of_words():
    rows = count_words([None, "Pain, PAIN; 12 B12 2.5 patient's"]).to_pylist()
    assert {(row["text_index"], row["word"], row["count"]) for row in rows} == {
        (1, "pain", 2),
        (1, "b12", 1),
        (1, "patient", 1),
    }
    assert words_of("Type 2 Crohn’s X-ray") == ["type", "crohn", "x", "ray"]
    assert count_words([]).schema == count_words(["a"]).schema


def test_the_signature_of_find_mentions_can_be_inspected():
    assert "texts" in inspect.signature(find_mentions).parameters


def test_scans_are_redone_when_python_brings_a_new_unicode(monkeypatch):
    before = Scanner({"gout": ["gout"]}).key
    monkeypatch.setattr("unicodedata.unidata_version", "0.0.0")
    assert Scanner({"gout": ["gout"]}).key != before
