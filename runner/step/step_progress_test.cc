#include "runner/step/step_progress.h"

#include <gtest/gtest.h>

#include "absl/time/clock.h"

namespace proctor {
namespace {

// A step under plain `bazel test` can outlive the `proctor test` whose private folder it found.
TEST(ProgressDisplayTest, LeavesARemovedFolderRemoved) {
  const auto parent = TempFolder::Create();
  const fs::path folder = parent->path() / "private";
  ASSERT_TRUE(CreateFolder(folder).ok());
  const auto supervisor = Supervisor::Create("", absl::InfiniteFuture());
  ProgressDisplay display(**supervisor, false, folder / "progress", absl::Now());

  display.Show({.done = 1, .total = 3}, absl::Now());
  EXPECT_EQ(StepProgress::Parse(*ReadFile(folder / "progress")).Counts(), "1 of 3 done");

  fs::remove_all(folder);
  display.Show({.done = 2, .total = 3}, absl::Now());
  EXPECT_FALSE(fs::exists(folder));
}

}  // namespace
}  // namespace proctor
