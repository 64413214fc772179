#include "runner/init/init.h"

#include "absl/strings/str_join.h"
#include "runner/base/shell_words.h"
#include "runner/base/status.h"
#include "runner/init/build_files.h"
#include "runner/init/ctest_steps.h"
#include "runner/init/workspace_files.h"

namespace proctor {
namespace {

void NameWhatIsLeftOut(const Project& project, const std::string& folder, const TestFiles& found,
                       std::ostream& out) {
  for (const std::string& file : found.empty) out << file << " has no case\n";
  for (const std::string& path : PathsBelow(project.unnameable, folder)) {
    out << "Left out " << QuoteWord(path)
        << ": Bazel takes no colon, backslash or control character in a name\n";
  }
}

}  // namespace

absl::Status InitProject(const InitOptions& options, std::ostream& out) {
  std::error_code error;
  const fs::path given = fs::canonical(options.folder, error);
  if (!fs::is_directory(given, error)) {
    return Error(options.folder, " is no folder; name the folder of your tests");
  }
  const fs::path cwd = fs::current_path(error);
  ASSIGN_OR_RETURN(const Project project, ReadProject(FindProjectRoot(given, cwd)));
  const std::string folder = PathFrom(project.root.native(), given.native());
  ASSIGN_OR_RETURN(const PytestSettings settings, ReadPytestSettings(project, folder));
  const TestFiles found = FindTestFiles(project, folder, settings);
  const std::vector<std::string> builds = FindCtestBuilds(project, folder);
  if (found.tests.empty() && builds.empty()) {
    NameWhatIsLeftOut(project, folder, found, out);
    return Error("there is no test file named like ", absl::StrJoin(settings.python_files, " or "),
                 " and no CMake build with tests in ", given.string(),
                 "; name the folder of your tests, outside hidden and ignored folders");
  }

  Additions additions(project);
  RETURN_IF_ERROR(AddRepository(project, options.release, additions));
  ASSIGN_OR_RETURN(const std::string platform, AddPlatform(project, options.platform, additions));
  const auto not_written = AddSteps(project, folder, settings, found, additions);
  AddCtestSteps(project, builds, additions);
  out << "Found " << Count(found.tests.size(), "test file")
      << (builds.empty() ? "" : " and " + Count(builds.size(), "CTest build"))
      << ". The workspace is " << project.root.string() << '\n';
  NameWhatIsLeftOut(project, folder, found, out);
  if (options.dry_run) {
    additions.Print(out);
  } else {
    RETURN_IF_ERROR(additions.Write(out));
  }
  for (const auto& [path, text] : not_written) out << "\nAdd this to " << path << ":\n\n" << text;
  if (!not_written.empty()) {
    return Error(not_written.begin()->first,
                 " is yours and holds tests, so it was given no step; add the lines above to it");
  }
  if (additions.empty()) {
    out << "Nothing to add. `proctor audit` lists any test file that no step runs.\n";
  } else if (!options.dry_run) {
    out << "Next: "
        << (project.root == cwd ? "" : Cat("cd ", QuoteWord(project.root.native()), " && "))
        << "proctor test " << (platform.empty() ? "" : Cat("--platform ", QuoteWord(platform), " "))
        << "//...\n";
  }
  return absl::OkStatus();
}

}  // namespace proctor
