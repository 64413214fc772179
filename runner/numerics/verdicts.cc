#include "runner/numerics/verdicts.h"

#include <algorithm>
#include <unordered_map>

#include "runner/base/status.h"
#include "runner/junit/characters.h"
#include "runner/tensor/compare.h"

namespace proctor {
namespace {

std::string Brief(const ResultPart& part) {
  constexpr size_t kLongest = 200;
  return Shortened(part.text, kLongest);
}

absl::StatusOr<Verdict> JudgeTensors(const ResultPart& ref_part, const ResultPart& out_part,
                                     const ToleranceRequest& request, Statistics statistics) {
  ASSIGN_OR_RETURN(const LoadedTensor ref, ref_part.load());
  ASSIGN_OR_RETURN(const LoadedTensor out, out_part.load());
  if (ref.view.shape != out.view.shape) {
    return Verdict{ref_part.path, false, DescribeUnequalShapes(ref.view, out.view)};
  }
  const Tolerance tolerance = request.For(ref.view.dtype, out.view.dtype);
  const auto compared = std::make_shared<const ComparedTensors>(
      ref.view, out.view, request, Compare(ref.view, out.view, tolerance));
  const bool matches = compared->comparison.mismatches() == 0;
  // A lone 0 or False is an ordinary result.
  const bool telling = compared->elements > (IsInteger(ref.view.dtype) ? 1 : 0);
  return Verdict{ref_part.path,
                 matches,
                 compared->Headline(),
                 compared->Details(),
                 matches && telling && ZerosWouldMatch(ref.view, tolerance),
                 statistics == Statistics::kKeep ? compared : nullptr};
}

}  // namespace

absl::StatusOr<std::vector<Verdict>> JudgeParts(const std::vector<ResultPart>& ref,
                                                const std::vector<ResultPart>& out,
                                                const ToleranceRequest& request,
                                                Statistics statistics) {
  std::unordered_map<std::string_view, const ResultPart*> unpaired;
  for (const ResultPart& part : out) unpaired.emplace(part.path, &part);
  std::vector<Verdict> verdicts;
  for (const ResultPart& expected : ref) {
    const auto found = unpaired.extract(expected.path);
    if (found.empty()) {
      verdicts.push_back({expected.path, false, "missing from the candidate"});
      continue;
    }
    const ResultPart& actual = *found.mapped();
    if (expected.kind != actual.kind || expected.text != actual.text) {
      verdicts.push_back(
          {expected.path, false,
           Cat("the reference is ", Brief(expected), ", the candidate ", Brief(actual))});
    } else if (expected.kind == ResultPart::Kind::kValue) {
      verdicts.push_back({expected.path, true, Cat("both are ", Brief(expected))});
    } else if (expected.kind == ResultPart::Kind::kTensor) {
      ASSIGN_OR_RETURN(verdicts.emplace_back(),
                       JudgeTensors(expected, actual, request, statistics));
    }
  }
  for (const ResultPart& part : out) {
    if (unpaired.contains(part.path)) {
      verdicts.push_back({part.path, false, "missing from the reference"});
    }
  }
  return verdicts;
}

bool AllMatch(const std::vector<Verdict>& verdicts) {
  return std::ranges::all_of(verdicts, &Verdict::matches);
}

}  // namespace proctor
