#pragma once

// Puts a comparison into words.

#include <optional>
#include <string>
#include <vector>

#include "runner/tensor/findings.h"
#include "runner/tensor/tolerance.h"
#include "runner/tensor/view.h"

namespace proctor {

// Two tensors of one shape, without their elements, and how they compared.
struct ComparedTensors {
  ComparedTensors(const TensorView& ref, const TensorView& out, const ToleranceRequest& request,
                  const Comparison& comparison);

  // "3 of 1024 elements differ (0.293%); float32 [32, 32]; atol 1e-05, rtol 0.001"
  std::string Headline() const;
  // Indented lines on the errors and their places. Empty for a match.
  std::string Details() const;

  // "the last row", "rows 64-127, column 31 of each tile of 32".
  std::string Cluster() const;
  // A line for each row of the grid: `.` for no mismatch, `#` for all, else 1 to 9 ninths.
  std::vector<std::string> HeatMap() const;
  // The smallest of three digits that passes with the other bound unchanged, if any does.
  std::optional<double> PassingAtol() const;
  std::optional<double> PassingRtol() const;
  std::vector<int64_t> Coordinates(int64_t index) const;

  Dtype ref_dtype;
  Dtype out_dtype;
  std::vector<int64_t> shape;
  int64_t elements;
  Grid grid;
  ToleranceRequest request;
  Tolerance tolerance;
  Comparison comparison;
};

// "[4, 3]"
std::string FormatShape(const std::vector<int64_t>& shape);
// With the fewest digits that identify it.
std::string FormatNumber(const Number& number, Dtype dtype);
std::string DescribeUnequalShapes(const TensorView& ref, const TensorView& out);

}  // namespace proctor
