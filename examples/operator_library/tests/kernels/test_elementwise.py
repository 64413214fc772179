import unittest

import ops


class ElementwiseTest(unittest.TestCase):
    def test_add(self):
        self.assertEqual(ops.add([1, 2], [3, 4]), [4, 6])

    def test_sum_over_two_devices(self):
        self.assertEqual(ops.all_reduce([[1], [2]]), [[3], [3]])
