#include "runner/select/affected.h"

#include "runner/base/text.h"
#include "runner/select/covers.h"
#include "runner/select/header_change.h"
#include "runner/select/workspace.h"

namespace proctor {
namespace {

// Gathers what each changed file means for the steps.
class ChangeTracer {
 public:
  ChangeTracer(const StepGraph& graph, const std::string& base)
      : graph_(graph), base_(base), covers_(graph), why_(graph.steps().size()) {}

  // Returns whether any step claims the file.
  bool Add(const std::string& path) {
    std::error_code ignored;
    const fs::file_status status = fs::symlink_status(graph_.root() / path, ignored);
    const std::vector<int> nodes = graph_.NodesOf(path);
    for (const int node : nodes) AddNode(node, Cat("depends on ", path));
    if (!fs::exists(status) || IsBuildFile(path)) {
      if (const std::optional<int> node = graph_.PackageThatLost(path)) {
        AddNode(*node, Cat("depends on a glob() in ", graph_.NameOf(*node), " that ", path,
                           " may have changed"));
      }
    }
    const bool is_covered = AddCovers(path);
    // A folder, such as a submodule, does not say which of its files changed.
    return (is_covered || !nodes.empty()) && !fs::is_directory(graph_.root() / path, ignored);
  }

  // Why each step is affected; empty if it is not.
  std::vector<std::string> Reasons() && {
    const std::vector<StepGraph::Cause> causes = graph_.FindCauses(changed_nodes_);
    for (size_t step = 0; step < why_.size(); ++step) {
      const auto [changed, via] = causes[graph_.steps()[step].node];
      if (changed < 0) continue;
      why_[step] = node_reasons_[changed];
      const int node = changed_nodes_[changed];
      if (via != node && PathOfLabel(graph_.NameOf(via)) != graph_.NameOf(node)) {
        Append(why_[step], ", through ", graph_.NameOf(via));
      }
    }
    return std::move(why_);
  }

 private:
  void AddNode(int node, std::string reason) {
    changed_nodes_.push_back(node);
    node_reasons_.push_back(std::move(reason));
  }

  bool AddCovers(const std::string& path) {
    const std::vector<int> matches = covers_.Match(path);
    TypeNames named;
    for (const int match : matches) named.emplace(covers_.entries()[match].type);
    named.erase("");
    const TypeNames affected = AffectedTypes(path, named);
    for (const int match : matches) {
      const auto& [step, text, type] = covers_.entries()[match];
      if (!why_[step].empty() || (!type.empty() && !affected.contains(type))) continue;
      why_[step] = Cat("covers ", text, ", and ", path, " changed",
                       !type.empty() && base_.empty() ? " (there is no diff to say where)" : "");
    }
    return !matches.empty();
  }

  TypeNames AffectedTypes(const std::string& header, const TypeNames& named) const {
    if (named.empty() || base_.empty()) return named;
    const absl::StatusOr<std::string> before = FileAtCommit(base_, header, graph_.root());
    const absl::StatusOr<std::string> after = ReadFile(graph_.root() / header);
    return before.ok() && after.ok() ? TypesAffectedByEdit(*before, *after, named) : named;
  }

  const StepGraph& graph_;
  const std::string& base_;
  const CoversIndex covers_;
  std::vector<std::string> why_;
  std::vector<int> changed_nodes_;
  std::vector<std::string> node_reasons_;
};

GlobSet IgnoreGlobs(std::span<const std::string> ignore) {
  GlobSet globs;
  for (const std::string& glob : ignore) {
    // As in .gitignore, a slash anchors the glob unless it is the last letter.
    globs.Add(glob.find('/') < glob.size() - 1 ? glob : Cat("**/", glob));
  }
  return globs;
}

}  // namespace

Selection FindAffectedSteps(const StepGraph& graph, const Changes& changes,
                            std::span<const std::string> ignore) {
  const GlobSet ignored = IgnoreGlobs(ignore);
  ChangeTracer tracer(graph, changes.base);
  std::vector<std::string_view> unclaimed;
  for (const std::string& path : changes.files) {
    std::string_view from_top = path;
    while (from_top.starts_with("../")) from_top.remove_prefix(3);
    if (!tracer.Add(path) && ignored.Match(path).empty() && ignored.Match(from_top).empty()) {
      unclaimed.push_back(path);
    }
  }
  bool has_changes = !changes.files.empty();
  for (const std::string& path : changes.untracked_files) has_changes |= tracer.Add(path);

  std::string doubt;
  if (!graph.failure().empty()) {
    doubt = "Bazel cannot load the whole workspace";
  } else if (!has_changes) {
    doubt = "no changed file was found";
  } else if (!unclaimed.empty()) {
    doubt = Cat("no step claims ", unclaimed.front(),
                unclaimed.size() > 1 ? Cat(" or ", Count(unclaimed.size() - 1, "other file")) : "");
  }

  Selection selection;
  const std::vector<std::string> reasons = std::move(tracer).Reasons();
  for (size_t step = 0; step < reasons.size(); ++step) {
    const std::string& label = graph.steps()[step].label;
    const std::string& why = reasons[step].empty() ? doubt : reasons[step];
    if (why.empty()) {
      selection.left_out.push_back(label);
    } else {
      selection.steps.push_back({label, why});
    }
  }

  selection.summary =
      Cat("Selected ", selection.steps.size(), " of ", Count(reasons.size(), "step"));
  if (!doubt.empty()) {
    Append(selection.summary, ": ", doubt, ".");
  } else if (selection.steps.empty()) {
    Append(selection.summary, ": every changed file is ignored, so there is nothing to run.");
  } else {
    Append(selection.summary, " for ", Count(changes.files.size(), "changed file"), ".");
  }
  if (!graph.failure().empty()) {
    Append(selection.summary, " ", graph.failure());
  } else if (!unclaimed.empty()) {
    Append(selection.summary,
           " To run fewer, name such files in a step's `covers` or in --ignore.");
  }
  return selection;
}

}  // namespace proctor
