#include "runner/init/workspace_files.h"

#include <algorithm>

#include "absl/strings/str_join.h"
#include "re2/re2.h"
#include "runner/base/status.h"
#include "runner/base/version.h"
#include "runner/init/starlark_writer.h"
#include "runner/platform/load.h"
#include "runner/select/workspace.h"

namespace proctor {
namespace {

constexpr char kPlatformsTarget[] = R"(filegroup(
    name = "platforms",
    srcs = glob(
        [
            "*.sh",
            "*.txt",
            "*.yaml",
            "*.yml",
        ],
        allow_empty = True,
    ),
    visibility = ["//visibility:public"],
)
)";

constexpr char kPlatformHints[] = R"(
# slots_per_device: 4
# skips:
#   - reason: FP8 is not ported
#     tests:
#       - tests/test_ops.py::test_gemm[*-fp8]
)";

// The package of the platform files, if the .bazelrc or a file that it imports names them.
std::optional<std::string> NamedPlatformsFolder(const Project& project) {
  static const LazyRE2 kLastFlag = {R"(.*//configs:platforms[= ](?:@*//)?([^:\s]*))"};
  const std::string flags = absl::StrJoin(ReadRcFiles(project.root, {".bazelrc"}).words, " ");
  std::string folder;
  if (!RE2::PartialMatch(flags, *kLastFlag, &folder)) return std::nullopt;
  return folder;
}

std::vector<std::string> PlatformsIn(const Project& project, const std::string& folder) {
  return ProjectPlatformNames({{project.root / folder}}).value_or(std::vector<std::string>());
}

// ci/ often holds other tools' YAML, or is a package already.
std::string ChoosePlatformsFolder(const Project& project, const Additions& additions) {
  const auto loads = [&](const std::string& name) {
    return LoadPlatform(name, {{project.root / "ci"}}).ok();
  };
  const bool is_free = !project.files.contains("ci") && additions.CanBecomeAPackage("ci");
  if (project.ReadBuildFile("ci").names.contains("platforms") ||
      (is_free && std::ranges::all_of(PlatformsIn(project, "ci"), loads))) {
    return "ci";
  }
  return project.files.contains("ci") ? "platforms" : "ci/platforms";
}

}  // namespace

absl::Status AddRepository(const Project& project, const fs::path& release, Additions& additions) {
  std::string ignored;
  for (const std::string& folder : project.foreign) Append(ignored, folder, "\n");
  if (!ignored.empty()) additions.Add(".bazelignore", ignored);

  const std::string workspace =
      project.files.contains("WORKSPACE.bazel") ? "WORKSPACE.bazel" : "WORKSPACE";
  for (const std::string& file : {std::string("MODULE.bazel"), workspace}) {
    for (const std::string& text : ScanStarlark(project.Text(file)).strings) {
      if (text.ends_with("rules_proctor") || Contains(text, "@rules_proctor//"))
        return absl::OkStatus();
    }
  }
  if (std::error_code error; !fs::exists(release / "rules/defs.bzl", error)) {
    return Error("the rules are not in ", release.string(),
                 "; run the bin/proctor of an unpacked release, or a link to it, and not a copy");
  }
  const std::string path = StarlarkString(IsWithin(release.native(), project.root.native())
                                              ? PathFrom(project.root.native(), release.native())
                                              : release.native());
  // Bazel 9 reads only the first, and Bazel 7 without Bzlmod only the second.
  const bool has_module = project.files.contains("MODULE.bazel");
  const bool has_workspace = project.files.contains(workspace);
  if (has_module || !has_workspace) {
    additions.Add("MODULE.bazel",
                  Cat("bazel_dep(name = \"rules_proctor\", version = \"", kVersion, "\")\n",
                      "local_path_override(\n    module_name = \"rules_proctor\",\n    path = ",
                      path, ",\n)\n"));
  }
  if (has_workspace || !has_module) {
    additions.Add(
        workspace,
        Cat("local_repository(\n    name = \"rules_proctor\",\n    path = ", path, ",\n)\n\n",
            "load(\"@rules_proctor//rules:repositories.bzl\", \"proctor_repositories\")",
            "\n\nproctor_repositories()\n"));
  }
  return absl::OkStatus();
}

std::string AddPlatformsFolder(const Project& project, Additions& additions) {
  const std::optional<std::string> named = NamedPlatformsFolder(project);
  const std::string folder = named ? *named : ChoosePlatformsFolder(project, additions);
  if (!named) {
    additions.Add(".bazelrc",
                  Cat("build --@rules_proctor//configs:platforms=//", folder, ":platforms\n"));
    if (!project.ReadBuildFile(folder).names.contains("platforms")) {
      additions.AddToBuildFile(folder, kPlatformsTarget);
    }
  }
  return folder;
}

std::string PlatformTitleLine(const std::string& name) {
  const absl::StatusOr<Platform> shipped = LoadPlatform(name, {});
  return Cat("title: ", shipped.ok() ? shipped->title : StarlarkString(name), "\n");
}

absl::StatusOr<std::string> AddPlatform(const Project& project, std::string name,
                                        Additions& additions) {
  name = Lower(Trim(name));
  if (!name.empty() &&
      (!RE2::FullMatch(name, "[a-z0-9][a-z0-9_.-]*") || name == "none" || name == "vendors")) {
    return Error("a platform cannot be named \"", name,
                 "\"; use letters, digits, _ and -, as in metax");
  }
  const std::optional<std::string> named = NamedPlatformsFolder(project);
  const std::string folder = AddPlatformsFolder(project, additions);
  const std::vector<std::string> present = PlatformsIn(project, folder);
  if (name.empty() && (named || !present.empty())) return present.empty() ? "" : present.front();
  if (name.empty()) name = "cpu";
  if (std::ranges::count(present, name) > 0) return name;
  if (named && !project.packages.contains(folder)) {
    return Error(".bazelrc names platform files that are in no package of this workspace; add ",
                 name, ".yaml to them yourself");
  }
  additions.Add(JoinPath(folder, name + ".yaml"), PlatformTitleLine(name) + kPlatformHints);
  return name;
}

}  // namespace proctor
