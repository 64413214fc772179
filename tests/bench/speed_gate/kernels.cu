// Times a short and a long kernel as people do: the median of many launches, each between two
// events. Usage: kernels LOG NAME=STEPS... It writes to $PROCTOR_RESULT, and adds a line to LOG.

#include <cuda_runtime.h>
#include <fcntl.h>
#include <sys/file.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>
#include <vector>

namespace {

constexpr int kBlocks = 128;
constexpr int kThreads = 128;

__global__ void Iterate(float* values, int steps) {
  const int i = blockIdx.x * kThreads + threadIdx.x;
  float value = values[i];
#pragma unroll 4
  for (int step = 0; step < steps; ++step) value = value * 0.999F + 0.001F;
  values[i] = value;
}

void Check(cudaError_t error) {
  if (error == cudaSuccess) return;
  std::fprintf(stderr, "%s\n", cudaGetErrorString(error));
  std::exit(1);
}

float MedianSeconds(float* values, int steps) {
  cudaEvent_t start, stop;
  Check(cudaEventCreate(&start));
  Check(cudaEventCreate(&stop));
  std::vector<float> times(steps < 20'000 ? 200 : 11);
  for (float& millis : times) {
    Check(cudaEventRecord(start));
    Iterate<<<kBlocks, kThreads>>>(values, steps);
    Check(cudaGetLastError());
    Check(cudaEventRecord(stop));
    Check(cudaEventSynchronize(stop));
    Check(cudaEventElapsedTime(&millis, start, stop));
  }
  std::sort(times.begin(), times.end());
  return times[times.size() / 2] / 1000;
}

}  // namespace

int main(int argc, char** argv) {
  float* values = nullptr;
  Check(cudaMalloc(&values, sizeof(float) * kBlocks * kThreads));
  Check(cudaMemset(values, 0, sizeof(float) * kBlocks * kThreads));
  // Copies that start side by side take turns at the timing.
  const int program = open(argv[0], O_RDONLY);
  flock(program, LOCK_EX);
  MedianSeconds(values, 1000);
  std::string json = "[";
  for (int i = 2; i < argc; ++i) {
    const char* name = std::strtok(argv[i], "=");
    const int steps = std::atoi(std::strtok(nullptr, ""));
    char entry[200];
    std::snprintf(entry, sizeof entry, R"(%s{"name": "%s", "value": %g, "unit": "s"})",
                  i > 2 ? ", " : "", name, MedianSeconds(values, steps));
    json += entry;
  }
  flock(program, LOCK_UN);
  const char* result = std::getenv("PROCTOR_RESULT");
  for (const char* path : {static_cast<const char*>(argv[1]), result}) {
    if (path != nullptr) std::fprintf(std::fopen(path, "a"), "%s]\n", json.c_str());
  }
}
