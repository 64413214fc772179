#include "runner/select/select.h"

#include <algorithm>

#include "runner/base/sort_distinct.h"
#include "runner/base/status.h"
#include "runner/select/affected.h"
#include "runner/select/workspace.h"

namespace proctor {
namespace {

absl::StatusOr<Changes> FindChanges(const SelectOptions& options, const fs::path& root) {
  if (options.changed_files.empty() && options.changed_since.empty()) {
    return Error("say what changed, with --changed-files FILE or --changed-since REVISION");
  }
  Changes changes;
  if (!options.changed_since.empty()) {
    ASSIGN_OR_RETURN(changes, ChangesSince(options.changed_since, root));
  }
  if (!options.changed_files.empty()) {
    ASSIGN_OR_RETURN(const auto listed, ReadFileList(options.changed_files, root));
    changes.files.insert(changes.files.end(), listed.begin(), listed.end());
  }
  SortDistinct(changes.files);
  return changes;
}

}  // namespace

absl::StatusOr<Selection> SelectSteps(const SelectOptions& options,
                                      std::span<const std::string> patterns,
                                      std::span<const std::string> bazel_flags) {
  if (std::ranges::count(options.ignore, "") > 0) return Error("--ignore needs a glob");
  ASSIGN_OR_RETURN(const fs::path root, FindWorkspaceRoot());
  ASSIGN_OR_RETURN(const Changes changes, FindChanges(options, root));
  ASSIGN_OR_RETURN(const StepGraph graph, StepGraph::Load(root, patterns, bazel_flags));
  return FindAffectedSteps(graph, changes, options.ignore);
}

}  // namespace proctor
