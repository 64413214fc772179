// Stands in for NVIDIA's driver, which CI lacks: one context, which a bad kernel breaks.

namespace {
int sticky_error = 0;
}

extern "C" {
void LaunchBadKernel() { sticky_error = 700; }
int cuCtxSynchronize() { return sticky_error; }
int cuDeviceGetCount(int* count) { return *count = 0; }
int cuCtxGetCurrent(void** context) {
  *context = &sticky_error;
  return 0;
}
int cuGetErrorString(int, const char** text) {
  *text = "an illegal memory access was encountered";
  return 0;
}
}
