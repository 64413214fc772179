#include "runner/step/stopped_report.h"

#include <sys/stat.h>
#include <unistd.h>

#include "absl/strings/numbers.h"
#include "runner/base/hash.h"
#include "runner/base/text.h"
#include "runner/junit/report_search.h"
#include "runner/junit/writer.h"

namespace proctor {

fs::path FolderOfStoppedReports() { return Cat("/dev/shm/proctor-stopped-", geteuid()); }

bool CanUseStoppedReports() {
  struct stat facts;
  return lstat(FolderOfStoppedReports().c_str(), &facts) == 0 && S_ISDIR(facts.st_mode) &&
         facts.st_uid == geteuid() && (facts.st_mode & (S_IRWXG | S_IRWXO)) == 0;
}

fs::path PathOfStoppedReport(const fs::path& execution_root, std::string_view label, int shard,
                             int run) {
  const size_t step = StableHash(Cat(RealPath(execution_root), "\n", label));
  return FolderOfStoppedReports() / Cat(absl::Hex(step), ".", shard, ".", run, ".xml");
}

std::string PrefixOfProgress(const fs::path& workspace) {
  return FolderOfStoppedReports() / Cat(HexHash(RealPath(workspace)), ".progress.");
}

fs::path PathOfProgress(const fs::path& workspace, const Environment& environment) {
  if (workspace.empty() || !CanUseStoppedReports()) return {};
  std::string step;
  for (const char* name : {"TEST_TARGET", "TEST_SHARD_INDEX", "TEST_RUN_NUMBER"})
    Append(step, ValueOf(environment, name), "\n");
  return PrefixOfProgress(workspace) + HexHash(step);
}

void LeaveStoppedReport(const Environment& environment, const Suite& suite) {
  if (!CanUseStoppedReports()) return;
  const std::string spec = RealPath(ValueOf(environment, "PROCTOR_SPEC"));
  int run = 0;
  if (!absl::SimpleAtoi(ValueOf(environment, "TEST_RUN_NUMBER"), &run)) run = 1;
  const std::string root = spec.substr(0, spec.rfind("/bazel-out/"));
  const fs::path path = PathOfStoppedReport(root, ValueOf(environment, "TEST_TARGET"),
                                            suite.step.shard_index + 1, run);
  // Bazel writes the log outside the sandbox, where the report would have gone.
  const std::string own_report = ValueOf(environment, "XML_OUTPUT_FILE");
  if (const size_t start = own_report.rfind("/bazel-out/"); start != own_report.npos) {
    ReplaceFile(path.native() + ".log-path",
                fs::path(root + own_report.substr(start)).replace_filename("test.log").native())
        .IgnoreError();
  }
  ReplaceFile(path, WriteJunit({&suite, 1})).IgnoreError();
}

}  // namespace proctor
