"""python _requirements.py SCRATCH CACHE KEEP ENTRY...: finds or makes the step's overlay.

It writes the overlay, the file of what was resolved, and its Python, a line each, to SCRATCH/found.
Each step with `requirements` runs this, so it imports little until it has to install.
"""

from __future__ import annotations

import fcntl
import hashlib
import os
import re
import shlex
import sys

# Raise it when an overlay's layout changes.
_LAYOUT = 1
_MOST_FILES = 1000
_INSTALLS_ELSEWHERE = r"--(target|prefix|root|user|python)(=.*)?|-t.*"
_NAMES_A_LIST = r"(?:-[rc]\s*|--(?:requirement|constraint)[\s=]+)(.+)"
_NAMES_A_PATH = (
    r"(?:-e\s*|--editable[\s=]+|[\w.,\[\] -]+@\s*)?(?:file:(?://)?)?([^;#]*?)(?:\[[\w\s,.-]*\])?"
    r"\s*(?:[;#].*|\s--.*)?"
)
_ARCHIVES = (".whl", ".zip", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")


def _pip_words(entry: str) -> list[str]:
    if not entry.startswith("-"):
        return [entry]
    try:
        words = shlex.split(entry)
    except ValueError as error:
        sys.exit(f"{entry}: {error}")
    for word in words:
        if re.fullmatch(_INSTALLS_ELSEWHERE, word):
            sys.exit(f"{word} would install outside the step's overlay; remove it")
    return words


def _lines_of(data: bytes) -> list[str]:
    text = data.decode(
        "utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig", "ignore"
    )
    lines = re.sub(r"\\\r?\n", "", text).splitlines()
    return [os.path.expandvars(re.sub(r"(^|\s)#.*", "", line).strip()) for line in lines]


class _Request:
    """All that decides what pip would install, but for the index. pip does the real reading."""

    def __init__(self) -> None:
        self.facts: list[object] = []
        # Any file of such a project may have changed since the last step built it.
        self.names_a_source_folder = False
        self._lists: set[str] = set()

    def add_words(self, words: list[str]) -> None:
        rest = iter(words)
        for word in rest:
            takes_a_value = re.fullmatch(
                r"-[rcef]|--(requirement|constraint|editable|find-links)", word
            )
            self._add_line(f"{word} {next(rest, '')}" if takes_a_value else word, "")

    def _add_line(self, line: str, folder: str) -> None:
        if listed := re.fullmatch(_NAMES_A_LIST, line):
            self.facts.append(line.lstrip("-")[0])
            self.add_list(os.path.join(folder, listed[1].strip("\"'")))
            return
        named = re.fullmatch(_NAMES_A_PATH, line)
        path = named[1].strip("\"'") if named else ""
        line = line.replace(os.getcwd() + "/", "./")  # Each sandbox has its own.
        if path.endswith(_ARCHIVES) and os.path.isfile(path):
            stamp = os.stat(path)
            self.facts.append((line, stamp.st_size, stamp.st_mtime_ns))
            return
        self.names_a_source_folder |= ("/" in path or path[:1] == ".") and os.path.isdir(path)
        if line:
            self.facts.append(line)

    def add_list(self, path: str) -> None:
        path = os.path.normpath(path.replace("file://", "", 1))
        if path in self._lists or not os.path.isfile(path):  # A URL, or pip's to complain of.
            self.facts.append(path)
            return
        self._lists.add(path)
        if len(self._lists) > _MOST_FILES:
            sys.exit(f"the lists include over {_MOST_FILES} files; see whether {path} is in a loop")
        with open(path, "rb") as file:
            for line in _lines_of(file.read()):
                self._add_line(line, os.path.dirname(path))


def _installed_packages() -> list[str]:
    """What pip will take to be satisfied. The names hold the versions."""
    return [
        name
        for folder in sys.path
        if os.path.isdir(folder)
        for name in sorted(os.listdir(folder))
        if name.endswith((".dist-info", ".egg-info", ".egg-link", ".egg"))
    ]


def _lasting_interpreter() -> str:
    """Its path in the runfiles is gone with the sandbox."""
    runfiles = os.environ.get("TEST_SRCDIR")
    in_runfiles = runfiles and sys.executable.startswith(runfiles + "/")
    return os.path.realpath(sys.executable) if in_runfiles else sys.executable


def main() -> None:
    scratch, cache, keeps_packages, *entries = sys.argv[1:]
    own_folder = sys.path.pop(0)
    words = [word for entry in entries for word in _pip_words(entry)]
    request = _Request()
    request.add_words(words)
    for path in os.environ.get("PIP_CONSTRAINT", "").split():
        request.add_list(path)
    interpreter = _lasting_interpreter()
    place = (os.path.dirname(interpreter), os.path.realpath(interpreter), sys.version)
    identity = ascii((_LAYOUT, place, _installed_packages(), request.facts))
    store = os.path.join(cache, "requirements")
    kept = os.path.join(store, hashlib.sha256(identity.encode()).hexdigest()[:24])
    is_kept = keeps_packages and not request.names_a_source_folder
    overlay = kept if is_kept else os.path.join(scratch, "overlay")
    resolved = kept + ".txt"

    def is_ready() -> bool:
        return os.path.isdir(overlay) and os.path.isfile(resolved)

    if not is_ready():
        os.makedirs(store, exist_ok=True)
        with open(kept + ".lock", "ab") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not is_ready():
                search_path = sys.path[:]
                sys.path.insert(0, os.path.dirname(own_folder))
                from proctor._requirements_install import install

                install(words, interpreter, search_path, scratch, overlay, resolved)
    with open(resolved, encoding="utf-8") as lines:
        names = ", ".join(line.split()[0] for line in lines)
    print(f"[SETUP] Requirements: {names or 'the interpreter has them all'}")
    with open(os.path.join(scratch, "found"), "wb") as found:
        found.write(os.fsencode(f"{overlay}\n{resolved}\n{sys.executable}"))


if __name__ == "__main__":
    main()
