"""The command line, used as a newcomer would."""

import subprocess
import sys
from pathlib import Path

import pytest

from omop_pheno.runs.folder import Run
from tests.cdm import Cdm


def test_init_check_and_run_on_mimic(cli, shared_data):
    cdm = shared_data / "omop-mimic-iv-demo"
    assert "af.yaml" in cli("init", "af")
    assert "exists already" in cli("init", "af", status=2)
    assert "well formed" in cli("check", "af.yaml")
    checked = cli("check", "af.yaml", "--cdm", cdm)
    assert "Meeting count(code) >= 1: 30" in checked and "42731" in checked
    assert "measurement (absent)" in checked
    zipped = cli("check", "--cdm", shared_data / "omop-synthea27nj", status=2)
    assert "Give a zip itself: Synthea27Nj" in zipped
    summary = cli("run", "af.yaml", "--cdm", cdm)
    assert all(word in summary for word in ("30 persons", "Cohort", "Threshold", "runs/af"))
    assert len(Run("runs/af").scores) == 30


def test_a_stored_model_reports_its_features_and_their_shift(
    cli, simulated, shared_data, monkeypatch
):
    monkeypatch.setenv("OMOP_PHENO_CDM", str(simulated[0]))
    cli("run", "atrial_fibrillation", "--out", "fit")
    cli("run", "atrial_fibrillation", "--model", "fit", "--out", "home")
    mimic = shared_data / "omop-mimic-iv-demo"
    assert "found here" in cli(
        "run", "atrial_fibrillation", "--model", "fit", "--out", "away", "--cdm", mimic
    )
    home, away = Run("home").record["transfer"], Run("away").record["transfer"]
    assert (home["found"], home["shifted"]) == (home["features"], 0)
    assert away["found"] < away["features"] / 2 < away["shifted"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run nothing.yaml --cdm cdm.duckdb", "no definition file"),
        ("run pseudogout --cdm nowhere", "'nowhere' is no file or folder"),
        ("run pseudogout --cdm .", "no usable PERSON table"),
        ("run pseudogout --cdm text.txt", "can't be opened as a DuckDB file"),
        ("run pseudogout --cdm cdm.duckdb --labels nothing.csv", "nothing.csv can't be read"),
        ("run pseudogout --cdm cdm.duckdb --labels .", "has no reviews yet"),
        ("run pseudogout --cdm cdm.duckdb --model nothing", "no model at nothing"),
        ("run pseudogout --cdm cdm.duckdb --out text.txt", "takes a folder"),
        ("run pseudogout --cdm cdm.duckdb --results-schema nothing", "no schema 'nothing'"),
        ("run pseudogout pseudogout --cdm cdm.duckdb", "Two of the definitions"),
        ("run pseudogout", "--cdm"),
        ("report .", "not a run folder"),
    ],
)
def test_bad_input_is_one_message_and_status_2(cli, arguments, message):
    Cdm().person(1).save("cdm.duckdb")
    Path("text.txt").write_text("text")
    output = cli(*arguments.split(), status=2)
    assert message in output and "Traceback" not in output


def test_only_debug_shows_a_traceback(tmp_path):
    command = [sys.executable, "-m", "omop_pheno", "check", "nothing.yaml"]
    for flags in ([], ["--debug"]):
        errors = subprocess.run(
            command + flags, cwd=tmp_path, capture_output=True, text=True
        ).stderr
        assert ("Traceback" in errors) == bool(flags)


def test_help_loads_no_heavy_library():
    script = "import sys, omop_pheno.cli; print({'numpy', 'duckdb', 'pydantic'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


def test_the_demo_runs_every_engine_and_notes_raise_the_auc(tmp_path, monkeypatch):
    from omop_pheno.pipeline import demo

    monkeypatch.setattr(demo, "PERSONS", 8000)  # .ci/check-install runs it at full size
    runs = []
    auc = demo.run_demo(tmp_path / "demo", runs.append).set_index("method")["AUC"]
    assert [run.definition.engine.kind for run in runs] == ["wss_dl", "data_programming", "slsl"]
    assert all((run.folder / "report.html").exists() and run.record["cohort_count"] for run in runs)
    assert auc["WSS-DL, codes and notes"] > auc["WSS-DL, codes alone"] + 0.02
    assert auc.min() > 0.8
    assert "new" in set(runs[-1].candidates["status"].head(20))
