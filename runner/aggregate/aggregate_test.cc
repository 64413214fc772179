#include "runner/aggregate/aggregate.h"

#include "gtest/gtest.h"
#include "runner/base/text.h"
#include "runner/junit/reader.h"
#include "runner/junit/totals.h"

namespace proctor {
namespace {

class AggregateTest : public testing::Test {
 protected:
  ExitCode Merge(AggregateOptions options) {
    options.out = folder_.path() / "out";
    testing::internal::CaptureStdout();
    const absl::StatusOr<ExitCode> code = Aggregate(options);
    printed_ = testing::internal::GetCapturedStdout();
    return code.value_or(ExitCode::kCouldNotRun);
  }

  std::string Outcomes() const {
    std::string names;
    for (const Suite& suite : ReadJunitFile(folder_.path() / "out/junit.xml")) {
      for (const Case& result : suite.cases) Append(names, NameOf(result.outcome), " ");
    }
    return names;
  }

  // A log in which //:a ends with `status` and writes no report, and //:b never ends.
  fs::path LogOfAStop(std::string_view status) const {
    const fs::path path = folder_.path() / "events.json";
    const std::string events =
        Cat(R"({"id":{"testResult":{"label":"//:a"}},"testResult":{"status":")", status, "\"}}\n",
            R"({"id":{"testResult":{"label":"//:b"}},"aborted":{}})", "\n",
            R"({"id":{"buildFinished":{}},"finished":{"exitCode":{"name":"INTERRUPTED"}}})");
    EXPECT_TRUE(WriteFile(path, events).ok());
    return path;
  }

  TempFolder folder_ = *TempFolder::Create();
  std::string printed_;
};

TEST_F(AggregateTest, FailFastCancelsOnlyAfterAFailure) {
  EXPECT_EQ(Merge({.event_logs = {LogOfAStop("TIMEOUT")}, .fail_fast = true}), ExitCode::kFailed);
  EXPECT_EQ(Outcomes(), "error cancelled ");
  Merge({.event_logs = {LogOfAStop("TIMEOUT")}});
  EXPECT_EQ(Outcomes(), "error not-run ");
  EXPECT_EQ(Merge({.event_logs = {LogOfAStop("INCOMPLETE")}, .fail_fast = true}),
            ExitCode::kFailed);
  EXPECT_EQ(Outcomes(), "not-run not-run ");
}

TEST_F(AggregateTest, APassWithNoReportIsAnError) {
  Merge({.event_logs = {LogOfAStop("PASSED")}, .platform = "metax"});
  EXPECT_TRUE(Contains(printed_, "The step left no report"));
  EXPECT_TRUE(Contains(printed_, "repeat: PLATFORM=metax bazel test //:a"));
}

TEST_F(AggregateTest, ARunThatSelectionEmptiedIsGreen) {
  EXPECT_EQ(Merge({.left_out = {"//qa:a"}}), ExitCode::kOk);
  EXPECT_EQ(Outcomes(), "");
  EXPECT_TRUE(Contains(printed_, "- //qa:a"));
}

TEST_F(AggregateTest, EchoesOnlyWholeFilesAndSteps) {
  const auto skipped = [](const char* id) {
    return Case{
        .id = id, .outcome = Outcome::kPlatformSkip, .detail = {"", "Platform MetaX: a: b"}};
  };
  Merge({.extra_suites = {{.step = {.framework = "pytest"},
                           .cases = {skipped("t.py"), skipped("u.py::x")}},
                          {.step = {.label = "//:g", .framework = "gtest"},
                           .cases = {skipped("Gemm.Fp8"), skipped("//:g")}}},
         .echo_platform_skips = true});
  EXPECT_TRUE(printed_.starts_with(
      "[SKIP] Platform MetaX: Ignoring t.py\n[SKIP] Platform MetaX: Ignoring //:g\n\n"));
}

}  // namespace
}  // namespace proctor
