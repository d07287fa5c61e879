"""WSS-DL: a silver label, a network that learns it from the whole record, and a logistic stage."""

from collections.abc import Sequence
from copy import deepcopy
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.special import expit, logit
from sklearn.base import clone
from threadpoolctl import threadpool_limits

from omop_pheno.engines.columns import Column, Table, positions, row_blocks, take_rows, thin
from omop_pheno.engines.gold import Labels, calibrate, fit_gold_head, read_labels, rerank
from omop_pheno.engines.latent import find_classes
from omop_pheno.engines.logistic import fit_logistic
from omop_pheno.engines.record_model import Lesson, RecordModel, RecordView, TooLittleToLearn
from omop_pheno.engines.silver import Reading, Silver
from omop_pheno.engines.threshold import (
    ThresholdClassifier,
    best_threshold,
    both_classes,
    hold_below,
    shift_to_prevalence,
)
from omop_pheno.errors import InputError

_MAX_LESSON_ROWS = 30_000
_MAX_REFERENCE_ROWS = 5_000
_MIN_LABELS_FOR_HEAD = 10
_LEAST_SIGNAL_WEIGHT = 0.1
# The views are never quite independent, so their joint verdict is not taken as certain.
_DOUBT = 0.1


class _View(NamedTuple):
    """Some rows as the last stage sees them."""

    silver: Reading
    record: RecordView
    # The signals and the network, standardised; utilization; which signals are missing; blank; 1.
    design: np.ndarray


class WSSDL(ThresholdClassifier):
    """Probabilities from a silver label, the rest of the record, and any chart reviews.

    `silver` is a MAP, PheNorm or DirectSilver. The network sees neither its columns nor those in
    `hidden`, which is for columns that restate them. `network=False` leaves the network out.
    """

    record_: RecordModel | None

    def __init__(
        self,
        silver: Silver,
        random_state: int | None = 0,
        hidden: Sequence[Column] = (),
        network: bool = True,
    ) -> None:
        self.silver = silver
        self.random_state = random_state
        self.hidden = hidden
        self.network = network

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Fit every stage. `y` is 1, 0, or -1 for no label.

        `sample_weight` is the inverse of each label's chance of being sampled. A weight of 0 marks
        a label from an enriched list, which informs the ranking but not the calibration.
        """
        if not isinstance(self.silver, Silver):
            raise InputError("`silver` must be a MAP, a PheNorm or a DirectSilver.")
        X = self._table_to_fit(X)
        labels = read_labels(y, sample_weight, X.shape[0])
        with threadpool_limits(1, "blas"):  # the products are small, and take twice as long shared
            self._fit_unlabelled(X)
            return self._fit_labels(X, labels)

    def _fit_unlabelled(self, X: Table) -> None:
        self.silver_ = clone(self.silver).fit(X)
        self.label_free_notes_ = list(self.silver_.notes_)
        reading = self.silver_.reading(X)
        rows = thin(np.flatnonzero(reading.modelled), _MAX_LESSON_ROWS)
        output = self._fit_record(X, rows, reading)
        kept = thin(np.arange(len(rows)), _MAX_REFERENCE_ROWS)
        skipped = reading.missing, reading.blank & ~reading.modelled
        others = [_some_rows(X, group) for group in skipped if group.any()]
        self._fit_label_free(take_rows(X, rows[kept]), output[kept], others)

    def with_labels(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Return what `fit` would for other labels of the same X, reusing the label-free stages."""
        X = self._table_to_score(X)
        return deepcopy(self)._fit_labels(X, read_labels(y, sample_weight, X.shape[0]))

    def predict_proba(self, X: Any) -> np.ndarray:
        return both_classes(self.predict_parts(X)["probability"].to_numpy())

    def predict_parts(self, X: Any) -> pd.DataFrame:
        """Return the `probability` beside the `silver` and `network` scores behind it.

        `network` is NaN if that stage was left out.
        """
        X = self._table_to_score(X)
        width = len(self.record_.columns_) if self.record_ else 1
        parts = np.concatenate([self._parts(self._view(block)) for block in row_blocks(X, width)])
        index = X.index if isinstance(X, pd.DataFrame) else None
        return pd.DataFrame(parts, index, columns=["probability", "silver", "network"])

    def _fit_record(self, X: Table, rows: np.ndarray, reading: Reading) -> np.ndarray:
        """Fit the network if it can be, and return its held-out output for the rows."""
        hidden = positions(X, [*self.silver_.sources(), *self.hidden])
        self.record_, output = None, np.zeros(len(rows))
        if not self.network:
            self.label_free_notes_.append("The network is left out, as asked.")
            return output
        target, continuous = self.silver_.target(take_rows(X, rows))
        lesson = Lesson(rows, target, reading.utilization[rows], continuous)
        try:
            record, rng = RecordModel(), np.random.default_rng(self.random_state)
            output = record.fit_predict(X, lesson, hidden, rng)
            self.record_ = record
            self.label_free_notes_ += record.notes_
        except TooLittleToLearn as reason:
            self.label_free_notes_.append(f"The network is left out: {reason}.")
        return output

    def _fit_label_free(self, known: Table, output: np.ndarray, others: list[Table]) -> None:
        """Set `prior_`, the last stage's weights before any label is seen.

        `known` holds rows that the silver label models, and `others` each group that it skips.
        """
        reading = self.silver_.reading(known)
        scores = np.ma.masked_invalid(np.column_stack([reading.signals, output]))
        self.centre_ = scores.mean(axis=0).filled(0)
        self.scale_ = np.maximum(scores.std(axis=0).filled(1), 1e-6)
        design = self._design(reading, output)
        signals = reading.signals.shape[1]
        network = design[:, signals] if self.record_ else None
        posterior, chance = find_classes(self.silver_.classes(known), network, reading.utilization)

        designs, posteriors = [design], [posterior]
        for group in others:
            design = self._view(group).design
            log_odds = chance[0] + design[:, signals : signals + 2] @ chance[1:]
            designs.append(design)
            posteriors.append(_at_own_rate(log_odds, posterior.mean()))
        design = np.vstack(designs)
        posterior = np.concatenate([p + _DOUBT * (p.mean() - p) for p in posteriors])

        # A linear copy of the posterior is monotone in each signal, and labels can adjust it.
        prior, spread = np.zeros(design.shape[1]), np.full(design.shape[1], 3.0)
        self.lowest_ = np.full(len(prior), -np.inf)
        self.lowest_[: signals + 1] = np.r_[np.full(signals, _LEAST_SIGNAL_WEIGHT), 0]
        self.prior_ = fit_logistic(design, posterior, prior, spread, lowest=self.lowest_)

    def _fit_labels(self, X: Table, labels: Labels) -> Self:
        """Set everything that depends on labels, from the label-free stages alone."""
        self.notes_ = list(self.label_free_notes_)
        reference = self._view(_some_rows(X, ~self.silver_.reading(X).blank))
        self.coef_, self.head_ = self.prior_.copy(), np.zeros(reference.record.shared.shape[1])
        if len(np.unique(labels.y)) == 2:
            self._learn_from(labels, self._view(take_rows(X, labels.rows)), reference)
        elif len(labels.y):
            self.notes_.append(
                f"The {len(labels.y)} label(s) are not used, because all are of one class. "
                "Review charts until there are both cases and others."
            )
        self.threshold_ = best_threshold(expit(self._log_odds(reference)))
        return self

    def _learn_from(self, labels: Labels, labelled: _View, reference: _View) -> None:
        correction = np.zeros(len(labels.y))
        if self.record_ and len(labels.y) >= _MIN_LABELS_FOR_HEAD:
            start = labelled.design @ self.prior_
            self.head_, correction = fit_gold_head(labelled.record.shared, start, labels)
        elif self.record_:
            self.notes_.append(
                f"The gold head is left out: it needs {_MIN_LABELS_FOR_HEAD} labels."
            )
        design = np.column_stack([labelled.design, correction])
        weights = rerank(design, np.r_[self.prior_, 1], np.r_[self.lowest_, 0], labels)
        self.coef_, self.head_ = weights[:-1], weights[-1] * self.head_

        # So far labels have changed only the order: the spread and the prevalence are put back.
        before, after = reference.design @ self.prior_, self._log_odds(reference)
        scale = (before.std() + 1e-9) / (after.std() + 1e-9)
        level = shift_to_prevalence(scale * after, expit(before).mean())
        if len(np.unique(labels.y[labels.weight > 0])) == 2:
            slope, shift = calibrate(scale * design @ weights + level, labels)
            scale, level = slope * scale, slope * level + shift
        else:
            self.notes_.append(
                "Labels inform the ranking but not the calibration, which needs both cases and "
                "others from a random sample."
            )
        self.coef_, self.head_ = scale * self.coef_, scale * self.head_
        self.coef_[-1] += level

    def _view(self, X: Table) -> _View:
        reading = self.silver_.reading(X)
        if self.record_:
            record = self.record_.view(X, reading.utilization)
        else:
            nothing = np.zeros(X.shape[0])
            record = RecordView(nothing, np.zeros((len(nothing), 0)), nothing > 0)
        return _View(reading, record, self._design(reading, record.output))

    def _design(self, reading: Reading, output: np.ndarray) -> np.ndarray:
        scores = (np.column_stack([reading.signals, output]) - self.centre_) / self.scale_
        flags = np.isnan(reading.signals), reading.blank, np.ones(len(output))
        return np.column_stack([np.nan_to_num(scores), reading.utilization, *flags])

    def _log_odds(self, view: _View) -> np.ndarray:
        return view.design @ self.coef_ + view.record.shared @ self.head_

    def _parts(self, view: _View) -> np.ndarray:
        probability = expit(self._log_odds(view))
        held = hold_below(probability, self.threshold_)
        network = expit(view.record.output) if self.record_ else np.full(len(held), np.nan)
        probability = np.where(_has_evidence(view), probability, held)
        return np.column_stack([probability, view.silver.probability, network])


def _some_rows(X: Table, wanted: np.ndarray) -> Table:
    return take_rows(X, thin(np.flatnonzero(wanted), _MAX_REFERENCE_ROWS))


def _has_evidence(view: _View) -> np.ndarray:
    """Whether the silver label speaks for a row or, unless its counts are zero, the record does."""
    return (view.silver.probability > 0) | (view.record.evidence & ~view.silver.blank)


def _at_own_rate(log_odds: np.ndarray, usual_rate: float) -> np.ndarray:
    """Lower the chances of rows that the silver label skips, to the rate their scores suggest."""
    rate = usual_rate
    for _ in range(200):
        probability = expit(log_odds + logit(rate) - logit(usual_rate))
        rate = min((probability.sum() + usual_rate) / (len(probability) + 1), usual_rate)
    return probability
