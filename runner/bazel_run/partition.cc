#include "runner/bazel_run/partition.h"

#include <algorithm>
#include <cstdint>
#include <tuple>

#include "re2/re2.h"
#include "runner/base/status.h"

namespace proctor {
namespace {

// FNV-1a, which the format of a part's record fixes: parts of two releases may be merged.
std::string PlanDigest(std::span<const WeighedStep> steps, std::string_view filters) {
  std::string text;
  for (const WeighedStep& step : steps) Append(text, step.label, "\n");
  Append(text, filters);
  uint64_t hash = 0xcbf29ce484222325;
  for (const char byte : text) hash = (hash ^ static_cast<uint8_t>(byte)) * 0x100000001b3;
  return Cat(absl::Hex(hash, absl::kZeroPad16));
}

// A step with no time is taken to last as long as the usual one.
void FillInSeconds(std::vector<WeighedStep>& steps) {
  std::vector<float> known;
  for (const WeighedStep& step : steps) {
    if (step.seconds > 0) known.push_back(step.seconds);
  }
  std::ranges::sort(known);
  for (WeighedStep& step : steps) {
    if (!(step.seconds > 0)) step.seconds = known.empty() ? 0 : known[known.size() / 2];
  }
}

// Each step goes to the part that has least so far. Parts count from 0.
std::vector<int> PartsByTime(std::span<const WeighedStep> longest_first, int count) {
  std::vector<double> totals(count);
  std::vector<int> parts;
  for (const WeighedStep& step : longest_first) {
    parts.push_back(std::ranges::min_element(totals) - totals.begin());
    totals[parts.back()] += step.seconds;
  }
  return parts;
}

// Histories that differ a little mostly give one division, so the plan holds it and not the times.
std::string PlanByTime(std::span<const WeighedStep> steps, std::span<const int> parts,
                       std::string_view filters) {
  std::vector<WeighedStep> placed;
  for (size_t i = 0; i < steps.size(); ++i) placed.push_back({Cat(parts[i], " ", steps[i].label)});
  std::ranges::sort(placed, {}, &WeighedStep::label);
  return PlanDigest(placed, filters);
}

}  // namespace

absl::StatusOr<PartRecord> ParsePartition(std::string_view text) {
  PartRecord part;
  if (!RE2::FullMatch(std::string(text), R"(\s*(\d+)\s*/\s*(\d+)\s*)", &part.number, &part.count) ||
      part.number < 1 || part.number > part.count || part.count > kMostParts) {
    return Error("--partition is \"", text, "\"; write K/N, as in 2/4, where K counts from 1 to N ",
                 "and N is at most ", kMostParts);
  }
  return part;
}

StepsOfPart ChooseStepsOfPart(std::vector<WeighedStep> steps, int number, int count,
                              std::string_view filters) {
  FillInSeconds(steps);
  std::ranges::sort(steps, [](const WeighedStep& a, const WeighedStep& b) {
    return std::tie(b.seconds, b.weight, a.label) < std::tie(a.seconds, a.weight, b.label);
  });
  const bool is_timed = !steps.empty() && steps.front().seconds > 0;
  const std::vector<int> parts = is_timed ? PartsByTime(steps, count) : std::vector<int>();
  StepsOfPart share{.plan =
                        is_timed ? PlanByTime(steps, parts, filters) : PlanDigest(steps, filters)};
  for (int turn = 0; turn < std::ssize(steps); ++turn) {
    const int part = is_timed ? parts[turn] : turn % count;
    (part == number - 1 ? share.steps : share.others).push_back(std::move(steps[turn].label));
  }
  return share;
}

std::string CaseFiltersIn(std::span<const std::string> bazel_flags) {
  std::string filters;
  bool is_value = false;
  for (const std::string& word : bazel_flags) {
    const std::string name = word.substr(0, word.find('='));
    if (std::exchange(is_value, false)) {
      Append(filters, "=", word);
    } else if (name == "--test_filter" || name == "--test_arg") {
      Append(filters, "\n", word);
      is_value = name == word;
    }
  }
  return filters;
}

}  // namespace proctor
