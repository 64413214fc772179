#include <dlfcn.h>

#include <cfenv>
#include <cstdio>
#include <memory>
#include <stdexcept>

#include "cc/proctor/compare.h"
#include "runner/tensor/comparer.h"
#include "runner/tensor/library/device.h"

namespace proctor {
namespace {

// proctor_compare catches this, with std::bad_alloc.
void ThrowIf(const std::optional<std::string>& fault) {
  if (fault) throw std::runtime_error(*fault);
}

// Asks the driver only if the program has loaded it, since no pointer is a device's otherwise.
// Waits for `stream` if the memory is pinned, as a copy into it may be under way.
int DeviceOf(const void* pointer, void* stream) {
  const std::unique_ptr<void, int (*)(void*)> driver(
      dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD), dlclose);
  if (driver == nullptr) return kProctorHost;
  constexpr int kMemoryTypeAttribute = 2, kOrdinalAttribute = 9, kDeviceMemory = 2;
  const auto get = reinterpret_cast<int (*)(void*, int, const void*)>(
      dlsym(driver.get(), "cuPointerGetAttribute"));
  int type = 0, device = kProctorHost;
  if (get == nullptr || get(&type, kMemoryTypeAttribute, pointer) != 0) return kProctorHost;
  if (type == kDeviceMemory) {
    get(&device, kOrdinalAttribute, pointer);
    return device;
  }
  constexpr int kNoContext = 201;  // Then this thread has no default stream.
  const int status =
      reinterpret_cast<int (*)(void*)>(dlsym(driver.get(), "cuStreamSynchronize"))(stream);
  if (status != 0 && status != kNoContext) {
    ThrowIf("CUDA: the stream failed with error " + std::to_string(status));
  }
  return kProctorHost;
}

TensorView ViewOf(const ProctorTensor& tensor) {
  const std::string_view name = tensor.dtype;
  const bool in_pairs = name == "float4_e2m1fn_x2";
  const bool packed = in_pairs || name.ends_with("_packed");
  const std::optional<Dtype> dtype =
      FindDtype(&DtypeFacts::name, packed ? name.substr(0, name.rfind('_')) : name);
  if (!dtype || (packed && PackedBits(*dtype) == 0)) {
    ThrowIf("the dtype " + std::string(name) + " is not supported; convert it");
  }
  if (tensor.rank < 0 || tensor.rank > kMaxRank) ThrowIf("a tensor may have at most 64 axes");
  std::vector<int64_t> shape(tensor.shape, tensor.shape + tensor.rank);
  if (!DenseSize(in_pairs ? Dtype::kUint16 : *dtype, shape)) {
    ThrowIf("no tensor has the shape " + FormatShape(shape));
  }
  if (in_pairs) (shape.empty() ? shape.emplace_back(1) : shape.back()) *= 2;
  TensorView view = DenseView(static_cast<const std::byte*>(tensor.data), *dtype, shape);
  if (tensor.strides != nullptr) {
    if (packed) ThrowIf("a packed tensor must be dense, with no strides");
    view.strides.assign(tensor.strides, tensor.strides + tensor.rank);
  }
  if (tensor.data == nullptr && view.elements() > 0) ThrowIf("a tensor's pointer is null");
  view.byte_swapped = tensor.byte_swapped != 0;
  view.packed = packed;
  return view;
}

class Operand {
 public:
  Operand(const ProctorTensor& tensor, void* stream)
      : view(ViewOf(tensor)),
        device(tensor.device == kProctorFindDevice ? DeviceOf(tensor.data, stream)
                                                   : tensor.device) {}

  bool FitsTheKernel() const {
    auto bits = reinterpret_cast<intptr_t>(view.data);
    for (const int64_t stride : view.strides) bits |= stride;
    return device != kProctorHost && !view.byte_swapped && bits % PartSize(view.dtype) == 0;
  }

  void MoveToHost(void* stream) {
    if (device == kProctorHost || view.elements() == 0) return;
    int64_t lowest = 0, end = SizeOf(view.dtype);
    for (size_t axis = 0; axis < view.shape.size(); ++axis) {
      (view.strides[axis] < 0 ? lowest : end) += (view.shape[axis] - 1) * view.strides[axis];
    }
    if (view.packed) end = PackedSize(view.dtype, view.elements());
    copy_ = std::make_unique_for_overwrite<std::byte[]>(end - lowest);
    ThrowIf(CopyToHost(view.data + lowest, end - lowest, {device, stream}, copy_.get()));
    view.data = copy_.get() - lowest;
  }

  TensorView view;
  int device;

 private:
  std::unique_ptr<std::byte[]> copy_;
};

class DeviceComparer : public Comparer {
 public:
  explicit DeviceComparer(DeviceStream where) : where_(where) {}

 private:
  Comparison ComparePass(const TensorView& ref, const TensorView& out,
                         const Tolerance& tolerance) const override {
    Comparison result;
    if (const auto reordered = InMemoryOrder(ref, out)) {
      ThrowIf(CompareOnDevice(reordered->first, reordered->second, tolerance, where_, result));
      if (result.mismatches() == 0) return result;
    }
    ThrowIf(CompareOnDevice(ref, out, tolerance, where_, result));
    return result;
  }

  Distances MeasurePass(const TensorView& ref, const TensorView& out, const TensorView* exact,
                        const Tolerance& tolerance) const override {
    Distances result;
    ThrowIf(MeasureOnDevice(ref, out, exact, tolerance, where_, result));
    return result;
  }

  DeviceStream where_;
};

// `operands` are the reference, the candidate and perhaps the precise result.
ComparedTensors CompareWhereTheyLie(std::vector<Operand>& operands, const ToleranceRequest& request,
                                    void* stream) {
  int device = kProctorHost;
  bool all_fit = true;
  for (const Operand& operand : operands) {
    all_fit &= operand.FitsTheKernel();
    if (operand.device == kProctorHost || operand.view.elements() == 0) continue;
    if (device != kProctorHost && device != operand.device) {
      ThrowIf("the tensors are on two devices; copy one to the other's device or to the host");
    }
    device = operand.device;
  }
  const TensorView &ref = operands[0].view, &out = operands[1].view;
  const TensorView* exact = operands.size() > 2 ? &operands[2].view : nullptr;
  if (all_fit) return DeviceComparer({device, stream}).Apply(request, ref, out, exact);
  for (Operand& operand : operands) operand.MoveToHost(stream);
  return Comparer().Apply(request, ref, out, exact);
}

// Empty for a match.
std::string DescribeMismatch(const ProctorTensor& ref, const ProctorTensor& out,
                             const ProctorOptions& options, const ProctorAccuracy& accuracy) {
  std::vector<Operand> operands;
  operands.reserve(3);
  for (const ProctorTensor* tensor : {&ref, &out, accuracy.exact}) {
    if (tensor != nullptr) operands.emplace_back(*tensor, options.stream);
  }
  const auto given = [](const double* bound) {
    return bound != nullptr ? std::optional(*bound) : std::nullopt;
  };
  ToleranceRequest request{given(options.atol), given(options.rtol), options.equal_nan != 0,
                           given(accuracy.ulps), given(accuracy.error_ratio)};
  ThrowIf(request.Complete(accuracy.exact != nullptr));
  const TensorView& refs = operands[0].view;
  if (accuracy.exact != nullptr && refs.shape != operands[2].view.shape) {
    ThrowIf(DescribeUnequalShapes(refs, operands[2].view, "the precise result"));
  }
  if (refs.shape != operands[1].view.shape) return DescribeUnequalShapes(refs, operands[1].view);
  const ComparedTensors compared = CompareWhereTheyLie(operands, request, options.stream);
  if (compared.comparison.mismatches() == 0) return "";
  return compared.Headline() + "\n" + compared.Details();
}

}  // namespace
}  // namespace proctor

int proctor_compare(const ProctorTensor* ref, const ProctorTensor* out,
                    const ProctorOptions* options, char* message, size_t capacity) {
  const ProctorAccuracy none = {};
  return proctor_compare_accuracy(ref, out, options, &none, message, capacity);
}

int proctor_compare_accuracy(const ProctorTensor* ref, const ProctorTensor* out,
                             const ProctorOptions* options, const ProctorAccuracy* accuracy,
                             char* message, size_t capacity) {
  // Subnormal numbers must count, even in a process where some library has them flushed to zero.
  // Threads started meanwhile inherit the setting.
  std::fenv_t callers;
  std::fegetenv(&callers);
  const std::unique_ptr<std::fenv_t, int (*)(const std::fenv_t*)> restore(&callers, std::fesetenv);
  std::fesetenv(FE_DFL_ENV);
  try {
    const std::string mismatch = proctor::DescribeMismatch(*ref, *out, *options, *accuracy);
    std::snprintf(message, capacity, "%s", mismatch.c_str());
    return mismatch.empty() ? kProctorMatch : kProctorMismatch;
  } catch (const std::exception& error) {
    std::snprintf(message, capacity, "%s", error.what());
    return kProctorCouldNotCompare;
  }
}

int proctor_supports_device(int device) { return !proctor::CheckDevice(device); }
