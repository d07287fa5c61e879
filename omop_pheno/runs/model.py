"""A fitted model as one file of arrays and JSON, which runs no code when it is loaded."""

import json
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
import pandas as pd

from omop_pheno.errors import InputError
from omop_pheno.runs.formats import FORMAT_VERSION, check_format
from omop_pheno.version import __version__

FILE_NAME = "model.npz"


@dataclass(frozen=True)
class Model:
    name: str
    kind: str
    unit: str
    threshold: float
    signals: list[str]
    features: pd.DataFrame
    estimator: Any

    def to_bytes(self) -> bytes:
        from omop_pheno.engines.state import to_state  # scikit-learn takes a second to import

        state, arrays = to_state(self.estimator)
        features = self.features.astype(object).where(self.features.notna(), None)
        header = {"format_version": FORMAT_VERSION, "omop_pheno": __version__}
        document = header | vars(self) | {"features": features.to_dict("list"), "estimator": state}
        buffer = BytesIO()
        text = np.frombuffer(json.dumps(document).encode(), np.uint8)
        np.savez_compressed(buffer, allow_pickle=False, json=text, **arrays)
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes, what: str = "The model") -> Model:
        from omop_pheno.engines.state import from_state

        try:
            arrays = np.load(BytesIO(data), allow_pickle=False)
            document = json.loads(arrays["json"].tobytes())
            check_format(document["format_version"], what)
            features = pd.DataFrame(document["features"], dtype=object).astype(
                dict.fromkeys(("key", "name", "unit", "family"), "string")
                | dict.fromkeys(("center", "scale", "share"), "float64")
                | {"concept_id": "Int64", "is_value": "bool"}
            )
            plain = {key: document[key] for key in ("name", "kind", "unit", "threshold", "signals")}
            return cls(
                **plain, features=features, estimator=from_state(document["estimator"], arrays)
            )
        except InputError:
            raise
        except ValueError, LookupError, TypeError, ImportError, EOFError, BadZipFile:
            raise InputError(f"{what} is damaged, or is no model of omop-pheno.") from None

    @classmethod
    def load(cls, path: Path) -> Model:
        """Load a model's file, or the one in a run folder or an exported package."""
        file = path / FILE_NAME if path.is_dir() else path
        if not file.is_file():
            raise InputError(f"There is no model at {path}. Give a run folder or a {FILE_NAME}.")
        return cls.from_bytes(file.read_bytes(), str(file))
