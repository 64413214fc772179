#include "reduce.h"

#include <gtest/gtest.h>

#include <vector>

TEST(ReduceTest, NothingSumsToZero) { EXPECT_EQ(PairwiseSum(nullptr, 0), 0.0F); }

class ReduceLengthTest : public testing::TestWithParam<int> {};

TEST_P(ReduceLengthTest, StaysAccurate) {
  const std::vector<float> values(GetParam(), 0.1F);
  EXPECT_NEAR(PairwiseSum(values.data(), values.size()), 0.1 * GetParam(), 1e-7 * GetParam());
}

INSTANTIATE_TEST_SUITE_P(Lengths, ReduceLengthTest, testing::Values(1, 33, 1 << 20));
