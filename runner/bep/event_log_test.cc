#include "runner/bep/event_log.h"

#include "gtest/gtest.h"
#include "runner/base/text.h"

namespace proctor {
namespace {

std::string ResultEvent(int step, std::string_view status) {
  return Cat(R"({"id":{"testResult":{"label":"//:t)", step, R"("}},"testResult":{"status":")",
             status, "\"}}\n");
}

EventLog ReadText(const std::string& text) {
  const TempFolder folder = *TempFolder::Create();
  EXPECT_TRUE(WriteFile(folder.path() / "e.json", text).ok());
  return ReadEventLog(folder.path() / "e.json");
}

TEST(EventLog, TakesTheEventsOfALongLogInOrder) {
  constexpr int kSteps = 100;
  std::string text;
  for (int round = 0; round < 20; ++round) {
    for (int step = 0; step < kSteps; ++step) {
      text += ResultEvent(step, round == 19 ? "FAILED" : "PASSED");
    }
    if (round == 7 || round == 8) text += "{\"id\":\n";
  }
  const EventLog log = ReadText(text);
  ASSERT_EQ(log.steps.size(), size_t{kSteps});
  for (const LoggedStep& step : log.steps) EXPECT_EQ(step.status, StepStatus::kFailed);
  ASSERT_EQ(log.problems.size(), 1U);
  EXPECT_TRUE(Contains(log.problems[0].message, "e.json:801: the line is cut off"));
}

TEST(EventLog, AStepThatFailedToBuildHidesNoBrokenPackage) {
  const std::string unbuilt =
      R"({"id":{"targetCompleted":{"label":"//:a"}},"completed":{}})"
      "\n"
      R"({"id":{"buildFinished":{}},"finished":{"exitCode":{"name":"BUILD_FAILURE"}}})"
      "\n";
  EXPECT_TRUE(ReadText(unbuilt).problems.empty());
  const EventLog log = ReadText(
      R"({"id":{"progress":{}},"progress":{"stderr":"ERROR: package contains errors: bad\n)"
      R"(WARNING: Target pattern parsing failed.\n"}})"
      "\n" +
      unbuilt);
  ASSERT_EQ(log.problems.size(), 1U);
  EXPECT_TRUE(Contains(log.problems[0].message, "package contains errors: bad"));
}

TEST(EventLog, APathIsDecodedAndARemoteFileHasNone) {
  EXPECT_EQ(PathOfUri("file:///a%20b/100%/%C3%A9"), "/a b/100%/\u00E9");
  EXPECT_EQ(PathOfUri("bytestream://cache/blobs/1/2"), "");
}

}  // namespace
}  // namespace proctor
