"""For use inside tests. Importable in every Python step, with nothing to install."""

from proctor.testing._close import assert_close
from proctor.testing._expect_error import expect_error
from proctor.testing._requires_arch import requires_arch

__all__ = ["assert_close", "expect_error", "requires_arch"]
