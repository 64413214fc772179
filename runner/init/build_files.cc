#include "runner/init/build_files.h"

#include <fnmatch.h>

#include <algorithm>

#include "re2/re2.h"
#include "runner/base/text.h"
#include "runner/init/starlark_writer.h"
#include "runner/init/test_inputs.h"
#include "runner/select/glob_set.h"

namespace proctor {
namespace {

using PathSet = std::set<std::string>;

// Bazel's globs have only `*`.
std::string AsBazelGlob(std::string pattern) {
  static const LazyRE2 kWild = {R"((?:\[[^\]]*\]|[?*])+)"};
  RE2::GlobalReplace(&pattern, *kWild, "*");
  return pattern;
}

// Bazel 7 cannot start a test whose path has a space, or a letter outside ASCII.
bool CanHoldSteps(const std::string& package) { return RE2::FullMatch(package, R"([\w./+-]*)"); }

class StepPlanner {
 public:
  StepPlanner(const Project& project, const std::string& folder, const PytestSettings& settings,
              const TestFiles& found, Additions& additions)
      : project_(project),
        folder_(folder),
        settings_(settings),
        found_(found),
        additions_(additions),
        group_(Cat(folder.empty() ? "test" : folder, "_inputs")) {
    RE2::GlobalReplace(&group_, R"(\W)", "_");
  }

  std::map<std::string, std::string> Run() {
    std::map<std::string, std::vector<std::string>> homes;
    for (const auto& [test, kind] : found_.tests) homes[HomeOf(test)].push_back(test);
    std::erase_if(homes, [&](const auto& home) {
      return project_.ReadBuildFile(home.first).HasStringWith("@rules_proctor//");
    });
    std::vector<std::string> tests;
    for (const auto& [home, own] : homes) {
      if (!project_.packages.contains(home)) additions_.AddToBuildFile(home, LoadLine(own));
      tests.insert(tests.end(), own.begin(), own.end());
    }
    if (tests.empty()) return {};
    for (const std::string& test : tests) test_trees_.insert(TreeOf(test));
    test_trees_.erase("");
    tests.insert(tests.end(), found_.empty.begin(), found_.empty.end());
    const TestInputs inputs = FindTestInputs(project_, settings_, tests, test_trees_);
    AddFilegroups(inputs);
    std::map<std::string, std::string> not_written;
    for (const auto& [home, own] : homes) {
      const std::string steps = StepsText(home, own, inputs.import_roots);
      if (project_.packages.contains(home)) {
        not_written[project_.BuildFile(home)] = Cat(LoadLine(own), "\n", steps);
      } else {
        additions_.AddToBuildFile(home, steps);
      }
    }
    return not_written;
  }

 private:
  // The folder that is searched for tests like this one. The root is never taken whole, as it
  // holds Bazel's outputs.
  std::string TreeOf(const std::string& test) const {
    if (!folder_.empty()) return folder_;
    for (const std::string& path : settings_.testpaths) {
      if (!path.empty() && IsWithin(test, path)) return path == test ? ParentOf(test) : path;
    }
    return Contains(test, "/") ? test.substr(0, test.find('/')) : "";
  }

  // The package for a test's step.
  std::string HomeOf(const std::string& test) const {
    const std::string owner = additions_.PackageOf(ParentOf(test));
    const bool is_the_users = project_.packages.contains(owner);
    if (!is_the_users) {
      std::string home = IsWithin(folder_, owner) ? folder_ : owner;
      while (!CanHoldSteps(home)) home = ParentOf(home);
      return home;
    }
    std::vector<std::string> folders = FoldersUpFrom(ParentOf(test));
    std::ranges::reverse(folders);
    for (const std::string& inner : folders) {
      if (inner.size() > owner.size() && IsWithin(inner, folder_)) {
        return CanHoldSteps(inner) && additions_.CanBecomeAPackage(inner) ? inner : owner;
      }
    }
    return owner;
  }

  bool Has(const std::vector<std::string>& tests, TestKind kind) const {
    return std::ranges::any_of(
        tests, [&](const std::string& test) { return found_.tests.at(test) == kind; });
  }

  std::string LoadLine(const std::vector<std::string>& tests) const {
    const bool has_pytest = Has(tests, TestKind::kPytest);
    const bool has_one_step = has_pytest && !found_.slow_import.empty();
    return Cat("load(\"@rules_proctor//rules:defs.bzl\"", has_one_step ? ", \"pytest_test\"" : "",
               has_pytest && !(has_one_step && found_.empty.empty()) ? ", \"pytest_tests\"" : "",
               Has(tests, TestKind::kUnittest) ? ", \"unittest_tests\"" : "", ")\n");
  }

  // For the part of a tree that is in the package.
  static std::string GlobBelow(const std::string& package, const std::string& tree,
                               const std::string& pattern) {
    return JoinPath(IsWithin(tree, package) ? AsBazelGlob(PathFrom(package, tree)) : "", pattern);
  }

  // Folders and files in the tree that no glob should take.
  void ExcludeStrays(const std::string& package, const std::string& tree, PathSet& exclude) const {
    const std::string& top = IsWithin(tree, package) ? tree : package;
    for (const std::string& path : PathsBelow(project_.passed_over, top)) {
      const std::string name = BaseName(path);
      if (name == "__pycache__" || (name.starts_with('.') && name.ends_with("_cache"))) continue;
      if (additions_.PackageOf(ParentOf(path)) != package) continue;
      exclude.insert(AsBazelGlob(PathFrom(package, path)) + "/**");
    }
    for (const std::string& path : PathsBelow(project_.unnameable, top)) {
      if (additions_.PackageOf(ParentOf(path)) != package) continue;
      std::string glob = PathFrom(package, path);
      // A backslash and a colon may stand in a pattern, though in no label.
      exclude.insert(glob + "/**");
      exclude.insert(std::move(glob));
    }
  }

  void AddFilegroups(const TestInputs& inputs) {
    // The user's BUILD files are added to only where a new one cannot do.
    for (const std::string& tree : inputs.trees) {
      if (project_.packages.contains(additions_.PackageOf(tree)) && CanHoldSteps(tree) &&
          additions_.CanBecomeAPackage(tree) && !fs::is_symlink(project_.root / tree)) {
        additions_.AddToBuildFile(tree, "");
      }
    }
    const PathSet packages = additions_.Packages();
    std::map<std::string, PathSet> trees;
    std::map<std::string, PathSet> files;
    for (const std::string& tree : inputs.trees) {
      trees[additions_.PackageOf(tree)].insert(tree);
      for (const std::string& inner : PathsBelow(packages, tree)) trees[inner].insert(tree);
    }
    for (const std::string& file : inputs.files) {
      const std::string package = additions_.PackageOf(ParentOf(file));
      files[package].insert(PathFrom(package, file));
      trees.try_emplace(package);
    }
    for (const auto& [package, own] : trees) {
      input_packages_.insert(package);
      if (project_.ReadBuildFile(package).names.contains(group_)) continue;
      additions_.AddToBuildFile(package, FilegroupText(package, own, files[package]));
    }
  }

  std::string FilegroupText(const std::string& package, const PathSet& trees,
                            const PathSet& files) const {
    PathSet include;
    PathSet exclude = {"**/.*_cache/**", "**/__pycache__/**",
                       BaseName(project_.BuildFile(package))};
    for (const std::string& tree : trees) {
      include.insert(GlobBelow(package, tree, "**"));
      ExcludeStrays(package, tree, exclude);
    }
    // An edit to one test then runs only its own step again.
    for (const std::string& pattern : settings_.python_files) {
      if (ExcludesOnlyTests(pattern)) exclude.insert("**/" + pattern);
    }
    // Bazel refuses a file that is named twice.
    PathSet named;
    for (const std::string& file : files) {
      const bool is_in_a_tree = std::ranges::any_of(
          trees, [&](const std::string& tree) { return IsWithin(JoinPath(package, file), tree); });
      const auto leaves_it_out = [&](const std::string& pattern) {
        return ExcludesOnlyTests(pattern) &&
               fnmatch(pattern.c_str(), BaseName(file).c_str(), 0) == 0;
      };
      if (is_in_a_tree && std::ranges::none_of(settings_.python_files, leaves_it_out)) continue;
      named.insert(file.starts_with('@') ? ":" + file : file);
    }
    std::string srcs = include.empty() ? "" : StarlarkGlob(include, exclude, 4);
    if (!named.empty()) srcs = Cat(StarlarkList(named, 4), srcs.empty() ? "" : " + ", srcs);
    return Cat("# What the tests", folder_.empty() ? "" : " in ", folder_,
               " import and read.\nfilegroup(\n    name = ", StarlarkString(group_),
               ",\n    srcs = ", srcs, ",\n    visibility = [\"//:__subpackages__\"],\n)\n");
  }

  static bool ExcludesOnlyTests(const std::string& pattern) {
    return pattern == AsBazelGlob(pattern) && pattern.ends_with(".py") &&
           fnmatch(pattern.c_str(), "conftest.py", 0) != 0 &&
           fnmatch(pattern.c_str(), "__init__.py", 0) != 0;
  }

  // A glob, so that a test that is added later gets a step too.
  std::string TestsGlob(const std::string& home, const std::vector<std::string>& tests,
                        TestKind kind, PathSet& others, PathSet& empty) const {
    PathSet include;
    PathSet exclude;
    PathSet trees;
    for (const std::string& test : tests) {
      const bool is_globbed = found_.tests.at(test) == kind && IsNamedLikeATest(test, settings_);
      if (is_globbed) {
        trees.insert(TreeOf(test));
      } else {
        others.insert(PathFrom(home, test));
      }
    }
    for (const std::string& tree : trees) {
      for (const std::string& pattern : settings_.python_files) {
        include.insert(tree.empty() ? AsBazelGlob(pattern)
                                    : GlobBelow(home, tree, "**/" + AsBazelGlob(pattern)));
      }
      if (!tree.empty()) ExcludeStrays(home, tree, exclude);
    }
    GlobSet globs;
    for (const std::string& glob : include) globs.Add(glob);
    for (const std::string& file : PathsBelow(project_.files, home)) {
      const std::string inner = PathFrom(home, file);
      if (globs.Match(inner).empty() || additions_.PackageOf(ParentOf(file)) != home) continue;
      if (!found_.tests.contains(file) || others.contains(inner)) exclude.insert(inner);
      if (found_.empty.contains(file)) empty.insert(inner);
    }
    return include.empty() ? "" : StarlarkGlob(include, exclude, 4);
  }

  std::string StepsText(const std::string& home, const std::vector<std::string>& tests,
                        const PathSet& import_roots) const {
    PathSet data;
    for (const std::string& package : input_packages_) {
      data.insert(package == home ? ":" + group_ : Cat("//", package, ":", group_));
    }
    PathSet imports;
    for (const std::string& root : import_roots) {
      imports.insert(fs::path("/" + root).lexically_relative("/" + home));
    }
    const auto rule = [&](TestKind kind, const char* name, const std::string& srcs,
                          const char* more = "") {
      const bool is_one_step = kind == TestKind::kPytest && !found_.slow_import.empty() && !*more;
      if (is_one_step) more = "    timeout = \"eternal\",\n";
      return Cat(is_one_step ? Cat("# One step, whose workers import ", found_.slow_import,
                                   " once. `pytest_tests` would make one for each file.\n")
                             : "# One step for each file.\n",
                 kind == TestKind::kPytest ? "pytest" : "unittest",
                 is_one_step ? "_test" : "_tests", "(\n    name = \"", name,
                 "\",\n    srcs = ", srcs, ",\n", more,
                 data.empty() ? "" : Cat("    data = ", StarlarkList(data, 4), ",\n"),
                 imports.empty() ? "" : Cat("    imports = ", StarlarkList(imports, 4), ",\n"),
                 kind == TestKind::kPytest ? "" : "    pytest_when_needed = True,\n",
                 "    workers = \"auto\",\n)\n");
    };
    const TestKind kind = Has(tests, TestKind::kPytest) ? TestKind::kPytest : TestKind::kUnittest;
    PathSet listed;
    PathSet empty;
    const std::string glob = TestsGlob(home, tests, kind, listed, empty);
    const std::string list = listed.empty() ? "" : StarlarkList(listed, 4);
    std::string text;
    if (kind == TestKind::kUnittest) {
      text = rule(kind, "steps", Cat(list, list.empty() || glob.empty() ? "" : " + ", glob));
    } else {
      text = Cat(rule(kind, "steps", glob),
                 list.empty() ? "" : "\n" + rule(TestKind::kUnittest, "unittest_steps", list));
    }
    // If they were only left out of the glob, a case that is added to one would never run.
    if (!empty.empty()) {
      Append(text, "\n",
             rule(kind, "empty_steps", StarlarkList(empty, 4), "    allow_empty = True,\n"));
    }
    return text;
  }

  const Project& project_;
  const std::string& folder_;
  const PytestSettings& settings_;
  const TestFiles& found_;
  Additions& additions_;
  std::string group_;
  PathSet test_trees_;
  PathSet input_packages_;
};

}  // namespace

std::map<std::string, std::string> AddSteps(const Project& project, const std::string& folder,
                                            const PytestSettings& settings, const TestFiles& found,
                                            Additions& additions) {
  return StepPlanner(project, folder, settings, found, additions).Run();
}

}  // namespace proctor
