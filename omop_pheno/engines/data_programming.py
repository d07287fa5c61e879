"""Data programming: votes teach a label model, whose probabilities teach a model of the record."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from omop_pheno.engines.candidates import FAMILIES
from omop_pheno.engines.discriminative import DiscriminativeModel
from omop_pheno.engines.label_model import LabelModel
from omop_pheno.engines.record_model import TooLittleToLearn
from omop_pheno.engines.threshold import ThresholdClassifier, both_classes
from omop_pheno.engines.votes import ABSTAIN, as_labels, majority_vote
from omop_pheno.errors import InputError, suggest

MODELS = ("auto", *FAMILIES)
PROBABILITIES = ("mean", "generative", "discriminative")


class DataProgramming(ThresholdClassifier):
    """A label model over the votes, and a discriminative model that can do without them.

    Args:
        prevalence, important: as for `LabelModel`.
        model: the discriminative model, one of `MODELS`. "auto" chooses by nested cross-validation.
        probability: which score is `probability`, one of `PROBABILITIES`. The mean is of log odds.
        joint_thresholds: the least generative and discriminative probability of a case, in place of
            one threshold on `probability`.
        weighted: whether the discriminative model weights each row by its label's certainty.
        use_labels: whether reviewed labels tune the label model and override its probabilities.

    Attributes:
        label_model_, discriminative_: the two stages. The second is None if it could learn nothing.
        threshold_, notes_: as for `LabelModel`.
    """

    def __init__(
        self,
        prevalence: float | None = None,
        important: Sequence[str | int] = (),
        *,
        model: str = "forest",
        probability: str = "mean",
        joint_thresholds: Sequence[float] | None = None,
        weighted: bool = True,
        use_labels: bool = True,
        random_state: int | None = 0,
    ) -> None:
        self.prevalence = prevalence
        self.important = important
        self.model = model
        self.probability = probability
        self.joint_thresholds = joint_thresholds
        self.weighted = weighted
        self.use_labels = use_labels
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None, *, votes: Any, groups: Any = None) -> Self:
        """Fit both stages. `y` is 1, 0 or -1 (no label), and `groups` gives each row's patient."""
        self._check_settings()
        X = self._table_to_fit(X)
        rows = X.shape[0]
        _require_rows("votes", votes, rows)
        patient = np.arange(rows) if groups is None else np.asarray(groups)
        _require_rows("groups", patient, rows)
        labels = as_labels(y if self.use_labels else None, rows)
        is_reviewed = labels != ABSTAIN
        first = LabelModel(self.prevalence, self.important)
        self.label_model_ = first.fit(votes, labels if is_reviewed.any() else None)
        self.notes_ = list(self.label_model_.notes_)

        target = self.label_model_.predict_proba(votes)[:, 1]
        target[is_reviewed] = labels[is_reviewed]
        second = DiscriminativeModel(self.model, self.random_state)
        self.discriminative_: DiscriminativeModel | None = None
        try:
            self.discriminative_ = second.fit(X, target, self.weighted, is_reviewed, patient)
        except TooLittleToLearn as cause:
            self.notes_.append(
                f"The discriminative model is left out, because {cause}. "
                "Scores come from the votes alone, and new data will need the votes too."
            )
        else:
            if self.model == "auto":
                self.notes_.append(f"Nested cross-validation chose the model '{second.family_}'.")
        self.threshold_ = self.label_model_.threshold_
        return self

    def predict_parts(self, X: Any, votes: Any = None) -> pd.DataFrame:
        """Return `probability`, `generative`, `discriminative` and `majority_vote` for each row.

        A part that can't be worked out is NaN, and `probability` is then the other model's.
        """
        X = self._table_to_score(X)
        generative = discriminative = majority = np.full(X.shape[0], np.nan)
        if votes is not None:
            _require_rows("votes", votes, X.shape[0])
            matrix = self.label_model_.align(votes)
            generative = self.label_model_.predict_proba(matrix)[:, 1]
            majority = majority_vote(matrix)
        if self.discriminative_ is not None:
            discriminative = self.discriminative_.probability(X)
        elif votes is None:
            raise InputError(
                "This model can't score without votes, because its discriminative model had too "
                "little to learn from. Give it the votes that it was fitted on."
            )
        if self.discriminative_ is None or (self.probability == "generative" and votes is not None):
            probability = generative
        elif votes is None or self.probability == "discriminative":
            probability = discriminative
        else:
            probability = expit(
                logit(np.clip([generative, discriminative], 1e-12, 1 - 1e-12)).mean(0)
            )
        return pd.DataFrame(
            {
                "probability": probability,
                "generative": generative,
                "discriminative": discriminative,
                "majority_vote": majority,
            },
            index=X.index if isinstance(X, pd.DataFrame) else None,
        )

    def predict_proba(self, X: Any, votes: Any = None) -> np.ndarray:
        return both_classes(self.predict_parts(X, votes)["probability"].to_numpy())

    def predict(self, X: Any, votes: Any = None) -> np.ndarray:
        parts = self.predict_parts(X, votes)
        if self.joint_thresholds is None:
            return (parts["probability"].to_numpy() >= self.threshold_).astype(int)
        return pass_jointly(parts, self.joint_thresholds).astype(int)

    def _check_settings(self) -> None:
        for name, valid in (("model", MODELS), ("probability", PROBABILITIES)):
            if (value := getattr(self, name)) not in valid:
                raise InputError(
                    f"'{value}' is not a choice of {name}. {suggest(str(value), valid)}"
                )
        joint = self.joint_thresholds
        if joint is not None and (np.shape(joint) != (2,) or not all(0 <= t <= 1 for t in joint)):
            raise InputError(
                "joint_thresholds must be two probabilities, for the generative and the "
                f"discriminative model, but is {joint!r}."
            )


def pass_jointly(parts: pd.DataFrame, thresholds: Sequence[float]) -> np.ndarray:
    """Say which rows reach both models' thresholds. A model that is missing rules nobody out."""
    both = parts.reindex(columns=["generative", "discriminative"]).to_numpy()
    return ~(both < np.asarray(thresholds)).any(axis=1)


def _require_rows(name: str, values: Any, rows: int) -> None:
    if np.shape(values)[:1] != (rows,):
        raise InputError(f"X has {rows} rows, but {name} has shape {np.shape(values)}.")
