#include "runner/importer/import_script.h"

#include <algorithm>

#include "re2/re2.h"
#include "runner/base/shell_words.h"
#include "runner/base/status.h"
#include "runner/importer/build_text.h"
#include "runner/importer/platform_text.h"
#include "runner/init/workspace_files.h"
#include "runner/platform/load.h"
#include "runner/select/workspace.h"

namespace proctor {
namespace {

constexpr size_t kLongestQuote = 120;

constexpr char kHeading[] = "# Imported from ";
constexpr char kSkipStep[] = "skip_step() { export PROCTOR_SKIP=$1; exit 0; }\n";
constexpr char kFailStep[] = "fail_step() { echo \"$1\" >&2; exit 1; }\n";

// Most scripts are run from the root. Some are run from their own folder.
std::string StartFolder(Script& script) {
  const auto missing_paths = [&](const std::string& folder) {
    script.start_folder = folder;
    const Scenario plain;
    return Shell(script, plain).Run().missing_paths;
  };
  const std::string own = ParentOf(script.path);
  const int from_root = missing_paths("");
  return from_root > 0 && missing_paths(own) < from_root ? own : "";
}

// The script's folder, unless a BUILD file cannot work there or would hide files from one above.
std::string HomeOfSteps(Project& project, std::string folder) {
  // Scripts are often in a hidden folder, which the project was read without.
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(project.root / folder, error)) {
    if (!entry.is_regular_file(error)) continue;
    project.files.insert(JoinPath(folder, entry.path().filename().native()));
    if (IsBuildFile(entry.path().filename().native())) project.packages.insert(folder);
  }
  while (!RE2::FullMatch(folder, R"([\w./+-]*)")) folder = ParentOf(folder);
  const std::optional<std::string> owner = NearestOf(project.packages, folder);
  if (!owner || *owner == folder) return folder;
  const StarlarkFile build = project.ReadBuildFile(*owner);
  const std::string inner = PathFrom(*owner, folder) + "/";
  const auto is_inside = [&](const std::string& text) {
    return text.starts_with(inner) || text.starts_with(":" + inner);
  };
  const bool is_imported = Contains(project.Text(project.BuildFile(*owner)), kHeading);
  return build.GlobsReachInto(PathFrom(*owner, folder)) ||
                 (!is_imported && std::ranges::any_of(build.strings, is_inside))
             ? *owner
             : folder;
}

// Moves the steps' shell into one file, of which each step runs a part. Empty if they have none.
std::string TakeShell(std::vector<ImportedStep>& steps, const std::string& script,
                      const std::string& file) {
  std::map<std::string, std::string> parts;
  std::string cases;
  for (ImportedStep& step : steps) {
    for (const auto& [attribute, shell] :
         {std::pair("source", step.sourced_shell), std::pair("setup", step.setup_shell)}) {
      if (shell.empty()) continue;
      const bool is_setup = std::string_view(attribute) == "setup";
      const auto [part, is_new] =
          parts.try_emplace(shell, Cat(step.name, is_setup ? "_setup" : ""));
      // Not indented, since that would change a here-document.
      if (is_new) Append(cases, "\n", part->second, ")\n", shell, ";;\n");
      step.attributes[attribute].push_back(
          Cat(is_setup ? "bash " : "", "$(rootpath ", file, ") ", part->second));
      step.attributes["data"] = {file};
    }
  }
  if (cases.empty()) return "";
  return Cat("# The lines of ", script,
             " that need a shell. A step's `source` or `setup` names its part.\n",
             Contains(cases, "skip_step") ? kSkipStep : "",
             Contains(cases, "fail_step") ? kFailStep : "", "\ncase $1 in\n", cases,
             "\n*) echo \"no part is named $1\" >&2 && exit 1 ;;\nesac\ntrue\n");
}

std::string Listing(const Remarks& remarks, const std::string& script_text,
                    const std::string& margin) {
  const std::vector<std::string_view> lines = Split(script_text, '\n');
  std::vector<std::pair<Place, Remark>> ordered(remarks.begin(), remarks.end());
  std::ranges::stable_sort(ordered, {}, [](const auto& one) {
    return one.first.caller > 0 ? one.first.caller : one.first.line;
  });
  std::string listing;
  for (const auto& [place, remark] : ordered) {
    std::string text = remark.text.empty() && place.line > 0 && place.line <= std::ssize(lines)
                           ? Cat(lines[place.line - 1])
                           : remark.text;
    RE2::GlobalReplace(&text, R"((\s|\\\n)+)", " ");
    RE2::Replace(&text, Cat("^(.{", kLongestQuote, "}).+"), R"(\1...)");
    Append(listing, margin, place.file, ":", place.line, ": ",
           place.caller > 0 ? Cat("(from line ", place.caller, ") ") : "", remark.reason, "\n",
           margin, "    ", Trim(text), "\n");
  }
  return listing;
}

absl::Status AddPlatforms(const Project& project, const ImportPlan& plan, const std::string& script,
                          const std::string& package, Additions& additions) {
  if (plan.platforms.empty()) return AddPlatform(project, "", additions).status();
  const std::string folder = AddPlatformsFolder(project, additions);
  for (const auto& [name, own] : plan.platforms) {
    std::string path = JoinPath(folder, name + ".yml");
    if (!project.files.contains(path)) path = JoinPath(folder, name + ".yaml");
    std::string old = PlatformTitleLine(name);
    if (project.files.contains(path)) {
      ASSIGN_OR_RETURN(old, ReadFile(project.root / path));
    }
    const absl::StatusOr<std::string> text = WithPlatformPlan(old, own, script, package);
    if (!text.ok()) return Error(path, ": ", text.status().message());
    if (*text != old || !project.files.contains(path)) additions.Extend(path, *text);
  }
  return absl::OkStatus();
}

absl::Status AddImport(const Project& project, Script& script, ImportPlan& plan,
                       const std::string& folder, const std::string& heading,
                       const fs::path& release, Additions& additions) {
  RETURN_IF_ERROR(AddRepository(project, release, additions));
  std::string stem = fs::path(script.path).stem();
  RE2::GlobalReplace(&stem, R"([^\w.+-])", "_");
  std::string file = stem + "_steps.sh";
  const std::string shell = TakeShell(plan.steps, BaseName(script.path), file);
  if (!shell.empty() && project.Text(JoinPath(folder, file)) != shell) {
    if (project.files.contains(JoinPath(folder, file)))
      return Error(JoinPath(folder, file), " is in the way; remove or rename it");
    additions.Add(JoinPath(folder, file), shell);
  }
  const std::string steps =
      StepsForBuildFile(plan.steps, script.symbols, project.Text(project.BuildFile(folder)));
  additions.AddToBuildFile(folder, heading + steps);
  return AddPlatforms(project, plan, script.path, folder, additions);
}

}  // namespace

absl::StatusOr<ExitCode> ImportScript(const ImportOptions& options, std::ostream& out) {
  ASSIGN_OR_RETURN(const std::string text, ReadScript(options.script));
  std::error_code error;
  const fs::path given = fs::absolute(options.script, error);
  const fs::path path = fs::canonical(given.parent_path(), error) / given.filename();
  const fs::path cwd = fs::current_path(error);
  if (text.starts_with("#!") && !RE2::PartialMatch(text, R"(^#!.*\b(ba|da|k|z)?sh\b)")) {
    return Error(options.script,
                 " is no shell script, by its first line; give it a `command_test`");
  }
  ASSIGN_OR_RETURN(Project project, ReadProject(FindProjectRoot(path.parent_path(), cwd)));
  ASSIGN_OR_RETURN(ShellParser parser, ShellParser::Find(options.release));
  Script script{.parser = std::move(parser),
                .root = project.root,
                .path = PathFrom(project.root.native(), path.native()),
                .arguments = options.arguments};
  const absl::StatusOr<const SyntaxNode*> tree = script.parser.Parse(text);
  if (!tree.ok()) {
    return Error(options.script, ":", tree.status().message(),
                 Contains(text, "\u00a0") ? "; the file has no-break spaces, so replace them"
                 : Contains(text, "\x1b") ? "; the file has colour codes, so remove them"
                                          : "");
  }
  script.tree = *tree;
  script.start_folder = StartFolder(script);
  script.reached.clear();

  const std::string folder = HomeOfSteps(project, ParentOf(script.path));
  std::set<std::string> taken = project.ReadBuildFile(folder).names;
  taken.insert({"all", "platforms", BaseName(script.path)});
  ImportPlan plan = PlanImport(script, ShippedPlatformNames(), taken);
  const std::string problems = Listing(plan.problems, text, "");
  if (plan.steps.empty() && problems.empty())
    return Error(options.script,
                 " runs no test that can be seen; name the script that starts the tests");

  const std::string heading =
      Cat(kHeading, PathFrom(folder, script.path),
          options.arguments.empty() ? "" : " " + QuoteWords(options.arguments), "\n");
  Additions additions(project);
  if (Contains(project.Text(project.BuildFile(folder)), heading)) {
    out << project.BuildFile(folder) << " has the steps of " << script.path
        << " already. To import it again, remove them with their first line.\n";
  } else if (!plan.steps.empty()) {
    const std::string left = problems.empty() ? ""
                                              : Cat("# TODO: These lines were not translated.\n",
                                                    Listing(plan.problems, text, "# "));
    RETURN_IF_ERROR(AddImport(project, script, plan, folder, Cat(heading, left, "\n"),
                              options.release, additions));
    out << "Found " << Count(plan.steps.size(), "step") << " in " << script.path
        << ". The workspace is " << project.root.string() << '\n';
  }
  if (options.dry_run) {
    additions.Print(out);
  } else {
    RETURN_IF_ERROR(additions.Write(out));
  }
  if (!plan.notes.empty()) out << "\nGood to know:\n" << Listing(plan.notes, text, "");
  if (!problems.empty()) {
    out << "\nNot translated:\n" << problems;
    return ExitCode::kFailed;
  }
  if (!options.dry_run && !additions.empty()) {
    out << "Steps run side by side; give those that use a GPU `devices = 1`.\nNext: "
        << (project.root == cwd ? "" : Cat("cd ", QuoteWord(project.root.native()), " && "))
        << "proctor test //" << folder << ":all\n";
  }
  return ExitCode::kOk;
}

}  // namespace proctor
