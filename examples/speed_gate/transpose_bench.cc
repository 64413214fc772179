#include <benchmark/benchmark.h>

#include <vector>

#ifdef BASELINE
#include "baseline/transpose.h"
#else
#include "current/transpose.h"
#endif

static void BM_Transpose(benchmark::State& state) {
  const int size = static_cast<int>(state.range(0));
  std::vector<float> in(static_cast<size_t>(size) * size, 1), out(in.size());
  for (auto _ : state) {
    Transpose(in.data(), out.data(), size);
    benchmark::DoNotOptimize(out.data());
    benchmark::ClobberMemory();
  }
}
BENCHMARK(BM_Transpose)->Arg(512)->Arg(1024);

BENCHMARK_MAIN();
