"""The Python side of rules_proctor. Tests may use `proctor.testing`."""
