#include "runner/tensor/plain_comparison.h"

#include <algorithm>

namespace proctor {
namespace {

// A long double holds every 64-bit integer.
struct PlainValue {
  long double real = 0;
  long double imaginary = 0;

  bool nan() const { return std::isnan(real) || std::isnan(imaginary); }
  bool infinite() const { return !nan() && (std::isinf(real) || std::isinf(imaginary)); }
  bool operator==(const PlainValue&) const = default;
};

long double ReadPart(Dtype dtype, const std::byte* address, int size, bool byte_swapped) {
  uint64_t bits = 0;
  for (int i = 0; i < size; ++i) {
    bits |= std::to_integer<uint64_t>(address[byte_swapped ? size - 1 - i : i]) << (8 * i);
  }
  if (dtype == Dtype::kBool) return bits != 0;
  if (FactsOf(dtype).name.starts_with("uint")) return bits;
  if (IsInteger(dtype)) return static_cast<int64_t>(bits << (64 - 8 * size)) >> (64 - 8 * size);
  if (size == 8) return std::bit_cast<double>(bits);
  if (size == 4) return std::bit_cast<float>(static_cast<uint32_t>(bits));
  return DecodePlainly(dtype, bits);
}

PlainValue ReadPlainly(const TensorView& tensor, int64_t index) {
  const std::byte* address = tensor.data;
  for (size_t axis = tensor.shape.size(); axis-- > 0; index /= tensor.shape[axis]) {
    address += index % tensor.shape[axis] * tensor.strides[axis];
  }
  const int size = SizeOf(tensor.dtype);
  if (!IsComplex(tensor.dtype)) return {ReadPart(tensor.dtype, address, size, tensor.byte_swapped)};
  return {ReadPart(tensor.dtype, address, size / 2, tensor.byte_swapped),
          ReadPart(tensor.dtype, address + size / 2, size / 2, tensor.byte_swapped)};
}

// In float64, but never 0 for long integers that round alike.
double Difference(long double a, long double b) {
  const auto rounded_a = static_cast<double>(a), rounded_b = static_cast<double>(b);
  return (rounded_a - rounded_b) + static_cast<double>((a - rounded_a) - (b - rounded_b));
}

double Length(double x, double y) {
  if (std::isinf(x) || std::isinf(y)) return HUGE_VAL;
  int exponent;
  std::frexp(std::max(std::fabs(x), std::fabs(y)), &exponent);
  x = std::ldexp(x, -exponent);
  y = std::ldexp(y, -exponent);
  return std::ldexp(std::sqrt(x * x + y * y), exponent);
}

double QuotientRoundedUp(double a, double b) {
  const double nearest = a / b;
  return std::fma(nearest, b, -a) < 0 ? std::nextafter(nearest, HUGE_VAL) : nearest;
}

bool IsPlainMismatch(PlainValue ref, PlainValue out, int64_t index, const Tolerance& tolerance,
                     Findings& findings) {
  if (ref.nan() || out.nan() || ref.infinite() || out.infinite()) {
    if (ref == out || (tolerance.equal_nan && ref.nan() && out.nan())) return false;
    findings.non_finite.ref_nans += ref.nan();
    findings.non_finite.out_nans += out.nan();
    findings.non_finite.ref_infinities += ref.infinite();
    findings.non_finite.out_infinities += out.infinite();
    return true;
  }
  const double error =
      Length(Difference(out.real, ref.real), Difference(out.imaginary, ref.imaginary));
  const double scale =
      std::min(Length(static_cast<double>(ref.real), static_cast<double>(ref.imaginary)), DBL_MAX);
  if (error <= tolerance.atol + tolerance.rtol * scale) return false;
  Extremes& extremes = findings.extremes;
  if (error > extremes.absolute.error) extremes.absolute = {error, index};
  const double relative = QuotientRoundedUp(error, scale);
  if (relative > extremes.relative.error) extremes.relative = {relative, index};
  const double excess = error - (tolerance.atol + tolerance.rtol * scale);
  extremes.atol_missing = std::max(extremes.atol_missing, excess);
  extremes.rtol_missing = std::max(extremes.rtol_missing, QuotientRoundedUp(excess, scale));
  return true;
}

void NotePosition(AxisSpread& axis, int64_t position, int64_t bits) {
  axis.first = std::min(axis.first, position);
  axis.last = std::max(axis.last, position);
  axis.bits_in_any |= bits;
  axis.bits_in_all &= bits;
}

Number AsNumber(PlainValue value) {
  const auto real = static_cast<double>(value.real);
  return {real, static_cast<double>(value.imaginary),
          std::isfinite(real) ? static_cast<double>(value.real - real) : 0};
}

}  // namespace

double DecodePlainly(Dtype dtype, uint32_t bits) {
  const int width = 8 * SizeOf(dtype);
  const int exponent_bits = dtype == Dtype::kBfloat16 ? 8 : (dtype == Dtype::kFloat8E4M3 ? 4 : 5);
  const int fractions = 1 << (width - 1 - exponent_bits), exponents = 1 << exponent_bits;
  const int fraction = bits % fractions, exponent = bits / fractions % exponents;
  const double sign = bits >> (width - 1) ? -1 : 1;
  if (exponent == exponents - 1) {
    if (dtype != Dtype::kFloat8E4M3) return fraction == 0 ? sign * HUGE_VAL : NAN;
    if (fraction == fractions - 1) return NAN;
  }
  return sign * std::ldexp((exponent > 0) + static_cast<double>(fraction) / fractions,
                           std::max(exponent, 1) - (exponents / 2 - 1));
}

Comparison ComparePlainly(const TensorView& ref, const TensorView& out,
                          const Tolerance& tolerance) {
  Comparison result;
  Spread& spread = result.findings.spread;
  const Grid grid = GridOf(ref);
  for (int64_t index = 0, elements = ref.elements(); index < elements; ++index) {
    const PlainValue expected = ReadPlainly(ref, index), actual = ReadPlainly(out, index);
    if (!IsPlainMismatch(expected, actual, index, tolerance, result.findings)) continue;
    const ElementPair pair{AsNumber(expected), AsNumber(actual)};
    if (spread.count++ == 0) {
      spread.first_index = index;
      result.first = pair;
    }
    if (result.findings.extremes.absolute.index == index) result.worst_absolute = pair;
    if (result.findings.extremes.relative.index == index) result.worst_relative = pair;
    const int64_t row = index / grid.columns, column = index % grid.columns;
    NotePosition(spread.rows, row, row);
    NotePosition(spread.columns, column, column - column % 32);
    spread.column_residues |= 1U << column % 32;
    ++result.cells[(row >> grid.row_shift) * Grid::kColumns + (column >> grid.column_shift)];
  }
  return result;
}

}  // namespace proctor
