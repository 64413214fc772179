"""Prints the interpreter's version and program, then each place that it imports from.

NUL surrounds each item, and a package's own folder ends with a slash. This runs before every
`bazel test`, so it imports little.
"""

from __future__ import annotations

import os
import sys


def editable_projects() -> list[str]:
    """The source folders of the packages that were installed with `pip install -e`."""
    projects = []
    for folder in filter(os.path.isdir, sys.path):
        for name in sorted(os.listdir(folder)):
            origin = os.path.join(folder, name, "direct_url.json")
            if not name.endswith(".dist-info") or not os.path.isfile(origin):
                continue
            with open(origin, "rb") as file:
                text = file.read()
            if b'"editable"' in text:
                import json
                from urllib.parse import unquote, urlsplit

                facts = json.loads(text)
                if facts.get("dir_info", {}).get("editable"):
                    projects.append(unquote(urlsplit(facts["url"]).path))
    return projects


def mapped_by_setuptools() -> list[str]:
    """The packages and modules that its import hooks serve from outside sys.path."""
    return [
        os.path.join(path, "") if os.path.isdir(path) else os.path.dirname(path)
        for name, module in sorted(sys.modules.items())
        if name.startswith("__editable__")
        for path in getattr(module, "MAPPING", {}).values()
    ]


def main() -> None:
    standard = os.path.dirname(os.__file__)
    unchanging = ("", standard, os.path.join(standard, "lib-dynload"))
    roots = [entry for entry in sys.path if entry not in unchanging] + mapped_by_setuptools()
    for project in editable_projects():
        # Other build back ends have hooks that may serve any part of the project.
        if not any(os.path.join(root, "").startswith(os.path.join(project, "")) for root in roots):
            roots.append(project)
    for item in ["", sys.version, sys.executable, *roots]:
        sys.stdout.buffer.write(os.fsencode(item) + b"\0")


main()
