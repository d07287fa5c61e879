"""Scored units' mentions to NOTE_NLP rows."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc


def with_probabilities(mentions: pa.Table, probabilities: np.ndarray) -> pa.Table:
    """End each mention's modifiers with the probability of its `unit`."""
    units, places = np.unique(mentions["unit"].to_numpy(), return_inverse=True)
    endings = pa.array([f"probability={p:.6f}" for p in probabilities[units].tolist()], pa.string())
    modifiers = pc.binary_join_element_wise(mentions["term_modifiers"], endings.take(places), ",")
    rest = mentions.drop_columns(["unit", "term_modifiers"])
    return rest.append_column("term_modifiers", modifiers)
