#include "runner/select/glob_set.h"

#include <fnmatch.h>

#include <algorithm>
#include <utility>

#include "absl/strings/str_split.h"
#include "runner/base/sort_distinct.h"
#include "runner/base/text.h"

namespace proctor {
namespace {

std::string LongestPlainStretch(std::string_view name) {
  const std::vector<std::string> stretches =
      absl::StrSplit(AbslView(name.substr(0, name.find_first_of("[\\"))), absl::ByAnyChar("*?"));
  return std::ranges::max(stretches, {}, &std::string::size);
}

}  // namespace

int GlobSet::Child(int parent, std::string_view name) {
  Node& node = nodes_[parent];
  if (name == "**" && node.loops) return parent;
  int* child = &node.any_folders;
  if (name.find_first_of("*?[\\") == name.npos) {
    child = &node.plain[std::string(name)];
  } else if (name != "**") {
    WildEdge& edge = node.wild[std::string(name)];
    edge.needle = LongestPlainStretch(name);
    child = &edge.node;
  }
  if (*child != 0) return *child;
  const int added = *child = static_cast<int>(nodes_.size());
  nodes_.push_back({.loops = name == "**"});
  return added;
}

int GlobSet::Add(std::string_view glob) {
  int node = 0;
  for (const std::string_view name : Split(glob, '/')) {
    if (name.empty() || name == ".") continue;
    // People write `src/**.cc` for `src/**/*.cc`.
    if (name != "**" && name.starts_with("**")) node = Child(node, "**");
    node = Child(node, name);
  }
  nodes_[node].globs.push_back(size_);
  return size_++;
}

std::vector<int> GlobSet::Match(std::string_view path) const {
  std::vector<int> matched;
  std::vector<int> reached;
  const auto reach = [&](int node) {
    do {
      reached.push_back(node);
      matched.insert(matched.end(), nodes_[node].globs.begin(), nodes_[node].globs.end());
    } while ((node = nodes_[node].any_folders) != 0);
  };
  reach(0);
  for (const std::string_view piece : Split(path, '/')) {
    const std::string name(piece);
    SortDistinct(reached);
    for (const int from : std::exchange(reached, {})) {
      const Node& node = nodes_[from];
      if (node.loops) reached.push_back(from);
      if (const auto edge = node.plain.find(name); edge != node.plain.end()) reach(edge->second);
      for (const auto& [glob, edge] : node.wild) {
        if (!Contains(name, edge.needle)) continue;
        if (glob == name || fnmatch(glob.c_str(), name.c_str(), 0) == 0) reach(edge.node);
      }
    }
  }
  SortDistinct(matched);
  return matched;
}

}  // namespace proctor
