"""Copied as the `sitecustomize` of a step whose own packages have .pth files, to obey them."""

import importlib.util
import os
import site
import sys


def _obey_pth_files(folder: str) -> None:
    # `site` would put their paths last, behind an installed release of the same project.
    paths = []
    for name in sorted(name for name in os.listdir(folder) if name.endswith(".pth")):
        with open(os.path.join(folder, name), encoding="utf-8-sig") as lines:
            paths += [
                os.path.normpath(os.path.join(folder, line.rstrip()))
                for line in lines
                if line.strip() and not line.startswith(("#", "import ", "import\t"))
            ]
    after = sys.path.index(folder) + 1 if folder in sys.path else 0
    sys.path[after:after] = [path for path in paths if os.path.exists(path)]
    site.addsitedir(folder)


def _run_the_hidden_sitecustomize() -> None:
    own = sys.modules.pop("sitecustomize")
    try:
        if importlib.util.find_spec("sitecustomize"):
            importlib.import_module("sitecustomize")
    finally:
        sys.modules.setdefault("sitecustomize", own)


_hook = os.path.dirname(os.path.abspath(__file__))
sys.path[:] = [path for path in sys.path if os.path.abspath(path) != _hook]
_obey_pth_files(os.path.dirname(_hook))
_run_the_hidden_sitecustomize()
