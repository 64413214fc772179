import unittest

import ops


class LinearTest(unittest.TestCase):
    def test_columns_split_over_two_devices(self):
        self.assertEqual(ops.device_count(), 2)
        self.assertEqual(ops.parallel_linear([[1, 2, 3], [4, 5, 6]], [1, 0, 2]), [7, 16])
