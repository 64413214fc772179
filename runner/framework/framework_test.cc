#include <gtest/gtest.h>

#include "runner/framework/gtest_output.h"
#include "runner/framework/python_names.h"

namespace proctor {
namespace {

TEST(PythonNamesTest, AreThoseOfPytestsOwnWriter) {
  const CaseName name = NamePythonCase("tests/a/test_x.py::Outer::Inner::test_y[a::b/c.py]");
  EXPECT_EQ(name.classname, "tests.a.test_x.Outer.Inner");
  EXPECT_EQ(name.name, "test_y[a::b/c.py]");
  EXPECT_EQ(NamePythonCase("tests/test_x.py").name, "tests.test_x");
  EXPECT_EQ(NamePythonCase("numpy/test_x.py::T::t", "::T::t").classname, ".T");
}

TEST(GtestOutputTest, ListsEachCaseOnceAmidOtherOutput) {
  const std::string list =
      "Running main() from gtest_main.cc\nP/Gemm/0.  # TypeParam = int\n  Fp8/1  # GetParam() = "
      "2\n";
  const std::vector<CaseName> cases = ParseGtestList(list + list);
  ASSERT_EQ(cases.size(), 1);
  EXPECT_EQ(cases[0].id, "P/Gemm/0.Fp8/1");
}

TEST(GtestOutputTest, FindsAVerdictAfterAnUnfinishedLine) {
  const auto marker = FindGtestMarker("x[1][  FAILED  ] A.B/0, where GetParam() = 1 (3 ms)\n");
  EXPECT_EQ(marker->kind, GtestMarker::Kind::kFailed);
  EXPECT_EQ(marker->before, "x[1]");
  EXPECT_EQ(marker->name(), "A.B/0");
}

TEST(GtestOutputTest, TakesTheFirstFailureAsTheMessage) {
  const Detail detail =
      DescribeGtestOutput(Outcome::kFailed, "hi\na.cc:1: Failure\none\na.cc:2: Failure\ntwo\n");
  EXPECT_EQ(detail.message, "one");
  EXPECT_EQ(detail.text, "a.cc:1: Failure\none\na.cc:2: Failure\ntwo\n");
}

}  // namespace
}  // namespace proctor
