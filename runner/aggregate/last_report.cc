#include "runner/aggregate/last_report.h"

#include <algorithm>

#include "runner/aggregate/file_kinds.h"
#include "runner/aggregate/saved_calls.h"
#include "runner/base/status.h"
#include "runner/junit/reader.h"
#include "runner/process/environment.h"

namespace proctor {
namespace {

std::vector<fs::path> OurJunitFilesIn(const fs::path& out) {
  if (IsOurJunitFile(out / "junit.xml")) return {out / "junit.xml"};
  std::vector<fs::path> files;
  std::error_code error;
  for (fs::directory_iterator walk(out, error), end; !error && walk != end; walk.increment(error)) {
    if (walk->path().extension() == ".xml" && IsOurJunitFile(walk->path())) files.push_back(*walk);
  }
  std::ranges::sort(files);
  return files;
}

}  // namespace

fs::path UsualReportFolder() {
  const std::string named = ValueOf(CurrentEnvironment(), "XML_LOG_DIR");
  return named.empty() ? "proctor-out" : named;
}

absl::StatusOr<std::vector<Suite>> ReadLastReport(const fs::path& out) {
  std::vector<fs::path> files = OurJunitFilesIn(out);
  const bool has_junit = !files.empty();
  if (!has_junit) files = SavedCalls(out / "logs").Files();
  if (files.empty()) {
    return Error("there is no JUnit report of ours in ", out.string(),
                 "; run the tests first, or name the folder of their reports with --out");
  }
  std::vector<Suite> suites;
  for (const fs::path& file : files) {
    for (Suite& suite : has_junit ? ReadJunitFile(file) : ReadSavedCall(file)) {
      if (suite.name == file.native() && !suite.cases.empty() &&
          suite.cases.front().detail.type == kBadReportType) {
        return Error(suite.cases.front().detail.message, "; run all the tests again");
      }
      if (suite.name != kRerunSuiteName) suites.push_back(std::move(suite));
    }
  }
  return suites;
}

}  // namespace proctor
