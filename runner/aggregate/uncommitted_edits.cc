#include "runner/aggregate/uncommitted_edits.h"

#include <algorithm>
#include <map>

#include "absl/time/clock.h"
#include "re2/re2.h"
#include "runner/base/hash.h"
#include "runner/base/text.h"
#include "runner/history/history_file.h"
#include "runner/junit/report_search.h"
#include "runner/process/capture.h"

namespace proctor {
namespace {

constexpr size_t kLargestEditToRead = 4 << 20;

bool IsNamedAsSource(const fs::path& path) {
  static const LazyRE2 kSource = {
      R"(BUILD|WORKSPACE|CMakeLists\.txt|Makefile|.*\.)"
      "(py|pyx|c|cc|cpp|cxx|cu|cuh|cl|h|hh|hpp|hxx|hip|inc|sh|bazel|bazelrc|bzl|cmake|ya?ml|toml|"
      "ini|cfg)"};
  // Git lists a folder, and not its files, only if it is a repository of its own.
  const bool is_a_clone = !path.has_filename();
  // A virtual environment that nobody told Git to ignore has thousands, none of them the project's.
  return (is_a_clone || RE2::FullMatch(path.filename().string(), *kSource)) &&
         std::ranges::count(path, fs::path("site-packages")) == 0;
}

bool IsWrittenByEveryRun(const fs::path& root, const fs::path& relative) {
  return std::ranges::any_of(relative,
                             [](const fs::path& part) {
                               return part == "__pycache__" || part == ".pytest_cache";
                             }) ||
         IsAHistory(root / relative);
}

std::string StateOfEdited(const fs::path& path, const fs::path& reports) {
  std::error_code error;
  if (fs::is_symlink(path, error)) return fs::read_symlink(path, error);
  if (fs::exists(path / ".git", error)) {
    const absl::StatusOr<Captured> head =
        RunAndCapture({{"git", "-C", path, "rev-parse", "HEAD"}}, kLongestWaitForGit);
    return Cat(head.ok() ? head->out : "", DigestOfUncommittedEdits(path, reports));
  }
  if (!fs::is_regular_file(path, error)) return "gone";
  const absl::StatusOr<std::string> bytes = ReadFile(path, kLargestEditToRead);
  return bytes.ok() ? HexHash(*bytes)
                    : Cat(fs::file_size(path, error), "@",
                          fs::last_write_time(path, error).time_since_epoch().count());
}

}  // namespace

std::string DigestOfUncommittedEdits(const fs::path& root, const fs::path& reports, XmlFiles xml) {
  const absl::StatusOr<Captured> git =
      RunAndCapture({{"git", "--no-optional-locks", "-C", root, "status", "--porcelain", "-z",
                      "--no-renames", "--untracked-files=all", "--ignore-submodules=none"}},
                    kLongestWaitForGit);
  // What is not known equals nothing else.
  if (!git.ok() || !git->status.ok()) return HexHash(Cat(absl::ToUnixNanos(absl::Now())));
  const std::string in_reports = WithFinalSlash(RealPath(reports));
  const bool reports_are_apart = !WithFinalSlash(root).starts_with(in_reports);
  // By path, since `git add` changes the order of the list.
  std::map<fs::path, std::string> states;
  for (const std::string_view entry : Split(git->out, '\0')) {
    if (entry.size() < 4) continue;
    const fs::path path = root / entry.substr(3);
    const bool is_a_report = reports_are_apart && path.string().starts_with(in_reports);
    if (is_a_report || (entry.starts_with("??") && !IsNamedAsSource(entry.substr(3)))) continue;
    if (xml == XmlFiles::kIgnore && path.extension() == ".xml") continue;
    if (IsWrittenByEveryRun(root, entry.substr(3))) continue;
    states[entry.substr(3)] = StateOfEdited(path, reports);
  }
  std::string edits;
  for (const auto& [path, state] : states) Append(edits, path.string(), "\n", state, "\n");
  return edits.empty() ? "" : HexHash(edits);
}

}  // namespace proctor
