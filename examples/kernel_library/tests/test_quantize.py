import unittest

import numpy as np
from kernels import quantize


class QuantizeTest(unittest.TestCase):
    def test_largest_value_takes_the_last_code(self):
        codes, scale = quantize(np.array([-254.0, 2.0]))
        self.assertEqual((codes.tolist(), scale), ([-127, 1], 2.0))

    def test_zeros_do_not_divide_by_zero(self):
        codes, scale = quantize(np.zeros(3))
        self.assertEqual((codes.tolist(), scale), ([0, 0, 0], 1.0))
