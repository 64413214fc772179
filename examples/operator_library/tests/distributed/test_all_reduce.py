import unittest

import ops


class AllReduceTest(unittest.TestCase):
    def test_each_of_four_devices_gets_the_sum(self):
        self.assertEqual(ops.all_reduce([[1], [2], [3], [4]]), [[10]] * 4)
