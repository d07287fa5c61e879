"""Reading notes, beside medspaCy on the same public text. Run `python -m benchmarks.notes`."""

import base64
import csv
import gzip
import json
import re
import subprocess
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from benchmarks.common import DATA, Row, peer_python, show, speedup, timed
from omop_pheno.notes import Scanner, find_mentions

FLAGS = ["negated", "historical", "hypothetical", "other_person"]
DISEASES = [
    "diabetes", "hypertension", "cancer", "heart disease", "coronary artery disease", "stroke",
    "asthma", "depression", "arthritis", "heart attack", "myocardial infarction", "seizures",
    "dementia", "pneumonia", "anemia", "heart failure", "hyperlipidemia", "kidney disease",
    "migraine", "emphysema",
]  # fmt: skip
REPEATS = 3
PASSES = 50  # in one timing of ours, so that it meets as much machine noise as one of the peer's


class Case(NamedTuple):
    text: str
    start: int
    end: int


def negex_kit(data: Path = DATA) -> tuple[list[Case], pd.DataFrame]:
    """Return the rows whose condition is in their sentence, and the physician's labels."""
    cases, labels = [], []
    for line in (
        (data / "text-negex/rsAnnotations-1-120-random.odd.txt").read_text().splitlines()[1:]
    ):
        _, condition, sentence, negation, time, _ = line.split("\t")
        words = r"\s+".join(map(re.escape, condition.upper().split()))
        # The kit marks the mention meant by writing it in capitals.
        if match := re.search(words, sentence) or re.search(words, sentence, re.IGNORECASE):
            cases.append(Case(sentence, *match.span()))
            labels.append((negation == "Negated", time == "Historical", time == "Not particular"))
    return cases, pd.DataFrame(labels, columns=FLAGS[:3])


def dialog_sections(data: Path = DATA) -> pd.DataFrame:
    return pd.read_csv(data / "text-mts-dialog/MTS-Dialog-TrainingSet.csv")


def disease_cases(sections: pd.DataFrame, header: str) -> list[Case]:
    texts = sections.section_text[sections.section_header == header]
    diseases = re.compile(rf"\b({'|'.join(DISEASES)})\b", re.IGNORECASE)
    return [Case(text, *match.span()) for text in texts for match in diseases.finditer(text)]


def judge(cases: list[Case]) -> pd.DataFrame:
    """Return our flags for each case. A mention that we fail to find gets none."""
    spans = [case.text[case.start : case.end] for case in cases]
    found = find_mentions([case.text for case in cases], {span: [span] for span in spans})
    wanted = pd.DataFrame({"concept": spans, "start": [case.start for case in cases]})
    return wanted.reset_index(names="text_index").merge(found, how="left")[FLAGS].eq(True)


def f1(truth: pd.Series, guess: pd.Series) -> float:
    return 2 * (truth & guess).sum() / (truth.sum() + guess.sum())


@cache
def _medspacy_python() -> Path:
    return peer_python("medspacy", "medspacy")


def ask_medspacy(job: str, *arguments: object) -> Any:
    command = [_medspacy_python(), "-P", Path(__file__).with_name("notes_medspacy.py")]
    request = json.dumps([job, arguments])
    done = subprocess.run(command, input=request, stdout=subprocess.PIPE, text=True, check=True)
    return json.loads(done.stdout)


def _accuracy() -> Iterator[Row]:
    kit, truth = negex_kit()
    sections = dialog_sections()
    family, past = (disease_cases(sections, header) for header in ("FAM/SOCHX", "PASTMEDICALHX"))
    cases = kit + family + past
    ours = judge(cases)
    fast, full = (pd.DataFrame(ask_medspacy("judge", setup, cases)) for setup in ("fast", "full"))

    def row(work: str, scores: list[float], target: str, met: bool) -> Row:
        beside = f"medspaCy: {scores[1]:.3f} fast, {scores[2]:.3f} with PyRuSH and sections"
        return Row(work, f"{scores[0]:.3f}", beside, "", target, met)

    for flag in truth:
        scores = [f1(truth[flag], side[flag][: len(kit)]) for side in (ours, fast, full)]
        work = f"NegEx kit, F1 of {flag} ({truth[flag].sum()} of {len(kit)} mentions)"
        if flag == "negated":
            yield row(work, scores, "0.96", scores[0] >= 0.96)
        else:
            yield row(work, scores, "above medspaCy", scores[0] > max(scores[1:]))
    shares = [side.other_person[len(kit) : -len(past)].mean() for side in (ours, fast, full)]
    work = f"MTS-Dialog family history, share read as someone else's ({len(family)} mentions)"
    yield row(work, shares, "at least medspaCy's", shares[0] >= max(shares[1:]))
    shares = [side.other_person[-len(past) :].mean() for side in (ours, fast, full)]
    work = f"MTS-Dialog past history, share read as someone else's ({len(past)} mentions)"
    yield row(work, shares, "at most medspaCy's", shares[0] <= min(shares[1:]))


def written_notes() -> list[str]:
    """Join MTS-Dialog's sections, under their headings, and the kit's sentences into notes."""
    sections = dialog_sections().sample(frac=1, random_state=0)
    parts = (sections.section_header + ": " + sections.section_text).tolist()
    sentences = list(dict.fromkeys(case.text for case in negex_kit()[0]))
    notes = ["\n\n".join(parts[at : at + 8]) for at in range(0, len(parts), 8)]
    return notes + [" ".join(sentences[at : at + 16]) for at in range(0, len(sentences), 16)]


def all_notes() -> list[str]:
    """Add MTS-Dialog's conversations and Synthea's templated notes."""
    dialogues = dialog_sections().dialogue.tolist()
    with gzip.open(DATA / "text-synthea-notes/DocumentReference.000.ndjson.gz", "rt") as file:
        attachments = [json.loads(line)["content"][0]["attachment"] for line in file]
    return [
        *written_notes(),
        *("\n\n".join(dialogues[at : at + 3]) for at in range(0, len(dialogues), 3)),
        *(base64.b64decode(attachment["data"]).decode() for attachment in attachments),
    ]


def vocabulary(size: int) -> list[str]:
    """Return the shortest clauses of ICD titles, which hit as densely as a real dictionary."""
    with gzip.open(DATA / "mimic-iv-demo-icd/d_icd_diagnoses.csv.gz", "rt") as file:
        titles = [row["long_title"].lower() for row in csv.DictReader(file)]
    clauses = {part.strip() for title in titles for part in re.split(r"[,()\[\]]", title)}
    clauses = {clause for clause in clauses | set(titles) if len(clause) > 3} - set(DISEASES)
    return [*DISEASES, *sorted(clauses, key=lambda clause: (len(clause), clause))][:size]


def _speed(terms: list[str], corpora: dict[str, list[str]]) -> Iterator[Row]:
    peer = ask_medspacy("speed", terms, corpora, REPEATS)
    build = timed(lambda: Scanner({term: [term] for term in terms}))
    scanner: Any = build.value
    for name, notes in corpora.items():
        passes = timed(
            lambda notes=notes: [len(scanner.scan(notes)) for _ in range(PASSES)], REPEATS
        )
        ours, (theirs, their_mentions) = passes.cpu / PASSES, peer["scans"][name]
        yield Row(
            f"Notes a CPU second, {len(terms):,} terms, {name} ({len(notes):,} notes of "
            f"{sum(map(len, notes)) // len(notes):,} characters)",
            f"{len(notes) / ours:,.0f} ({len(scanner.scan(notes)):,} mentions)",
            f"medspaCy: {len(notes) / theirs:,.0f} ({their_mentions:,} mentions)",
            f"{theirs / ours:.0f}x",
            "100x",
            theirs / ours >= 100,
        )
    if len(terms) > len(DISEASES):
        yield speedup(f"Compile {len(terms):,} terms", build.cpu, "medspaCy", peer["build"], 1)


def measure() -> Iterator[Row]:
    yield from _accuracy()
    corpora = {"human-written notes": written_notes(), "all public text": all_notes()}
    yield from _speed(DISEASES, corpora)
    yield from _speed(vocabulary(50_000), corpora)


if __name__ == "__main__":
    show(measure())
