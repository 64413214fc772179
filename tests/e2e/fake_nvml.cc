// Stands in for NVIDIA's management library on hosts with no GPU. Each line of the file
// $FAKE_GPUS is a device: model, capability major and minor, GiB in all, GiB free. A device with no
// memory has fallen off the bus, one of the model `split` has two MIG instances, and one of the
// model `hot` is throttled.

#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace {

struct Gpu {
  char model[64];
  int major, minor;
  unsigned long long total_gib, free_gib;
} gpus[8], instances[2];
unsigned count;

bool IsInstance(const Gpu* gpu) { return gpu == &instances[0] || gpu == &instances[1]; }

}  // namespace

extern "C" {

int nvmlInit_v2() {
  FILE* file = std::fopen(std::getenv("FAKE_GPUS"), "r");
  count = 0;
  for (Gpu& gpu : gpus) {
    count += std::fscanf(file, "%63s %d %d %llu %llu", gpu.model, &gpu.major, &gpu.minor,
                         &gpu.total_gib, &gpu.free_gib) == 5;
  }
  return std::fclose(file);
}

int nvmlSystemGetDriverVersion(char* text, unsigned size) {
  return std::snprintf(text, size, "1.2.3") < 0;
}

int nvmlDeviceGetCount_v2(unsigned* result) {
  *result = count;
  return 0;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, Gpu** gpu) {
  constexpr int kGpuIsLost = 15;
  *gpu = &gpus[index];
  return gpus[index].total_gib == 0 ? kGpuIsLost : 0;
}

int nvmlDeviceGetUUID(Gpu* gpu, char* text, unsigned size) {
  if (IsInstance(gpu)) return std::snprintf(text, size, "MIG-%tdfake", gpu - instances) < 0;
  return std::snprintf(text, size, "GPU-%tdfake", gpu - gpus) < 0;
}

int nvmlDeviceGetHandleByUUID(const char* uuid, Gpu** gpu) {
  *gpu = &gpus[std::atoi(uuid + std::strlen("GPU-"))];
  return 0;
}

int nvmlDeviceGetCurrentClocksThrottleReasons(Gpu* gpu, unsigned long long* reasons) {
  constexpr int kIdle = 0x1, kPowerCap = 0x4, kThermal = 0x20;
  *reasons = std::strcmp(gpu->model, "hot") == 0 ? kPowerCap | kThermal : kIdle;
  return 0;
}

int nvmlDeviceGetMigMode(Gpu* gpu, unsigned* current, unsigned*) {
  *current = std::strcmp(gpu->model, "split") == 0;
  return 0;
}

int nvmlDeviceGetMaxMigDeviceCount(Gpu*, unsigned* most) {
  *most = 2;
  return 0;
}

int nvmlDeviceGetMigDeviceHandleByIndex(Gpu* gpu, unsigned index, Gpu** instance) {
  *(*instance = &instances[index]) = *gpu;
  return 0;
}

int nvmlDeviceGetGpuInstanceId(Gpu* instance, unsigned* id) {
  *id = instance == instances ? 1 : 13;
  return 0;
}

int nvmlDeviceGetComputeInstanceId(Gpu*, unsigned* id) {
  *id = 0;
  return 0;
}

int nvmlDeviceGetName(Gpu* gpu, char* text, unsigned size) {
  return std::snprintf(text, size, "%s", gpu->model) < 0;
}

int nvmlDeviceGetCudaComputeCapability(Gpu* gpu, int* major, int* minor) {
  *major = gpu->major;
  *minor = gpu->minor;
  return 0;
}

int nvmlDeviceGetMemoryInfo(Gpu* gpu, unsigned long long* total_free_used) {
  total_free_used[0] = gpu->total_gib << 30;
  total_free_used[1] = gpu->free_gib << 30;
  return 0;
}
}
