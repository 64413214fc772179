#pragma once

// Pairs the parts of two results by their paths, and judges each pair.

#include <memory>
#include <string>
#include <vector>

#include "runner/numerics/criteria.h"
#include "runner/tensor/file/tensor_file.h"

namespace proctor {

struct ResultPart {
  enum class Kind {
    kTensor,
    kValue,  // Equal only to the same text.
    kGroup,  // A list, tuple or dict; its members are parts of their own.
  };
  std::string path;
  Kind kind = Kind::kTensor;
  std::string text = "a tensor";
  TensorLoader load;
  Place place = Place::kBare;
  bool holds_number = false;  // Of a value, such as a set.
};

struct Verdict {
  std::string path;
  bool matches = false;
  std::string headline;
  std::string details;
  bool zeros_would_match = false;
  bool atol_is_scaled = false;
  bool compared_a_number = false;
  // Set for tensors of one shape, if asked for.
  std::shared_ptr<const ComparedTensors> tensors;
};

enum class Statistics { kDrop, kKeep };

// A verdict for each tensor and value of the reference, in its order, for each group that differs,
// and for each part that only the candidate has. `exact`, unless it is null, must have each
// tensor of floats that the reference has.
absl::StatusOr<std::vector<Verdict>> JudgeParts(const std::vector<ResultPart>& ref,
                                                const std::vector<ResultPart>& out,
                                                const std::vector<ResultPart>* exact,
                                                const Criteria& criteria,
                                                Statistics statistics = Statistics::kDrop);

bool AllMatch(const std::vector<Verdict>& verdicts);

}  // namespace proctor
