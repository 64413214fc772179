#include "runner/platform/matcher.h"

#include <algorithm>
#include <cstring>

#include "re2/re2.h"
#include "runner/base/sort_distinct.h"
#include "runner/base/status.h"
#include "runner/platform/collected_ids.h"
#include "runner/platform/pattern.h"

namespace proctor {
namespace {

template <typename Visit>
void ForEachAnchor(std::string_view text, Visit visit) {
  for (uint32_t anchor; text.size() >= sizeof anchor; text.remove_prefix(1)) {
    std::memcpy(&anchor, text.data(), sizeof anchor);
    visit(anchor);
  }
}

}  // namespace

SkipMatcher::SkipMatcher(std::span<const Skip> skips) {
  std::vector<std::vector<uint32_t>> anchors;
  absl::flat_hash_map<uint32_t, int> uses;
  for (const Skip& skip : skips) {
    for (const SkipPattern& pattern : skip.tests) {
      patterns_.push_back({&skip, &pattern});
      anchors.emplace_back();
      if (KindOf(pattern.text) == PatternKind::kStep) continue;
      for (const std::string& piece : RequiredPieces(pattern.text)) {
        ForEachAnchor(piece, [&](uint32_t anchor) {
          anchors.back().push_back(anchor);
          ++uses[anchor];
        });
      }
    }
  }
  regexes_.resize(patterns_.size());
  exact_ids_.resize(patterns_.size());
  for (size_t i = 0; i < patterns_.size(); ++i) {
    const auto rarest =
        std::ranges::min_element(anchors[i], {}, [&](uint32_t anchor) { return uses[anchor]; });
    (rarest == anchors[i].end() ? unanchored_ : by_anchor_[*rarest]).push_back(i);
  }
}

SkipMatcher::~SkipMatcher() = default;

absl::Status SkipMatcher::SetCollected(std::string_view step,
                                       std::span<const std::string_view> ids) {
  if (patterns_.empty()) return absl::OkStatus();
  CollectedIds collected(ids);
  absl::Status status;
  for (size_t i = 0; i < patterns_.size(); ++i) {
    const auto& [skip, pattern] = patterns_[i];
    if (!HoldsForStep(skip->steps, step)) continue;
    exact_ids_[i] = {};
    for (const std::string* id : {&pattern->text, &pattern->line}) {
      if (!id->empty() && KindOf(*id) == PatternKind::kId && collected.Has(*id))
        exact_ids_[i] = *id;
    }
    if (!exact_ids_[i].empty() || !status.ok()) continue;
    if (const std::string_view meant = collected.MisnamedBy(pattern->text); !meant.empty()) {
      status =
          Error(pattern->where.line > 0 ? pattern->where.str() + ": " : "",
                "the platform's entry \"", pattern->text, "\" matches no case, and seems to mean ",
                meant, "; write that id, with any remark after \" #\", or give the entry `steps`");
    }
  }
  return status;
}

bool SkipMatcher::Matches(size_t index, std::string_view step, std::string_view id) const {
  const auto& [skip, pattern] = patterns_[index];
  const PatternKind kind = KindOf(pattern->text);
  bool matches = false;
  if (kind == PatternKind::kStep) {
    matches = StepMatches(pattern->text, step);
  } else if (kind == PatternKind::kRegex && !id.empty()) {
    if (!regexes_[index])
      regexes_[index] = std::make_unique<RE2>(RegexFor(pattern->text), RE2::Quiet);
    matches = RE2::FullMatch({id.data(), id.size()}, *regexes_[index]);
  } else if (!exact_ids_[index].empty()) {
    matches = ExactIdMatches(exact_ids_[index], id);
  } else {
    matches = !id.empty() && IdMatches(pattern->text, id);
  }
  return matches && HoldsForStep(skip->steps, step);
}

std::vector<SkipMatch> SkipMatcher::All(std::string_view step, std::string_view id) const {
  std::vector<size_t> found;
  const auto try_each = [&](const std::vector<size_t>& candidates) {
    for (const size_t index : candidates) {
      if (Matches(index, step, id)) found.push_back(index);
    }
  };
  try_each(unanchored_);
  ForEachAnchor(id, [&](uint32_t anchor) {
    if (const auto filed = by_anchor_.find(anchor); filed != by_anchor_.end())
      try_each(filed->second);
  });
  SortDistinct(found);
  std::vector<SkipMatch> matches;
  for (const size_t index : found) matches.push_back(patterns_[index]);
  return matches;
}

std::optional<SkipMatch> SkipMatcher::Strongest(std::string_view step, std::string_view id) const {
  const std::vector<SkipMatch> matches = All(step, id);
  if (matches.empty()) return std::nullopt;
  return *std::ranges::min_element(matches, {},
                                   [](const SkipMatch& match) { return match.skip->expect; });
}

}  // namespace proctor
