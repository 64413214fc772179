"""The numerics rule, as an assertion."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Iterator


def assert_close(
    actual: Any,
    expected: Any,
    *,
    rtol: float | None = None,
    atol: float | None = None,
    equal_nan: bool = False,
    msg: str | None = None,
) -> None:
    """Raises AssertionError unless |actual - expected| <= atol + rtol * |expected| everywhere.

    Takes torch tensors, NumPy and DLPack arrays and numbers, and lists, tuples and dicts of them.
    Arrays on a CUDA device are compared there, after the work in the current stream. A tolerance
    that is not given is torch's default for the coarser dtype.
    """
    __tracebackhide__ = True
    # Not at the top: ctypes is slow to load, and the rest of this package does not need it.
    from proctor.testing import _arrays, _library

    mismatches: list[str] = []
    for path, out, ref in _pairs("", actual, expected, mismatches):
        stream = _arrays.current_stream(out, ref)
        verdict, message = _library.compare(
            _arrays.as_array(ref, stream),
            _arrays.as_array(out, stream),
            atol,
            rtol,
            equal_nan,
            stream,
        )
        if verdict == _library.MISMATCH:
            mismatches.append(_at(path, message))
        elif verdict != _library.MATCH:
            raise ValueError(_at(path, message))
    if mismatches:
        raise AssertionError("\n".join([msg, *mismatches] if msg else mismatches))


def _at(path: str, message: str) -> str:
    return f"{path}: {message}" if path else message


def _members(value: Any) -> Mapping[Any, Any] | None:
    if isinstance(value, (list, tuple)):
        return dict(enumerate(value))
    return value if isinstance(value, Mapping) else None


def _pairs(path: str, out: Any, ref: Any, mismatches: list[str]) -> Iterator[tuple[str, Any, Any]]:
    """Yields the arrays to compare, and adds differences of structure to `mismatches`."""
    outs, refs = _members(out), _members(ref)
    are_alike = isinstance(out, Mapping) == isinstance(ref, Mapping)
    if outs is None and refs is None and out is not None and ref is not None:
        yield path, out, ref
    elif outs is not None and refs is not None and are_alike:
        for key in refs:
            if key in outs:
                yield from _pairs(f"{path}[{key!r}]", outs[key], refs[key], mismatches)
            else:
                mismatches.append(f"{path}[{key!r}]: missing from the candidate")
        extra = [key for key in outs if key not in refs]
        mismatches.extend(f"{path}[{key!r}]: missing from the reference" for key in extra)
    elif out is not ref:
        kinds = f"the reference is a {type(ref).__name__}, the candidate a {type(out).__name__}"
        mismatches.append(_at(path, kinds))
