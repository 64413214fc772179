#include "runner/step/requirements.h"

#include <sys/statvfs.h>

#include <algorithm>
#include <fstream>

#include "absl/strings/str_join.h"
#include "re2/re2.h"
#include "runner/base/shell_words.h"
#include "runner/base/status.h"
#include "runner/framework/unpack_python.h"
#include "runner/spec/command_words.h"
#include "runner/step/prepare.h"

namespace proctor {
namespace {

constexpr uint64_t kRoomForPackages = uint64_t{256} << 20;

// A container's /dev/shm, which is all that a sandbox may have, is often small and `noexec`.
bool CanKeepPackages(const std::string& folder) {
  struct statvfs disk;
  return statvfs(folder.c_str(), &disk) == 0 && (disk.f_flag & ST_NOEXEC) == 0 &&
         uint64_t{disk.f_blocks} * disk.f_frsize >= kRoomForPackages;
}

// The Python that the command's own program is, or that its first line names; else empty.
std::string PythonOfProgram(const Invocation& invocation) {
  const size_t program = SplitAtProgram(invocation.command).program;
  if (program >= invocation.command.size()) return "";
  const std::string& name = invocation.command[program];
  if (RE2::FullMatch(name, R"((.*/)?python[\d.]*t?)")) return name;
  std::ifstream file(fs::path(invocation.cwd) /
                     FindProgram(name, invocation.environment, invocation.cwd).value_or(""));
  char line[256] = "";
  file.getline(line, sizeof line);
  std::string python;
  RE2::PartialMatch(line, R"(^#!\s*(?:\S*/env\s+)?(\S*python[\d.]*t?)(?:\s|$))", &python);
  return python;
}

absl::StatusOr<std::string> PythonToExtend(const Step& step, const Invocation& invocation) {
  std::string name = PythonOfProgram(invocation);
  if (name.empty() && !step.spec.interpreter.empty())
    name = step.settings.workspace / step.spec.interpreter;
  if (name.empty()) name = ValueOf(invocation.environment, "PROCTOR_PYTHON");
  if (name.empty()) name = "python3";
  if (const auto found = FindProgram(name, invocation.environment, invocation.cwd))
    return fs::path(invocation.cwd) / *found;
  return Error("`requirements` needs the Python interpreter \"", name,
               "\"; put it on PATH, or name another in $PROCTOR_PYTHON or `interpreter`");
}

// The entry as pip's words: a file of requirements gets its -r.
std::string ForPip(const std::string& entry, const StepVariables& variables) {
  if (entry.starts_with('-') || Contains(entry, "://") || Contains(entry, ";")) return entry;
  const bool is_a_list = RE2::FullMatch(entry, R"(.*\.(txt|in))");
  if (!is_a_list && !Contains(entry, "/") && !entry.ends_with(".lock")) return entry;
  const fs::path path = variables.Locate(entry);
  std::error_code ignored;
  const bool is_an_archive = RE2::FullMatch(entry, R"(.*\.(whl|zip|tgz|tar(\.\w+)?))");
  if (is_a_list || (fs::is_regular_file(path, ignored) && !is_an_archive))
    return "-r " + QuoteWord(path.native());
  return fs::exists(path, ignored) ? path.string() : entry;
}

// As after `pip install`, the sources on PYTHONPATH come first. Installed packages there do not.
void InsertBeforeOtherPackages(const std::string& packages, Environment& environment) {
  std::string& list = environment["PYTHONPATH"];
  std::vector<std::string> folders;
  if (!list.empty()) {
    for (const std::string_view folder : Split(list, ':')) folders.emplace_back(folder);
  }
  const auto holds_packages = [](const std::string& folder) {
    return !Glob(fs::path(folder) / "*.dist-info").empty();
  };
  folders.insert(std::ranges::find_if(folders, holds_packages), packages);
  list = absl::StrJoin(folders, ":");
}

// A shim of pyenv or asdf takes longer than all else here. Now that it has chosen its Python, the
// step need not pay for it again.
void GoPastShims(const fs::path& shims, const fs::path& chosen, Environment& environment) {
  std::string& list = environment["PATH"];
  const size_t at = Cat(":", list, ":").find(Cat(":", shims.native(), ":"));
  if (shims.filename() == "shims" && at != list.npos) list.insert(at, chosen.native() + ":");
}

}  // namespace

absl::StatusOr<fs::path> AddRequirements(const Step& step, const StepVariables& variables,
                                         Supervisor& supervisor, Invocation& invocation) {
  Environment& environment = invocation.environment;
  environment.erase(kResolvedRequirements);
  if (step.spec.requirements.empty()) return fs::path();
  ASSIGN_OR_RETURN(const std::vector<std::string> entries,
                   variables.ExpandWords(step.spec.requirements, variables.InStep("requirements")));
  ASSIGN_OR_RETURN(const std::string python, PythonToExtend(step, invocation));
  const fs::path scratch = invocation.scratch / "requirements";
  RETURN_IF_ERROR(UnpackPythonPackage(scratch));
  std::string cache = ValueOf(environment, "PROCTOR_CACHE");
  if (cache.empty()) cache = scratch;
  Launch launch{{python, scratch / "proctor/_requirements.py", scratch, fs::absolute(cache),
                 CanKeepPackages(cache) ? "keep" : ""},
                environment,
                step.settings.workspace};
  // The script takes its own folder off the path.
  launch.environment.erase("PYTHONSAFEPATH");
  const size_t own_words = launch.words.size();
  for (const std::string& entry : entries) {
    if (!Trim(entry).empty()) launch.words.push_back(ForPip(Cat(Trim(entry)), variables));
  }
  if (launch.words.size() == own_words) return fs::path();
  RETURN_IF_ERROR(RunPreparation("installing `requirements`", launch, supervisor));
  ASSIGN_OR_RETURN(const std::string found, ReadFile(scratch / "found"));
  const std::vector<std::string_view> lines = Split(found, '\n');
  if (lines.size() != 3) return Error("`requirements` cannot work in a path with a line break");
  const fs::path overlay = lines[0];
  environment[kResolvedRequirements] = lines[1];
  GoPastShims(fs::path(python).parent_path(), fs::path(lines[2]).parent_path(), environment);
  InsertBeforeOtherPackages(overlay / "packages", environment);
  PrependToList(environment, "PATH", overlay / "bin");
  std::error_code ignored;
  return fs::exists(overlay / "packages/.site", ignored) ? overlay / "packages/.site" : fs::path();
}

}  // namespace proctor
