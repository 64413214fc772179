#include "runner/tensor/compare.h"

#include "runner/tensor/block_scan.h"

namespace proctor {
namespace {

enum class Goal { kVerdict, kFindings };

// Bit k is whether `sifted[k]` is of this kind.
uint32_t MaskOf(const Sifted* sifted, Sifted kind) {
  static_assert(std::endian::native == std::endian::little);
  uint32_t mask = 0;
  for (int i = 0; i < 32; i += 8) {
    const auto bytes = ReadAs<uint64_t>(reinterpret_cast<const std::byte*>(sifted + i));
    mask |= (((bytes / kind) & 0x0101010101010101) * 0x0102040810204080 >> 56) << i;
  }
  return mask;
}

struct PartialComparison : Comparison {
  void Merge(const Comparison& other) {
    if (other.mismatches() == 0) return;
    findings.Merge(other.findings);
    for (int cell = 0; cell < Grid::kCells; ++cell) cells[cell] += other.cells[cell];
  }
};

Comparison Scan(const TensorView& refs, const TensorView& outs, const Tolerance& tolerance,
                const VectorLoops& loops, Goal goal) {
  const Grid grid = GridOf(refs);
  const auto examine = [&](Comparison& part, int64_t index, int count, Block ref, Block out) {
    if (loops.surely_match(ref, out, count, tolerance)) return true;
    Findings& findings = part.findings;
    Sifted sifted[kBlockElements] = {};
    loops.sift(ref, out, count, tolerance, findings.extremes, sifted);
    for (int run = 0; run < count; run += 32) {
      uint32_t mismatches = MaskOf(sifted + run, kSiftedMismatch);
      uint32_t left = MaskOf(sifted + run, kSiftedUndecided);
      if (tolerance.ulps.given()) left |= std::exchange(mismatches, 0);
      for (; left != 0; left &= left - 1) {
        const int i = run + LowestBit(left);
        if (Judge(ref[i], out[i], index + i, tolerance, findings.extremes, findings.non_finite)) {
          mismatches |= 1U << LowestBit(left);
        }
      }
      if (mismatches == 0) continue;
      findings.spread.Add(grid, index + run, mismatches,
                          [&](int cell, int added) { part.cells[cell] += added; });
    }
    return goal == Goal::kFindings || part.mismatches() == 0;
  };
  return ScanBlocks<PartialComparison>(examine, refs, outs);
}

bool Match(const TensorView& ref, const TensorView& out, const Tolerance& tolerance,
           const VectorLoops& loops) {
  return Scan(ref, out, tolerance, loops, Goal::kVerdict).mismatches() == 0;
}

}  // namespace

Comparison Compare(const TensorView& ref, const TensorView& out, const Tolerance& tolerance,
                   const VectorLoops& loops) {
  if (const auto reordered = InMemoryOrder(ref, out)) {
    if (Match(reordered->first, reordered->second, tolerance, loops)) return {};
  }
  Comparison result = Scan(ref, out, tolerance, loops, Goal::kFindings);
  if (result.mismatches() == 0) return result;
  BlockReader refs(ref), outs(out);
  const auto at = [&](int64_t index) {
    return index < 0 ? ElementPair() : ElementPair{refs.ReadOne(index), outs.ReadOne(index)};
  };
  result.first = at(result.findings.spread.first_index);
  result.worst_absolute = at(result.findings.extremes.absolute.index);
  result.worst_relative = at(result.findings.extremes.relative.index);
  return result;
}

bool ZerosWouldMatch(const TensorView& ref, const Tolerance& tolerance) {
  static constexpr std::byte kZero[SizeOf(Dtype::kComplex128)] = {};
  const Dtype dtype =
      ref.dtype == Dtype::kFloat8E8M0 ? Dtype::kFloat32 : ref.dtype;  // It has no 0.
  const TensorView zeros{kZero, dtype, ref.shape, std::vector<int64_t>(ref.shape.size())};
  const auto [refs, outs] = InMemoryOrder(ref, zeros).value_or(std::pair(ref, zeros));
  return Match(refs, outs, tolerance, SupportedVectorLoops().front());
}

}  // namespace proctor
