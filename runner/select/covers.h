#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "runner/select/glob_set.h"
#include "runner/select/graph.h"

namespace proctor {

// The `covers` entries of all steps.
class CoversIndex {
 public:
  struct Entry {
    size_t step;            // An index into the graph's steps.
    std::string_view text;  // As written.
    std::string_view type;  // What follows `#`, without its namespace; empty for a whole file.
  };

  // The graph must outlive the index.
  explicit CoversIndex(const StepGraph& graph);

  const std::vector<Entry>& entries() const { return entries_; }
  // Indexes into `entries`.
  std::vector<int> Match(std::string_view path) const { return globs_.Match(path); }

 private:
  GlobSet globs_;
  std::vector<Entry> entries_;
};

}  // namespace proctor
