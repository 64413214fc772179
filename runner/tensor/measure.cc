#include "runner/tensor/measure.h"

#include "runner/tensor/block_scan.h"

namespace proctor {

// The vector loops settle a block, unless it has a pair that needs a closer look.
Distances Measure(const TensorView& ref, const TensorView& out, const TensorView* exact,
                  const Tolerance& tolerance, const VectorLoops& loops) {
  const auto errors = [&](Distances& part, int64_t, int count, Block exacts, Block refs,
                          Block outs) {
    double exact_buffer[kBlockElements], buffer[kBlockElements];
    const std::byte* wide = loops.widen(exacts, count, exact_buffer);
    const double of_ref = loops.largest_error(wide, loops.widen(refs, count, buffer), count);
    const double of_out = loops.largest_error(wide, loops.widen(outs, count, buffer), count);
    if (of_ref <= DBL_MAX && of_out <= DBL_MAX) {
      part.Merge({of_ref, of_out});
    } else {
      for (int i = 0; i < count; ++i)
        part.AddErrors(exacts[i], refs[i], outs[i], tolerance.equal_nan);
    }
    return true;
  };
  const auto steps = [&](Distances& part, int64_t, int count, Block refs, Block outs) {
    double ref_buffer[kBlockElements], out_buffer[kBlockElements];
    const uint64_t most = loops.most_steps(loops.widen(refs, count, ref_buffer),
                                           loops.widen(outs, count, out_buffer), count, tolerance);
    if (most != UlpBound::kInfinitelyFar) {
      part.Merge({.steps = most});
    } else {
      for (int i = 0; i < count; ++i) part.AddSteps(refs[i], outs[i], tolerance);
    }
    return true;
  };
  return exact != nullptr ? ScanBlocks<Distances>(errors, *exact, ref, out)
                          : ScanBlocks<Distances>(steps, ref, out);
}

}  // namespace proctor
