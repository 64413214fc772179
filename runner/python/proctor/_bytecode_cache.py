"""Keeps the bytecode of modules whose own `__pycache__` cannot be written, as in a sandbox.

Python asks for it only when it has no valid .pyc file. The source's contents are the key, so an
entry is never stale.
"""

from __future__ import annotations

import _imp
import _thread
import contextlib
import marshal
import os
import sys
import warnings
from importlib.machinery import SourceFileLoader
from importlib.util import source_hash
from typing import Any

# Reading a smaller one back saves too little.
_LEAST_SOURCE_BYTES = 1000


def install() -> None:
    if not os.environ.get("PROCTOR_CACHE"):
        return
    folder = os.path.join(os.environ["PROCTOR_CACHE"], f"bytecode-{sys.flags.optimize}")
    plain_compile = SourceFileLoader.source_to_code

    def source_to_code(loader: Any, source: Any, path: Any, *rest: Any, **options: Any) -> Any:
        is_plain = type(source) is bytes and type(path) is str and not options
        if not is_plain or len(source) < _LEAST_SOURCE_BYTES or _python_can_keep_it(path):
            return plain_compile(loader, source, path, *rest, **options)
        # The hash depends on Python's version too.
        entry = os.path.join(folder, f"{source_hash(source).hex()}-{len(source)}")
        with contextlib.suppress(OSError, EOFError, ValueError), open(entry, "rb") as file:
            code = marshal.loads(file.read())
            _imp._fix_co_filename(code, path)  # type: ignore[attr-defined]
            return code
        # An entry would hide a warning, which another run may make an error. The filters are
        # those of all threads.
        if not _thread._count():
            with contextlib.suppress(SyntaxError), warnings.catch_warnings():
                warnings.simplefilter("error")
                code = plain_compile(loader, source, path, *rest)
                loader.set_data(entry, marshal.dumps(code))
                return code
        return plain_compile(loader, source, path, *rest)

    SourceFileLoader.source_to_code = source_to_code  # type: ignore[method-assign,assignment]


def _python_can_keep_it(path: str) -> bool:
    # These are somewhere else in each run.
    is_fleeting = ".runfiles/" in path or path.startswith(os.path.dirname(__file__))
    is_writable = os.access(sys.pycache_prefix or os.path.dirname(path), os.W_OK)
    return is_writable and not is_fleeting and not sys.dont_write_bytecode
