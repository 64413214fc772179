from __future__ import annotations

import re
from contextlib import contextmanager
from typing import Iterator

from proctor._worker import describe_exception


@contextmanager
def expect_error(text: str, when: bool = True) -> Iterator[None]:
    """Requires exactly the error `Type: message` (`re:` for a pattern) from a block or function.

    Where `when` is false, no error may come.
    """
    if not when:
        yield
        return
    try:
        yield
    except Exception as error:
        raised = describe_exception(error)
        pattern = text[3:] if text.startswith("re:") else re.escape(text)
        if not re.fullmatch(pattern, raised, re.DOTALL):
            raise AssertionError(f"expected the error {text!r}, but got {raised!r}") from error
    else:
        raise AssertionError(f"expected the error {text!r}, but none came")
