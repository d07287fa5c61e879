"""All that an engine needs of the warehouse, so that it can be fitted again without one."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse


@dataclass(frozen=True)
class Inputs:
    matrix: sparse.csr_matrix  # a row for each unit
    features: pd.DataFrame  # a row for each of its columns: see features.matrix.Matrix
    signals: pd.DataFrame  # a row for each unit, and a column for each of the engine's rules
    extra: dict[str, sparse.csr_matrix] = field(default_factory=dict)  # an engine's own matrices

    def take(self, rows: np.ndarray | slice) -> Inputs:
        """Return what scoring needs of some rows."""
        signals = self.signals.iloc[rows].reset_index(drop=True)
        return Inputs(self.matrix[rows], self.features, signals)

    def save(self, folder: Path) -> None:
        self.features.to_parquet(folder / "columns.parquet")
        self.signals.to_parquet(folder / "signals.parquet")
        for name, matrix in {"": self.matrix, **self.extra}.items():
            file = folder / f"matrix{name and '-'}{name}.npz"
            sparse.save_npz(file, matrix, compressed=False)

    @classmethod
    def load(cls, folder: Path) -> Inputs:
        files = folder.glob("matrix-*.npz")
        return cls(
            sparse.load_npz(folder / "matrix.npz"),
            cls.load_features(folder),
            pd.read_parquet(folder / "signals.parquet"),
            {file.stem.removeprefix("matrix-"): sparse.load_npz(file) for file in files},
        )

    @staticmethod
    def load_features(folder: Path) -> pd.DataFrame:
        return pd.read_parquet(folder / "columns.parquet")
