"""Join the families' cells into one sparse matrix, with a table that says what its columns are."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

from omop_pheno.definition import Definition
from omop_pheno.features import reuse
from omop_pheno.features.counting import count_days, count_persons
from omop_pheno.features.families import BASIC_FAMILIES, Block, Column, Request
from omop_pheno.features.journey import JOURNEY_FAMILIES
from omop_pheno.features.population import Population, scope_variables
from omop_pheno.features.vocabulary import Vocabulary
from omop_pheno.threads import in_threads

FAMILIES = BASIC_FAMILIES | JOURNEY_FAMILIES
OPTIONAL_FAMILIES = ("words", *JOURNEY_FAMILIES)
_MAX_STANDARD_SCORE = 5
_THREADS = 2  # beside the one that fetches the next family. Each holds a whole family in memory.
_FIELD_TYPES = {
    "key": "string",
    "name": "string",
    "concept_id": "Int64",
    "unit": "string",
    "is_value": "bool",
}


class Matrix(NamedTuple):
    """`features` has a row for each column of `values`.

    Its columns are key, name, family, concept_id, unit, is_value, center, scale, and `share`, the
    share of units that have the feature. A cell's real value is `center + scale * cell`.
    """

    values: sparse.csr_matrix
    features: pd.DataFrame


def build_matrix(
    population: Population,
    *,
    left_out: Collection[str] = (),
    hidden: Collection[str] = (),
    extra_families: Collection[str] = (),
    cutoffs: pd.Series | None = None,
    like: pd.DataFrame | None = None,
) -> Matrix:
    """Build a row for each unit or, given `cutoffs`, for each unit number in its index.

    A row then sees only what is dated before its cut-off. With `like`, the columns and their
    scaling are those of an earlier matrix. See `Request` for `left_out` and `hidden`.
    """
    extraction, settings = population.extraction, population.extraction.definition.features
    variables = _set_scope(population, cutoffs)
    request = Request(
        extraction,
        variables,
        (*left_out, *settings.exclude),
        tuple(hidden),
        None if like is None else like["key"].tolist(),
    )
    families = chosen_families(extraction.definition, extra_families, like)
    with extraction.journal.stage("Preparing the features"):
        asked = {family: FAMILIES[family](request) for family in FAMILIES if family in families}
        blocks = {family: block for family, block in asked.items() if block}
    if like is not None:
        return _align(_count(request, blocks, like), like)

    vocabulary, basis, earlier = extraction.vocabulary, None, None
    if extraction.folder and cutoffs is None and len(variables) >= reuse.MIN_UNITS:
        with extraction.journal.stage("Checking the last matrix"):
            basis = reuse.basis_of(request, families)
            earlier = reuse.earlier_inputs(extraction.folder, basis, vocabulary)
    if earlier:
        matrix = Matrix(earlier.matrix, earlier.features)
    else:
        matrix = _with_names(_count(request, blocks, None), vocabulary)
    extraction.matrix_key = basis and reuse.matrix_key(basis, matrix.features, vocabulary)
    return matrix


def _count(request: Request, blocks: dict[str, Block], like: pd.DataFrame | None) -> Matrix:
    journal, settings = request.extraction.journal, request.extraction.definition.features
    persons = pd.factorize(request.variables["person_id"])[0]

    def assemble(found: tuple[str, pa.Table]) -> tuple[str, Matrix]:
        (family, cells), block = found, blocks[found[0]]
        least = 1 if like is not None else block.min_patients or settings.min_patients
        return family, _assemble(
            *_to_sparse(cells, block, len(persons)), family, persons, least, like
        )

    # The notes' families are the largest, so they go first.
    fetched = ((family, blocks[family].cells()) for family in reversed(blocks))
    with journal.stage("Counting the features"):
        filled = (found for found in journal.track(fetched, len(blocks)) if len(found[1]))
        built = dict(in_threads(assemble, filled, _THREADS, ordered=False))
        parts = [Matrix(sparse.csr_matrix((len(persons), 0), dtype=np.float32), _no_features())]
        parts += [built[family] for family in blocks if family in built]
        values = sparse.hstack([part.values for part in parts], format="csr", dtype=np.float32)
    return Matrix(values, pd.concat([part.features for part in parts], ignore_index=True))


def chosen_families(
    definition: Definition, extra_families: Collection[str], like: pd.DataFrame | None
) -> set[str]:
    if like is not None:
        return {*like["family"]}
    settings, usual = definition.features, {*FAMILIES} - {*OPTIONAL_FAMILIES} | {*extra_families}
    families: set[str] = usual if settings.families is None else {*settings.families}
    return families | {"words"} if settings.bag_of_words else families


def _set_scope(population: Population, cutoffs: pd.Series | None) -> pd.DataFrame:
    store = population.extraction.store
    if cutoffs is None:
        store.run("store/scope", cut=False)
        return population.units
    rows = {"row": np.arange(len(cutoffs)), "unit": cutoffs.index, "before": cutoffs.to_numpy()}
    store.lend("cutoff", pd.DataFrame(rows))
    store.run("store/scope", cut=True)
    return scope_variables(store)


def _no_features() -> pd.DataFrame:
    return _feature_table([], "")


def _feature_table(columns: list[Column], family: str) -> pd.DataFrame:
    fields = {
        name: pd.array([getattr(column, name) for column in columns], kind)
        for name, kind in _FIELD_TYPES.items()
    }
    return pd.DataFrame(fields | {"family": family, "center": 0.0, "scale": 1.0, "share": 0.0})


def _assemble(
    values: sparse.csr_matrix,
    columns: list[Column],
    family: str,
    persons: np.ndarray,
    min_patients: int,
    like: pd.DataFrame | None,
) -> Matrix:
    kept = np.flatnonzero(count_persons(values, persons)[:-1] >= min_patients)
    features, values = _feature_table([columns[i] for i in kept], family), values[:, kept]
    if features["is_value"].any():
        _standardise(by_column := values.tocsc(), features, like)
        values = by_column.tocsr()
    present = values.getnnz(axis=0)
    if not values.data.all():
        values.eliminate_zeros()
        present = np.where(features["is_value"], present, values.getnnz(axis=0))
    features["share"] = present / max(len(persons), 1)
    return Matrix(values, features)


def _to_sparse(
    cells: pa.Table, block: Block, height: int
) -> tuple[sparse.csr_matrix, list[Column]]:
    """Return the cells and their columns. One more column holds the codes that are dropped."""
    encoded = cells["code"].dictionary_encode().combine_chunks()
    described = [block.describe(code) for code in encoded.dictionary.to_pylist()]
    # In order of key, so that neither the warehouse nor its row order affects the result.
    ranked = sorted((column.key, i, column) for i, column in enumerate(described) if column)
    column_of = np.full(len(described), len(ranked), np.int32)
    column_of[[i for _, i, _ in ranked]] = np.arange(len(ranked))
    places = cells["unit"].to_numpy(), column_of.take(encoded.indices.to_numpy())
    shape = height, len(ranked) + 1
    if "value" in cells.column_names:
        values = sparse.csr_matrix((cells["value"].to_numpy(), places), shape, np.float32)
    else:
        values = count_days(*places, cells["start_date"].cast(pa.int32()).to_numpy(), shape)
    return values, [column for *_, column in ranked]


def _standardise(
    values: sparse.csc_matrix, features: pd.DataFrame, like: pd.DataFrame | None
) -> None:
    known = (
        {}
        if like is None
        else dict(zip(like["key"], like[["center", "scale"]].values, strict=True))
    )
    scaling = features[["center", "scale"]].to_numpy(copy=True)
    for index in np.flatnonzero(features["is_value"]):
        cells = values.data[values.indptr[index] : values.indptr[index + 1]]
        if (key := features["key"].iat[index]) in known:
            scaling[index] = known[key]
        else:
            usual = np.clip(cells, *np.quantile(cells, [0.01, 0.99])).astype(float)
            scaling[index] = usual.mean(), usual.std() or 1
        center, scale = scaling[index]
        cells[:] = np.clip((cells - center) / scale, -_MAX_STANDARD_SCORE, _MAX_STANDARD_SCORE)
    features[["center", "scale"]] = scaling


def _align(matrix: Matrix, like: pd.DataFrame) -> Matrix:
    """Arrange the columns as in `like`. One that this warehouse lacks is empty."""
    found = pd.Index(matrix.features["key"]).get_indexer(like["key"])
    blank = sparse.csr_matrix((matrix.values.shape[0], 1), dtype=np.float32)
    values = sparse.hstack([matrix.values, blank], format="csr")[:, found]
    values.sort_indices()
    return Matrix(values, like.assign(share=np.append(matrix.features["share"], 0)[found]))


def _with_names(matrix: Matrix, vocabulary: Vocabulary) -> Matrix:
    features = matrix.features
    names = vocabulary.names(features["concept_id"].dropna())
    features["name"] = [
        name if pd.isna(id) else name.replace("{}", names.get(id, f"Concept {id}"))
        for name, id in zip(features["name"], features["concept_id"], strict=True)
    ]
    return matrix
