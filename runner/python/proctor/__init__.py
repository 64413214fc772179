"""The Python side of rules_proctor. Tests may use `proctor.testing`."""

import os

# Only in the process that the runner starts, before the rest of this package is compiled.
if "PROCTOR_CHANNEL" in os.environ:
    from proctor import _bytecode_cache

    _bytecode_cache.install()
