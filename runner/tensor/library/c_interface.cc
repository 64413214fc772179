#include <dlfcn.h>

#include <cstdio>
#include <memory>
#include <stdexcept>

#include "cc/proctor/compare.h"
#include "runner/tensor/compare.h"
#include "runner/tensor/describe.h"
#include "runner/tensor/library/default_arithmetic.h"
#include "runner/tensor/library/device.h"

namespace proctor {
namespace {

// proctor_compare catches this, with std::bad_alloc.
void ThrowIf(const std::optional<std::string>& fault) {
  if (fault) throw std::runtime_error(*fault);
}

// Asks the driver only if the program has loaded it, since no pointer is a device's otherwise.
int DeviceOf(const void* pointer) {
  void* driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  if (driver == nullptr) return kProctorHost;
  constexpr int kMemoryTypeAttribute = 2, kOrdinalAttribute = 9, kDeviceMemory = 2;
  const auto get =
      reinterpret_cast<int (*)(void*, int, const void*)>(dlsym(driver, "cuPointerGetAttribute"));
  int type = 0, device = kProctorHost;
  if (get != nullptr && get(&type, kMemoryTypeAttribute, pointer) == 0 && type == kDeviceMemory) {
    get(&device, kOrdinalAttribute, pointer);
  }
  dlclose(driver);
  return device;
}

class Operand {
 public:
  explicit Operand(const ProctorTensor& tensor) {
    const std::optional<Dtype> dtype = FindDtype(&DtypeFacts::name, tensor.dtype);
    if (!dtype) ThrowIf("the dtype " + std::string(tensor.dtype) + " is not supported; convert it");
    if (tensor.rank < 0 || tensor.rank > kMaxRank) ThrowIf("a tensor may have at most 64 axes");
    const std::vector<int64_t> shape(tensor.shape, tensor.shape + tensor.rank);
    if (!DenseSize(*dtype, shape)) ThrowIf("no tensor has the shape " + FormatShape(shape));
    view = DenseView(static_cast<const std::byte*>(tensor.data), *dtype, shape);
    if (tensor.strides != nullptr)
      view.strides.assign(tensor.strides, tensor.strides + tensor.rank);
    if (tensor.data == nullptr && view.elements() > 0) ThrowIf("a tensor's pointer is null");
    view.byte_swapped = tensor.byte_swapped != 0;
    device = tensor.device == kProctorFindDevice ? DeviceOf(tensor.data) : tensor.device;
  }

  bool FitsTheKernel() const {
    auto bits = reinterpret_cast<intptr_t>(view.data);
    for (const int64_t stride : view.strides) bits |= stride;
    return device != kProctorHost && !view.byte_swapped && bits % PartSize(view.dtype) == 0;
  }

  void MoveToHost(void* stream) {
    if (device == kProctorHost) return;
    int64_t lowest = 0, end = SizeOf(view.dtype);
    for (size_t axis = 0; axis < view.shape.size(); ++axis) {
      (view.strides[axis] < 0 ? lowest : end) += (view.shape[axis] - 1) * view.strides[axis];
    }
    copy_ = std::make_unique_for_overwrite<std::byte[]>(end - lowest);
    ThrowIf(CopyToHost(view.data + lowest, end - lowest, {device, stream}, copy_.get()));
    view.data = copy_.get() - lowest;
  }

  TensorView view;
  int device;

 private:
  std::unique_ptr<std::byte[]> copy_;
};

Comparison CompareWhereTheyLie(Operand& ref, Operand& out, const Tolerance& tolerance,
                               void* stream) {
  Comparison result;
  if (ref.view.elements() == 0) return result;
  if (ref.device != kProctorHost && out.device != kProctorHost && ref.device != out.device) {
    ThrowIf("the tensors are on two devices; copy one to the other's device or to the host");
  }
  if (!ref.FitsTheKernel() || !out.FitsTheKernel()) {
    ref.MoveToHost(stream);
    out.MoveToHost(stream);
    return Compare(ref.view, out.view, tolerance);
  }
  const DeviceStream where{ref.device, stream};
  if (const auto reordered = InMemoryOrder(ref.view, out.view)) {
    ThrowIf(CompareOnDevice(reordered->first, reordered->second, tolerance, where, result));
    if (result.mismatches() == 0) return result;
  }
  ThrowIf(CompareOnDevice(ref.view, out.view, tolerance, where, result));
  return result;
}

// Empty for a match.
std::string DescribeMismatch(Operand ref, Operand out, const ProctorOptions& options) {
  ToleranceRequest request{.equal_nan = options.equal_nan != 0};
  if (options.atol != nullptr) request.atol = *options.atol;
  if (options.rtol != nullptr) request.rtol = *options.rtol;
  ThrowIf(request.Fault());
  if (ref.view.shape != out.view.shape) return DescribeUnequalShapes(ref.view, out.view);
  const Comparison comparison =
      CompareWhereTheyLie(ref, out, request.For(ref.view.dtype, out.view.dtype), options.stream);
  if (comparison.mismatches() == 0) return "";
  const ComparedTensors compared(ref.view, out.view, request, comparison);
  return compared.Headline() + "\n" + compared.Details();
}

}  // namespace
}  // namespace proctor

int proctor_compare(const ProctorTensor* ref, const ProctorTensor* out,
                    const ProctorOptions* options, char* message, size_t capacity) {
  const proctor::DefaultArithmetic arithmetic;
  try {
    const std::string mismatch =
        proctor::DescribeMismatch(proctor::Operand(*ref), proctor::Operand(*out), *options);
    std::snprintf(message, capacity, "%s", mismatch.c_str());
    return mismatch.empty() ? kProctorMatch : kProctorMismatch;
  } catch (const std::exception& error) {
    std::snprintf(message, capacity, "%s", error.what());
    return kProctorCouldNotCompare;
  }
}

int proctor_supports_device(int device) { return !proctor::CheckDevice(device); }
