// Preloaded into a GoogleTest binary, so that an asynchronous CUDA fault is blamed on the case that
// launched it. GoogleTest is linked statically and cannot be hooked, but it prints each verdict
// through libc: just before that, this waits for the device, and ends the process if it is broken.
// runner/python/proctor/_cuda.py does the same for Python.

#include <dlfcn.h>
#include <unistd.h>

#include <cstdarg>
#include <cstring>
#include <initializer_list>

// <cstdio> would bring inline definitions of the functions that this file replaces.
extern "C" {
extern void* stdout;
int dprintf(int fd, const char* format, ...);
int fflush(void* stream);
}

namespace {

constexpr int kNotInitialized = 3;

// The errors after which, by the driver's documentation, the process must be restarted.
bool IsSticky(int error) {
  for (const int sticky : {214, 220, 226, 700, 702, 710, 714, 715, 716, 717, 718, 719, 721, 911}) {
    if (error == sticky) return true;
  }
  return false;
}

template <typename... Arguments>
int Call(void* library, const char* name, Arguments... arguments) {
  return reinterpret_cast<int (*)(Arguments...)>(dlsym(library, name))(arguments...);
}

// Touches only contexts that exist.
int PendingFault(void* driver) {
  int count = 0;
  void* current = nullptr;
  if (Call(driver, "cuDeviceGetCount", &count) == kNotInitialized) return 0;
  Call(driver, "cuCtxGetCurrent", &current);
  int error = current != nullptr ? Call(driver, "cuCtxSynchronize") : 0;
  for (int device = 0; device < count && !IsSticky(error); ++device) {
    unsigned flags = 0;
    int active = 0;
    void* context = nullptr;
    Call(driver, "cuDevicePrimaryCtxGetState", device, &flags, &active);
    if (active == 0 || (error = Call(driver, "cuDevicePrimaryCtxRetain", &context, device)) != 0)
      continue;
    if (context != current && Call(driver, "cuCtxPushCurrent_v2", context) == 0) {
      error = Call(driver, "cuCtxSynchronize");
      Call(driver, "cuCtxPopCurrent_v2", &context);
    }
    Call(driver, "cuDevicePrimaryCtxRelease_v2", device);
  }
  return IsSticky(error) ? error : 0;
}

void CheckBeforeVerdict(const char* format) {
  if (format == nullptr || format[0] != '[') return;
  if (strcmp(format, "[       OK ] ") != 0 && strcmp(format, "[  FAILED  ] ") != 0 &&
      strcmp(format, "[  SKIPPED ] ") != 0) {
    return;
  }
  static void* driver = nullptr;
  if (driver == nullptr) driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  const int fault = driver != nullptr ? PendingFault(driver) : 0;
  if (fault == 0) return;
  const char* text = "";
  Call(driver, "cuGetErrorString", fault, &text);
  fflush(stdout);
  dprintf(STDOUT_FILENO, "[  DEVICE  ] CUDA error: %s (%d)\n", text, fault);
  _exit(1);
}

template <typename Function>
Function* InLibc(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

}  // namespace

// Compilers turn GoogleTest's one call of vprintf into any of these four.
extern "C" {

int vfprintf(void* stream, const char* format, va_list values) {
  static auto* const real = InLibc<decltype(vfprintf)>("vfprintf");
  CheckBeforeVerdict(format);
  return real(stream, format, values);
}

int __vfprintf_chk(void* stream, int flag, const char* format, va_list values) {
  static auto* const real = InLibc<decltype(__vfprintf_chk)>("__vfprintf_chk");
  CheckBeforeVerdict(format);
  return real(stream, flag, format, values);
}

int vprintf(const char* format, va_list values) { return vfprintf(stdout, format, values); }

int __vprintf_chk(int flag, const char* format, va_list values) {
  return __vfprintf_chk(stdout, flag, format, values);
}
}
