"""For use inside tests. Importable in every Python step, with nothing to install."""

from proctor.testing._expect_error import expect_error

__all__ = ["expect_error"]
