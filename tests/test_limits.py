"""Past a stated limit, input is refused quickly and in little memory."""

import resource
import subprocess
import sys

import pytest

from omop_pheno.definition import parse_definition
from omop_pheno.errors import InputError
from omop_pheno.features import notes_pass
from tests.cdm import Cdm, values
from tests.test_definition import GOOD

ALIASES = "a0: &a0 [x, x]\n" + "".join(
    f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}, *a{n}]\n" for n in range(30)
)
HOSTILE = {
    "size": (lambda: GOOD + "#" * 17 * 2**20, "16 MiB"),
    "nesting": (lambda: "a: " + "[" * 10**6, "nesting"),
    "aliases": (lambda: ALIASES, "values"),
    "circle": (lambda: "a: &a [*a]", "nesting"),
    "rule": (lambda: GOOD.replace("count(code)", "not " * 4000 + "count(code)"), "nested"),
    "long rule": (lambda: GOOD.replace("count(code)", "(" * 10**6), "characters"),
}


def cap():
    resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
    resource.setrlimit(resource.RLIMIT_CPU, (10, 10))


@pytest.mark.parametrize("name", HOSTILE)
def test_hostile_definitions(tmp_path, name):
    text, message = HOSTILE[name]
    (tmp_path / "hostile.yaml").write_text(text())
    command = [sys.executable, "-m", "omop_pheno", "check", tmp_path / "hostile.yaml"]
    finished = subprocess.run(command, preexec_fn=cap, capture_output=True, text=True)
    assert (finished.returncode, message in finished.stderr) == (2, True), finished.stderr


def test_the_limits_lie_above_real_use():
    codes = ", ".join(f"M{number}" for number in range(20_000))
    rule = " or ".join(["count(code) > 1"] * 150)
    definition = parse_definition(
        GOOD.replace("M10*", f"[{codes}]").replace("count(code) >= 1", rule)
    )
    assert len(definition.concepts["code"].codes["icd10cm"]) == 20_000


def test_an_overlong_note_is_named_before_it_is_fetched(load_duckdb, monkeypatch):
    monkeypatch.setattr(notes_pass, "MAX_NOTE_CHARS", 10)
    with pytest.raises(InputError, match="Note 2 has over 10 characters"):
        values(
            load_duckdb(Cdm().note(1, "Gout").note(1, "Gout " * 3)), "x: {terms: gout}", "count(x)"
        )
