#include "runner/process/capture.h"

#include <gtest/gtest.h>

#include <csignal>

namespace proctor {
namespace {

TEST(CaptureTest, SeesAFailureThoughTheCallerIgnoredChildSignals) {
  std::signal(SIGCHLD, SIG_IGN);
  const Captured captured = RunAndCapture({{"sh", "-c", "echo out; echo err >&2; exit 3"}}).value();
  EXPECT_EQ(captured.status.code(), 3);
  EXPECT_EQ(captured.out, "out\n");
  EXPECT_EQ(captured.err, "err\n");
}

}  // namespace
}  // namespace proctor
