#pragma once

// Edits of platform files and lists that keep their comments, order and line ends.

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "runner/platform/skip.h"

namespace proctor {

// From the index of an item, or the number of a line, to the patterns that take its place.
using Replacements = std::map<size_t, std::vector<std::string>>;

struct EntryRewrite {
  // Of the items of its `tests`.
  Replacements tests;
  // New entries to follow it.
  std::vector<Skip> followers;
};

// `entries` is by index in `skips`. An entry that is left with no pattern goes too. Fails where it
// cannot be sure of the result, as with YAML's anchors.
absl::StatusOr<std::string> RewritePlatformFile(const std::string& text,
                                                const std::map<size_t, EntryRewrite>& entries);

// Of a `tests_from` file; lines count from 1.
std::string RewriteSkipList(std::string_view text, const Replacements& lines);

}  // namespace proctor
