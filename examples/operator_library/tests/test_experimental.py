import math
import unittest

import ops


class FastExpTest(unittest.TestCase):
    def test_near_zero(self):
        self.assertAlmostEqual(ops.fast_exp(0.1), math.exp(0.1), places=3)

    def test_far_from_zero(self):
        """Fails: the operator is not accurate yet, which is why its step is soft."""
        self.assertAlmostEqual(ops.fast_exp(5), math.exp(5), places=3)
