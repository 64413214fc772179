#include "runner/select/graph.h"

#include <algorithm>
#include <set>
#include <utility>

#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "runner/base/status.h"
#include "runner/select/glob_set.h"
#include "runner/select/workspace.h"

namespace proctor {
namespace {

// Not deps(): that fetches every repository that any branch of any select() names, and Bazel's
// coverage tools too, so it fails on a host with no network.
constexpr std::string_view kAllButTests = R"(let all = //...:* in $all - kind("_test rule", $all))";
constexpr char kAllTests[] = R"(kind("_test rule", //...))";

std::string_view PackageOfLabel(std::string_view label) {
  return label.substr(2, label.find(':') - 2);
}

}  // namespace

absl::StatusOr<StepGraph> StepGraph::Load(const fs::path& root,
                                          std::span<const std::string> patterns,
                                          std::span<const std::string> bazel_flags) {
  ASSIGN_OR_RETURN(const std::string tests, TestsExpression(patterns));
  auto targets = Query(Cat("(", kAllButTests, ") + (", tests, ")"), {bazel_flags});
  // A broken package that the steps do not need must not stop them.
  const std::string failure = MessageOf(targets.status());
  if (!targets.ok()) targets = Query(tests, {bazel_flags});
  RETURN_IF_ERROR(targets.status());
  StepGraph graph(root, *std::move(targets), bazel_flags);
  graph.failure_ = failure;
  if (graph.steps_.empty()) {
    return Error("there is no step in ", absl::StrJoin(patterns, " "), "; name some test targets");
  }
  if (failure.empty() && graph.LacksATarget()) {
    ASSIGN_OR_RETURN(const auto other_tests, Query(kAllTests, {bazel_flags}));
    graph.AddTargets(other_tests);
    graph.MarkUsedNodes();
  }
  return graph;
}

StepGraph::StepGraph(fs::path root, std::vector<QueriedTarget> targets,
                     std::span<const std::string> bazel_flags)
    : root_(std::move(root)) {
  settings_ = NodeNamed("the workspace's settings");
  AddTargets(targets);
  AddSettings(bazel_flags);
  for (QueriedTarget& target : targets) {
    if (!target.is_test) continue;
    const int node = NodeNamed(target.label);
    nodes_[node].inputs.push_back(settings_);
    steps_.push_back({std::move(target), node});
  }
  std::ranges::sort(steps_, {}, &Step::label);
  MarkUsedNodes();
}

int StepGraph::NodeNamed(std::string_view name) {
  const auto [entry, is_new] = node_named_.try_emplace(AbslView(name), nodes_.size());
  if (is_new) nodes_.push_back({.name = std::string(name)});
  return entry->second;
}

std::optional<int> StepGraph::Find(std::string_view name) const {
  const auto entry = node_named_.find(AbslView(name));
  if (entry == node_named_.end()) return std::nullopt;
  return entry->second;
}

void StepGraph::Link(int user, std::string_view input) {
  const int node = NodeNamed(input);
  nodes_[user].inputs.push_back(node);
}

void StepGraph::AddTargets(std::span<const QueriedTarget> targets) {
  for (const QueriedTarget& target : targets) {
    if (!target.is_source || !target.label.starts_with("//")) continue;
    const std::string path = PathOfLabel(target.label);
    nodes_[NodeNamed(path)].is_source = true;
    Link(NodeNamed(target.label), path);
    if (IsBuildFile(path) && FolderOf(path) == PackageOfLabel(target.label)) {
      const auto [entry, is_new] =
          build_file_of_package_.try_emplace(AbslView(FolderOf(path)), NodeNamed(path));
      // Where a package has both, Bazel reads BUILD.bazel.
      if (path.ends_with(".bazel")) entry->second = NodeNamed(path);
    }
  }
  for (const QueriedTarget& target : targets) {
    const int node = NodeNamed(target.label);
    if (std::exchange(nodes_[node].is_target, true)) continue;
    for (const std::string& input : target.inputs) {
      if (input.starts_with("//")) Link(node, input);
    }
    const auto build_file = build_file_of_package_.find(AbslView(PackageOfLabel(target.label)));
    if (build_file != build_file_of_package_.end())
      nodes_[node].inputs.push_back(build_file->second);
  }
}

// A query sees no flag, so the platform files are known only by their label in .bazelrc.
void StepGraph::AddSettings(std::span<const std::string> bazel_flags) {
  for (const char* marker : kWorkspaceMarkers) AddSettingsFile(marker);
  for (const char* path : {".bazelversion", ".bazelignore", "MODULE.bazel.lock"}) {
    Link(settings_, path);
  }
  const RcFiles rc = ReadRcFiles(root_, {".bazelrc"});
  for (const std::string& path : rc.paths) Link(settings_, path);
  for (const std::string& word : rc.words) AddFlag(word);
  for (const std::string& flag : bazel_flags) AddFlag(flag);
}

void StepGraph::AddSettingsFile(const std::string& path) {
  const int node = NodeNamed(path);
  if (std::ranges::count(nodes_[settings_].inputs, node) > 0) return;
  nodes_[settings_].inputs.push_back(node);
  const StarlarkFile file = ScanStarlark(ReadFile(root_ / path).value_or(""));
  const std::string package = PackageAround(path);
  for (const std::string& label : file.loads) AddSettingsFile(PathOfLabel(label, package));
  for (const std::string& label : file.labels) AddSettingsLabel(label, package);
  for (const std::string& folder : file.paths) {
    const std::string normal = (root_ / folder / "").lexically_normal().lexically_relative(root_);
    Link(settings_, FolderOf(normal));
  }
}

void StepGraph::AddFlag(std::string_view flag) {
  const std::string_view value = flag.substr(flag.find('=') + 1);
  if (Contains(flag, "//configs:platforms=")) platforms_label_ = value;
  AddSettingsLabel(value, "");
}

void StepGraph::AddSettingsLabel(std::string_view written, std::string_view package) {
  written.remove_prefix(std::min(written.find_first_not_of('@'), written.size()));
  if (!written.starts_with("//") && !written.starts_with(':')) return;
  std::string label = written.starts_with(':') ? Cat("//", package, written) : std::string(written);
  if (label.ends_with(":all") || label.ends_with("...")) {
    const std::string prefix = label.substr(0, label.size() - (label.ends_with("/...") ? 4 : 3));
    for (size_t node = 0; node < nodes_.size(); ++node) {
      if (nodes_[node].name.starts_with(prefix)) nodes_[settings_].inputs.push_back(node);
    }
    return;
  }
  if (!Contains(label, ":")) Append(label, ":", BaseName(label));
  if (label.ends_with(".bzl") || label.ends_with("MODULE.bazel")) {
    AddSettingsFile(PathOfLabel(label));
  } else {
    Link(settings_, Find(label) ? label : PathOfLabel(label));
  }
}

std::string StepGraph::PackageAround(std::string_view path) const {
  do {
    path = FolderOf(path);
  } while (!path.empty() && !build_file_of_package_.contains(AbslView(path)));
  return std::string(path);
}

void StepGraph::AddLoads(int node) {
  const std::string path = nodes_[node].name;
  const StarlarkFile& file = starlark_[node] = ScanStarlark(ReadFile(root_ / path).value_or(""));
  // A label may name this workspace as `@its_name//`, so any repository's is looked for here.
  for (const std::string& label : file.loads) Link(node, PathOfLabel(label, PackageAround(path)));
}

void StepGraph::AddLinkTarget(int node) {
  std::error_code error;
  const std::string real =
      fs::canonical(root_ / nodes_[node].name, error).lexically_relative(root_);
  if (!error && real != nodes_[node].name) Link(node, real);
}

void StepGraph::MarkUsedNodes() {
  for (Node& node : nodes_) {
    node.is_used = false;
    node.users.clear();
  }
  std::vector<int> pending;
  const auto use = [&](int node) {
    if (!std::exchange(nodes_[node].is_used, true)) pending.push_back(node);
  };
  for (const Step& step : steps_) use(step.node);
  while (!pending.empty()) {
    const int node = pending.back();
    pending.pop_back();
    const std::string& name = nodes_[node].name;
    if (!name.starts_with("//") && (IsBuildFile(name) || name.ends_with(".bzl")) &&
        !starlark_.contains(node)) {
      AddLoads(node);
    }
    if (nodes_[node].is_source) AddLinkTarget(node);
    for (const int input : nodes_[node].inputs) {
      nodes_[input].users.push_back(node);
      use(input);
    }
  }
}

bool StepGraph::LacksATarget() const {
  return std::ranges::any_of(nodes_, [](const Node& node) {
    return node.is_used && !node.is_target && node.name.starts_with("//") &&
           !node.name.starts_with("//visibility:") && !node.name.starts_with("//conditions:") &&
           !node.name.starts_with("//external:");
  });
}

std::span<const std::string> StepGraph::Step::Attribute(const std::string& name) const {
  const auto found = attributes.find(name);
  if (found == attributes.end()) return {};
  return found->second;
}

std::vector<std::string> StepGraph::SourcesOf(std::string_view label) const {
  std::vector<std::string> paths;
  std::vector<int> pending;
  if (const std::optional<int> start = Find(label)) pending.push_back(*start);
  for (std::set<int> seen = {settings_}; !pending.empty();) {
    const Node& node = nodes_[pending.back()];
    pending.pop_back();
    if (node.is_source && !IsBuildFile(node.name)) paths.push_back(node.name);
    if (!node.is_target) continue;
    for (const int input : node.inputs) {
      if (seen.insert(input).second) pending.push_back(input);
    }
  }
  return paths;
}

std::vector<int> StepGraph::NodesOf(std::string_view path) const {
  std::vector<int> found;
  for (; !path.empty(); path = FolderOf(path)) {
    if (const auto node = Find(path); node && nodes_[*node].is_used) found.push_back(*node);
  }
  return found;
}

std::optional<int> StepGraph::PackageThatLost(std::string_view path) const {
  const bool is_boundary = IsBuildFile(path);
  if (is_boundary) path = FolderOf(path);
  if (path.empty() || path.starts_with("../")) return std::nullopt;
  const std::string package = PackageAround(path);
  const auto build_file = build_file_of_package_.find(package);
  if (build_file == build_file_of_package_.end()) return std::nullopt;
  path.remove_prefix(package.empty() ? 0 : package.size() + 1);

  GlobSet globs;
  std::set<int> seen = {build_file->second};
  for (std::vector<int> pending = {build_file->second}; !pending.empty();) {
    const auto file = starlark_.find(pending.back());
    pending.pop_back();
    if (file == starlark_.end()) continue;
    if (is_boundary && file->second.GlobsReachInto(path)) return build_file->second;
    for (const std::string& glob : file->second.globs) {
      // In a glob() a bracket is itself, and a folder does not stand for its files.
      if (!is_boundary &&
          (Contains(glob, "**") || Split(glob, '/').size() == Split(path, '/').size())) {
        globs.Add(absl::StrReplaceAll(glob, {{"[", "?"}}));
      }
    }
    for (const int loaded : nodes_[file->first].inputs) {
      if (seen.insert(loaded).second) pending.push_back(loaded);
    }
  }
  if (globs.Match(path).empty()) return std::nullopt;
  return build_file->second;
}

std::vector<StepGraph::Cause> StepGraph::FindCauses(std::span<const int> changed) const {
  std::vector<Cause> causes(nodes_.size());
  std::vector<int> queue;
  const auto reach = [&](int node, Cause cause) {
    if (causes[node].changed >= 0) return;
    causes[node] = cause;
    queue.push_back(node);
  };
  for (size_t i = 0; i < changed.size(); ++i) reach(changed[i], {static_cast<int>(i)});
  for (size_t next = 0; next < queue.size(); ++next) {
    const int node = queue[next];
    for (const int user : nodes_[node].users) reach(user, {causes[node].changed, node});
  }
  return causes;
}

}  // namespace proctor
