#include "runner/init/ctest_steps.h"

#include <algorithm>

#include "re2/re2.h"
#include "runner/base/text.h"
#include "runner/init/starlark_writer.h"
#include "runner/spec/expand.h"

namespace proctor {

std::vector<std::string> FindCtestBuilds(const Project& project, const std::string& folder) {
  std::set<std::string> builds;
  for (const std::string& file : PathsBelow(project.files, folder)) {
    // A test that is discovered in its program is in a file that this one includes.
    if (BaseName(file) != "CTestTestfile.cmake" ||
        !RE2::PartialMatch(project.Text(file), R"((?mi)^\s*(add_test|include)\s*\()")) {
      continue;
    }
    // CTest starts from the topmost such file, which may be below the build's own top.
    std::string top = ParentOf(file);
    for (const std::string& above : FoldersUpFrom(top)) {
      if (IsWithin(above, folder) && project.files.contains(JoinPath(above, BaseName(file))))
        top = above;
    }
    builds.insert(top);
  }
  return {builds.begin(), builds.end()};
}

void AddCtestSteps(const Project& project, const std::vector<std::string>& builds,
                   Additions& additions) {
  const StarlarkFile old = project.ReadBuildFile("");
  if (builds.empty() || old.HasStringWith("ctest_test")) return;
  additions.AddLoad("", "load(\"@rules_proctor//rules:defs.bzl\", \"ctest_test\")\n");
  std::set<std::string> names = old.names;
  for (const std::string& build : builds) {
    std::string name = builds.size() == 1 ? "ctest" : "ctest_" + build;
    RE2::GlobalReplace(&name, R"([^\w.+-])", "_");
    while (!names.insert(name).second) name += "_";
    additions.AddToBuildFile(
        "", Cat("# Each CTest test is a case. Build them first, as you do now.\nctest_test(\n    "
                "name = ",
                StarlarkString(name), ",\n    timeout = \"eternal\",\n    build_dir = ",
                StarlarkString(build.empty() ? "." : EscapeDollars(build)),
                ",\n    workers = \"auto\",\n)\n"));
  }
}

}  // namespace proctor
