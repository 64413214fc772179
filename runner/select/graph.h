#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "runner/base/file.h"
#include "runner/select/query.h"
#include "runner/select/starlark_file.h"

namespace proctor {

// What the steps of a workspace depend on: targets, source files, BUILD and .bzl files, and the
// settings that all of them share. Paths start at the workspace's root.
class StepGraph {
 public:
  struct Step : QueriedTarget {
    int node = 0;

    // Empty if it is not set.
    std::span<const std::string> Attribute(const std::string& name) const;
  };

  // Of the tests that `patterns` name. Takes one query, and a second if one of them depends on a
  // test that is not among them.
  static absl::StatusOr<StepGraph> Load(const fs::path& root, std::span<const std::string> patterns,
                                        std::span<const std::string> bazel_flags);

  // Every test in `targets` is a step.
  StepGraph(fs::path root, std::vector<QueriedTarget> targets,
            std::span<const std::string> bazel_flags);

  const fs::path& root() const { return root_; }
  // Sorted by label.
  const std::vector<Step>& steps() const { return steps_; }
  // Why the graph has its steps and nothing else, if it does.
  const std::string& failure() const { return failure_; }

  // The source files that a target stands for or depends on, but for Starlark and settings.
  std::vector<std::string> SourcesOf(std::string_view label) const;
  // The label of the platform files, if .bazelrc or a flag gives it.
  const std::string& platforms_label() const { return platforms_label_; }

  // The nodes of the file and of the folders around it, as far as a step depends on them.
  std::vector<int> NodesOf(std::string_view path) const;

  // The node of a BUILD file whose glob() may have lost files: `path`, which is gone, or those
  // beside `path`, which is a BUILD file and may be new.
  std::optional<int> PackageThatLost(std::string_view path) const;

  // Which of the `changed` nodes a node depends on, as an index into them; -1 for none. `via` is
  // the next node on a shortest way there.
  struct Cause {
    int changed = -1;
    int via = -1;
  };
  std::vector<Cause> FindCauses(std::span<const int> changed) const;

  // A label or a path.
  const std::string& NameOf(int node) const { return nodes_[node].name; }

 private:
  struct Node {
    std::string name;
    std::vector<int> inputs;
    // Filled for the nodes that a step depends on.
    std::vector<int> users;
    bool is_used = false;
    bool is_target = false;
    bool is_source = false;
  };

  int NodeNamed(std::string_view name);
  std::optional<int> Find(std::string_view name) const;
  void Link(int user, std::string_view input);
  void AddTargets(std::span<const QueriedTarget> targets);
  void AddSettings(std::span<const std::string> bazel_flags);
  void AddSettingsFile(const std::string& path);
  void AddFlag(std::string_view flag);
  void AddSettingsLabel(std::string_view label, std::string_view package);
  void AddLoads(int node);
  void AddLinkTarget(int node);
  std::string PackageAround(std::string_view path) const;
  void MarkUsedNodes();
  bool LacksATarget() const;

  fs::path root_;
  std::vector<Node> nodes_;
  absl::flat_hash_map<std::string, int> node_named_;
  absl::flat_hash_map<std::string, int> build_file_of_package_;
  std::map<int, StarlarkFile> starlark_;  // Each file that was read, by its node.
  std::vector<Step> steps_;
  int settings_ = 0;
  std::string platforms_label_;
  std::string failure_;
};

}  // namespace proctor
