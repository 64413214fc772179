#include "runner/step/reach.h"

#include <gtest/gtest.h>

namespace proctor {
namespace {

TEST(ReachTest, EachFrameworkHasItsOwnOptionsThatTakeAValue) {
  EXPECT_FALSE(MayNameTests(Framework::kPytest, {"-c", "pytest.ini", "-p", "plugin"}));
  EXPECT_TRUE(MayNameTests(Framework::kUnittest, {"-c", "test_other"}));
  EXPECT_TRUE(MayNameTests(Framework::kUnittest, {"-p", "*_test.py"}));
  EXPECT_FALSE(MayNameTests(Framework::kUnittest, {"-k", "gemm", "--durations", "5", "-c"}));
}

}  // namespace
}  // namespace proctor
