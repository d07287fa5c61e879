"""Data programming: the definition's rules vote, and the record is learnt from their verdict."""

from typing import Any

import numpy as np
import pandas as pd

from omop_pheno.definition import Definition
from omop_pheno.definition.engine import DataProgrammingEngine, Vote
from omop_pheno.engines.data_programming import DataProgramming, pass_jointly
from omop_pheno.engines.vote_analysis import analyse_votes
from omop_pheno.engines.votes import ABSTAIN
from omop_pheno.errors import InputError
from omop_pheno.features.matrix import build_matrix
from omop_pheno.features.population import Population
from omop_pheno.pipeline.methods.base import Method
from omop_pheno.runs.inputs import Inputs
from omop_pheno.runs.model import Model


class DataProgrammingMethod(Method):
    def __init__(self, definition: Definition) -> None:
        super().__init__(definition)
        assert isinstance(definition.engine, DataProgrammingEngine)
        self.engine = definition.engine

    def check_model(self, model: Model) -> None:
        super().check_model(model)
        if self.engine.votes and set(self.engine.votes) != set(model.signals):
            differing = ", ".join(sorted(set(self.engine.votes) ^ set(model.signals)))
            raise InputError(
                f"The model and the definition differ in these votes: {differing}. Use the "
                "model's votes, or leave `votes` out to score from the record alone."
            )

    def libraries(self, fits_anew: bool) -> list[str]:
        return ["sklearn.ensemble"]

    def prepare(self, population: Population, units: pd.DataFrame, model: Model | None) -> Inputs:
        if model is not None:
            self._warn_of_lost_concepts(population, model)
        elif not self.engine.votes:
            raise InputError(
                f"{self.definition.locate('engine')}: There are no `votes` to learn from. "
                "Add some, or score with an earlier run's model by --model."
            )
        votes = np.empty((len(units), len(self.engine.votes)), np.int8)  # read by row from here on
        with population.extraction.journal.stage("Casting the votes"):
            for place, vote in enumerate(self.engine.votes.values()):
                votes[:, place] = _cast(vote, population)
        matrix = build_matrix(population, like=model and model.features)
        signals = pd.DataFrame(votes, columns=list(self.engine.votes), copy=False)
        return Inputs(matrix.values, matrix.features, signals)

    def _warn_of_lost_concepts(self, population: Population, model: Model) -> None:
        if (discriminative := model.estimator.discriminative_) is None:
            return
        used = model.features.iloc[discriminative.columns_]
        names = used.loc[used["family"] == "concepts", "name"]
        if lost := [name for name in names if name not in self.definition.concepts]:
            population.extraction.journal.warn(
                f"The model reads concepts that the definition lacks: {', '.join(lost)}. They "
                "count as absent, so cases may be missed. Copy them from the model's definition."
            )

    def fit(self, inputs: Inputs, units: pd.DataFrame, seed: int) -> Any:
        engine = self.engine
        estimator = DataProgramming(
            engine.prevalence,
            [name for name, vote in engine.votes.items() if vote.important],
            model=engine.model,
            probability=engine.probability,
            joint_thresholds=self._joint_thresholds(),
            weighted=engine.weighted,
            use_labels=engine.use_labels,
            random_state=seed,
        )
        labels, patients = units["label"].to_numpy(), units["person_id"].to_numpy()
        return estimator.fit(inputs.matrix, labels, votes=inputs.signals, groups=patients)

    def score(self, estimator: Any, inputs: Inputs) -> pd.DataFrame:
        votes = inputs.signals if len(inputs.signals.columns) else None
        return estimator.predict_parts(inputs.matrix, votes).dropna(axis="columns", how="all")

    def passes(self, scores: pd.DataFrame, threshold: float) -> np.ndarray:
        if (joint := self._joint_thresholds()) is None:
            return super().passes(scores, threshold)
        return pass_jointly(scores, joint) & super().passes(scores, self.definition.threshold or 0)

    def diagnostics(
        self, estimator: Any, inputs: Inputs, units: pd.DataFrame
    ) -> dict[str, pd.DataFrame]:
        votes = analyse_votes(inputs.signals, units["label"].to_numpy(), estimator.label_model_)
        tables = {"Votes": votes.reset_index()}
        if estimator.discriminative_ is not None and (search := estimator.discriminative_.search_):
            tables["Discriminative models"] = pd.DataFrame(search).drop(columns="setting")
        return tables

    def _joint_thresholds(self) -> tuple[float, float] | None:
        joint = self.engine.joint_thresholds
        return None if joint is None else (joint.generative, joint.discriminative)


def _cast(vote: Vote, population: Population) -> np.ndarray:
    """A vote abstains where neither of its sides holds, or both do."""
    never = np.zeros(len(population.units), dtype=bool)
    case, control = (
        never if rule is None else population.columns.holds(rule)
        for rule in (vote.case, vote.control)
    )
    return np.where(case == control, ABSTAIN, case)
