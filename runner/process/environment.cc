#include "runner/process/environment.h"

#include <unistd.h>

#include "runner/base/file.h"
#include "runner/base/text.h"

namespace proctor {
namespace {

void AddAssignment(Environment& environment, std::string_view assignment) {
  const size_t equals = assignment.find('=');
  if (equals == assignment.npos) return;
  environment.emplace(assignment.substr(0, equals), assignment.substr(equals + 1));
}

}  // namespace

Environment CurrentEnvironment() {
  Environment environment;
  for (char** entry = environ; *entry != nullptr; ++entry) AddAssignment(environment, *entry);
  return environment;
}

Environment ParseEnvironment(std::string_view block) {
  Environment environment;
  for (const std::string_view entry : Split(block, '\0')) AddAssignment(environment, entry);
  return environment;
}

std::string ValueOf(const Environment& environment, std::string_view name) {
  const auto found = environment.find(name);
  return found == environment.end() ? "" : found->second;
}

void PrependToList(Environment& environment, const std::string& name, const std::string& entry) {
  std::string& list = environment[name];
  list = list.empty() ? entry : Cat(entry, ":", list);
}

std::optional<std::string> FindProgram(const std::string& program, const Environment& environment,
                                       const std::string& cwd) {
  std::string folders = environment.contains("PATH") ? environment.at("PATH") : "/usr/bin:/bin";
  if (Contains(program, "/")) folders.clear();
  for (const std::string_view folder : Split(folders, ':')) {
    const fs::path path = fs::path(cwd) / folder / program;
    std::error_code ignored;
    if (access(path.c_str(), X_OK) == 0 && fs::is_regular_file(path, ignored)) {
      return fs::absolute(path).string();
    }
  }
  return std::nullopt;
}

}  // namespace proctor
