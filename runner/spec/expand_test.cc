#include "runner/spec/expand.h"

#include <gtest/gtest.h>

namespace proctor {
namespace {

absl::StatusOr<std::string> Expanded(const std::string& text) {
  return Expand(text, {{{"A", "a b"}, {"EMPTY", ""}, {"RAW", "${A}"}}, {{":x", "/w/x y"}}});
}

TEST(ExpandTest, ReplacesReferences) {
  EXPECT_EQ(*Expanded("${A}/${NO:-${EMPTY:-${A}}/c}"), "a b/a b/c");
  EXPECT_EQ(*Expanded("${A:-${NO}}"), "a b");
  EXPECT_EQ(*Expanded("--f=$(rootpath :x)"), "--f=/w/x y");
}

TEST(ExpandTest, LeavesOtherDollarsAndValuesAlone) {
  EXPECT_EQ(*Expanded("$$(rootpath :x) $${A} $A } ^x$"), "$(rootpath :x) ${A} $A } ^x$");
  EXPECT_EQ(*Expanded("${RAW}"), "${A}");
}

TEST(ExpandTest, NamesAnUnsetVariable) {
  EXPECT_EQ(Expanded("${NO:-${OTHER}}").status(), absl::NotFoundError("OTHER"));
}

TEST(ExpandTest, RefusesWhatOnlyAShellKnowsAndEndlessNesting) {
  std::string deep;
  for (int i = 0; i < 100000; ++i) deep += "${NO:-";
  for (const std::string text :
       {"${A%.py}", "${", "${}", "${NO:-x", "$(rootpath :y)", deep.c_str()}) {
    EXPECT_TRUE(absl::IsInvalidArgument(Expanded(text).status())) << text.substr(0, 20);
  }
}

}  // namespace
}  // namespace proctor
