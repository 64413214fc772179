"""Passes tensors through the features that a config file names."""

import json
import runpy
from pathlib import Path

import numpy as np


class Inspector:
    def __init__(self, feature_dir: str, features: "list[str]") -> None:
        self.log: list[dict[str, float]] = []
        self._features = []
        for name in features:
            path = Path(feature_dir, f"{name}.py")
            if not path.exists():
                raise ValueError(f"unknown feature {name}")
            self._features.append(runpy.run_path(str(path))["apply"])

    @classmethod
    def from_config(cls, feature_dir: str, config: "str | Path") -> "Inspector":
        return cls(feature_dir, json.loads(Path(config).read_text())["features"])

    def __call__(self, tensor: np.ndarray) -> np.ndarray:
        for apply in self._features:
            tensor = apply(tensor, self.log)
        return tensor
