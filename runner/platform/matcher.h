#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "runner/platform/skip.h"

namespace re2 {
class RE2;
}

namespace proctor {

struct SkipMatch {
  const Skip* skip;
  const SkipPattern* pattern;
};

// Finds the entries that match a case, in a time that hardly depends on how many there are. It does
// not look at `archs`. The skips must outlive it, and each thread needs its own.
class SkipMatcher {
 public:
  explicit SkipMatcher(std::span<const Skip> skips);
  ~SkipMatcher();

  // Takes the ids and aliases of all the cases that `step` has, whatever a filter or a shard then
  // leaves of them. From now on a pattern that equals one matches that case alone, and its * and ?
  // are not wild. Fails on a pattern that matches none of them, yet names one in another way.
  absl::Status SetCollected(std::string_view step, std::span<const std::string_view> ids);

  // In the order written. With an empty `id`, only the entries that name the step match.
  std::vector<SkipMatch> All(std::string_view step, std::string_view id) const;

  // `skip` beats `fail`, which beats `flaky`; then the first written wins.
  std::optional<SkipMatch> Strongest(std::string_view step, std::string_view id) const;

 private:
  bool Matches(size_t index, std::string_view step, std::string_view id) const;

  std::vector<SkipMatch> patterns_;
  std::vector<std::string_view> exact_ids_;  // Empty for a pattern that is no case's id.
  mutable std::vector<std::unique_ptr<re2::RE2>> regexes_;  // Compiled when first needed.
  // Each pattern is filed under four bytes that its ids must contain, the rarest that it has.
  absl::flat_hash_map<uint32_t, std::vector<size_t>> by_anchor_;
  std::vector<size_t> unanchored_;
};

}  // namespace proctor
