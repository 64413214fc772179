#include "runner/aggregate/inputs.h"

#include <algorithm>
#include <fstream>

#include "absl/container/flat_hash_set.h"
#include "runner/base/status.h"

namespace proctor {
namespace {

// False for a pipe, which can be read only once.
bool HasNearItsStart(const fs::path& path, std::string_view words) {
  if (std::error_code ignored; !fs::is_regular_file(path, ignored)) return false;
  std::string start(80, ' ');
  std::ifstream(path).read(start.data(), static_cast<std::streamsize>(start.size()));
  return Contains(start, words);
}

bool HoldsNoResults(const fs::path& folder) {
  const std::string name = folder.filename();
  if (name == "test.outputs" || name == "test_attempts") return true;
  std::error_code ignored;
  // Uploads of CI artifacts drop hidden files.
  return name == "logs" && (fs::exists(folder.parent_path() / OutputFolder::kListName, ignored) ||
                            IsOurJunitFile(folder.parent_path() / "junit.xml"));
}

absl::StatusOr<std::vector<std::string>> XmlFilesUnder(const fs::path& folder) {
  std::vector<std::string> files;
  std::error_code error;
  for (fs::recursive_directory_iterator walk(folder, error), end; !error && walk != end;
       walk.increment(error)) {
    const std::string& path = walk->path().native();
    if (std::error_code ignored; walk->is_directory(ignored)) {
      if (HoldsNoResults(walk->path())) walk.disable_recursion_pending();
    } else if (path.size() > 4 && Lower(path.substr(path.size() - 4)) == ".xml") {
      files.push_back(path);
    }
  }
  if (error) return Error("cannot search ", folder.string(), ": ", error.message());
  std::ranges::sort(files);
  return files;
}

std::string RealPath(const fs::path& path) {
  std::error_code error;
  const fs::path real = fs::weakly_canonical(fs::absolute(path, error), error);
  return error ? path : real;
}

std::string WithFinalSlash(const std::string& path) {
  return path.ends_with('/') ? path : path + "/";
}

// Splits `NAME=PATH`, unless a file has that very name.
ReportFile PlatformAndPath(const fs::path& given) {
  const std::string& text = given.native();
  const size_t mark = text.find_first_of("=/");
  std::error_code ignored;
  if (mark == 0 || mark == text.npos || text[mark] != '=' || fs::exists(given, ignored))
    return {given};
  return {text.substr(mark + 1), text.substr(0, mark)};
}

}  // namespace

bool IsOurJunitFile(const fs::path& path) {
  return HasNearItsStart(path, "<testsuites name=\"proctor\"");
}

absl::StatusOr<Inputs> FindInputs(std::span<const fs::path> paths, const OutputFolder& out) {
  Inputs inputs;
  const std::string real_out = WithFinalSlash(RealPath(out.path()));
  absl::flat_hash_set<std::pair<std::string, std::string>> seen;
  const auto name_in_out = [&](const std::string& real) {
    return real.starts_with(real_out) ? real.substr(real_out.size()) : "";
  };
  const auto add = [&](const std::string& path, const std::string& real,
                       const std::string& platform) {
    if (seen.emplace(platform, real).second) {
      inputs.reports.push_back({path, platform, name_in_out(real)});
    }
  };
  for (const fs::path& given : paths) {
    const ReportFile input = PlatformAndPath(given);
    const fs::path& path = input.path;
    if (std::error_code ignored; !fs::is_directory(path, ignored)) {
      if (HasNearItsStart(path, R"({"id":{")")) {
        // Logs are merged by label, so one platform's pass would replace another's failure.
        if (!input.platform.empty()) {
          return Error(given.string(), ": an event log takes no NAME=; report each log with ",
                       "--platform NAME and its own --out, then merge those folders");
        }
        inputs.event_logs.push_back(path);
      } else {
        add(path, RealPath(path), input.platform);
      }
      continue;
    }
    ASSIGN_OR_RETURN(std::vector<std::string> files, XmlFilesUnder(path));
    if (files.empty()) inputs.empty_folders.push_back(path);
    const std::string real_folder = WithFinalSlash(RealPath(path));
    const size_t prefix = WithFinalSlash(path).size();
    const auto real = [&](const std::string& file) { return real_folder + file.substr(prefix); };
    const auto is_output = [&](const std::string& file) {
      return out.WroteEarlier(name_in_out(real(file)));
    };
    inputs.searched_out |= real_out.starts_with(real_folder);
    // A folder that only contains `out` must not pass on the strength of an earlier run.
    if (real_folder != real_out || !std::ranges::all_of(files, is_output)) {
      for (const std::string& file : files) {
        if (is_output(file)) inputs.ignored_outputs.push_back(name_in_out(real(file)));
      }
      if (std::erase_if(files, is_output) > 0 && files.empty())
        inputs.empty_folders.push_back(path);
    }
    for (const std::string& file : files) add(file, real(file), input.platform);
  }
  return inputs;
}

}  // namespace proctor
