#include <cuda_runtime.h>

#include <algorithm>
#include <map>
#include <mutex>

#include "runner/tensor/library/device.h"
#include "runner/tensor/library/kernel.cuh"

#define RETURN_IF_CUDA_ERROR(call)                                \
  do {                                                            \
    if (const cudaError_t error = (call); error != cudaSuccess) { \
      return std::string("CUDA: ") + cudaGetErrorString(error);   \
    }                                                             \
  } while (false)

namespace proctor {
namespace {

__device__ uint64_t scratch_storage[sizeof(Scratch) / 8];

using Kernel = void (*)(Job);

Kernel KernelFor(const Layout& ref, const Layout& out) {
  struct Choice {
    Dtype ref;
    Dtype out;
    Kernel kernel;
  };
  using enum Dtype;
  static const Choice kChoices[] = {
      {kFloat32, kFloat32, CompareDense<kFloat32, kFloat32>},
      {kBfloat16, kBfloat16, CompareDense<kBfloat16, kBfloat16>},
      {kFloat16, kFloat16, CompareDense<kFloat16, kFloat16>},
      {kFloat32, kBfloat16, CompareDense<kFloat32, kBfloat16>},
      {kFloat32, kFloat16, CompareDense<kFloat32, kFloat16>},
  };
  for (const Layout* layout : {&ref, &out}) {
    if (!layout->dense() || reinterpret_cast<uintptr_t>(layout->data) % 16 != 0) {
      return CompareAnyLayout;
    }
  }
  for (const Choice& choice : kChoices) {
    if (choice.ref == ref.dtype && choice.out == out.dtype) return choice.kernel;
  }
  return CompareAnyLayout;
}

// Selects a device for this thread, and then gives the caller's back.
class DeviceScope {
 public:
  cudaError_t Enter(int device) {
    int current;
    if (const cudaError_t error = cudaGetDevice(&current); error != cudaSuccess) return error;
    if (current != device) previous_ = current;
    return cudaSetDevice(device);
  }
  ~DeviceScope() {
    if (previous_) cudaSetDevice(*previous_);
  }

 private:
  std::optional<int> previous_;
};

// Comparisons on one device take turns, since they share its scratch memory.
struct DeviceState {
  std::mutex mutex;
  // Whole pages of host memory, which the device writes.
  struct alignas(4096) {
    Comparison comparison;
  } shared;
};

DeviceState& StateOf(int device) {
  static std::mutex mutex;
  static auto& states = *new std::map<int, DeviceState>;
  const std::lock_guard lock(mutex);
  return states[device];
}

// Looked up on every call, because cudaDeviceReset drops the registration.
cudaError_t MapResult(DeviceState& state, void** on_device) {
  if (cudaHostGetDevicePointer(on_device, &state.shared, 0) == cudaSuccess) return cudaSuccess;
  const cudaError_t error =
      cudaHostRegister(&state.shared, sizeof state.shared, cudaHostRegisterMapped);
  return error != cudaSuccess ? error : cudaHostGetDevicePointer(on_device, &state.shared, 0);
}

}  // namespace

DeviceFault CheckDevice(int device) {
  DeviceScope scope;
  RETURN_IF_CUDA_ERROR(scope.Enter(device));
  cudaFuncAttributes attributes;
  RETURN_IF_CUDA_ERROR(cudaFuncGetAttributes(&attributes, CompareAnyLayout));
  return std::nullopt;
}

DeviceFault CompareOnDevice(const TensorView& ref, const TensorView& out,
                            const Tolerance& tolerance, DeviceStream where, Comparison& result) {
  DeviceScope scope;
  RETURN_IF_CUDA_ERROR(scope.Enter(where.device));
  DeviceState& state = StateOf(where.device);
  const std::lock_guard lock(state.mutex);
  int multiprocessors;
  void *scratch, *mapped_result;
  RETURN_IF_CUDA_ERROR(
      cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, where.device));
  RETURN_IF_CUDA_ERROR(cudaGetSymbolAddress(&scratch, scratch_storage));
  RETURN_IF_CUDA_ERROR(MapResult(state, &mapped_result));

  Job job{ref.elements(),
          tolerance,
          FloatScreen(tolerance),
          GridOf(ref),
          static_cast<Scratch*>(scratch),
          static_cast<Comparison*>(mapped_result),
          Layout(ref),
          Layout(out)};
  const auto blocks = static_cast<int>(std::min<int64_t>(
      {kBlocksPerMultiprocessor * multiprocessors, kMaxBlocks, job.elements / (kWarps * 512) + 1}));
  const auto stream = static_cast<cudaStream_t>(where.stream);
  void* arguments[] = {&job};
  state.shared.comparison = {};
  RETURN_IF_CUDA_ERROR(
      cudaLaunchKernel(KernelFor(job.ref, job.out), blocks, kThreads, arguments, 0, stream));
  RETURN_IF_CUDA_ERROR(cudaStreamSynchronize(stream));
  result = state.shared.comparison;
  return std::nullopt;
}

DeviceFault CopyToHost(const std::byte* from, size_t size, DeviceStream where, std::byte* to) {
  DeviceScope scope;
  RETURN_IF_CUDA_ERROR(scope.Enter(where.device));
  const auto stream = static_cast<cudaStream_t>(where.stream);
  RETURN_IF_CUDA_ERROR(cudaMemcpyAsync(to, from, size, cudaMemcpyDefault, stream));
  RETURN_IF_CUDA_ERROR(cudaStreamSynchronize(stream));
  return std::nullopt;
}

}  // namespace proctor
