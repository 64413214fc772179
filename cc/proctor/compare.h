#pragma once

// The C interface of libproctor_compare.so.

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { kProctorHost = -1, kProctorFindDevice = -2 };
enum { kProctorMatch = 0, kProctorMismatch = 1, kProctorCouldNotCompare = 2 };

struct ProctorTensor {
  const void* data;
  const char* dtype;  // As torch spells it: "float32", "bfloat16", "float8_e4m3fn".
  const int64_t* shape;
  const int64_t* strides;  // In bytes; null for a dense tensor in C order.
  int32_t rank;
  int32_t device;  // A CUDA device, kProctorHost or kProctorFindDevice.
  int32_t byte_swapped;
};

struct ProctorOptions {
  const double* atol;  // Null for the dtype's default.
  const double* rtol;
  void* stream;  // The cudaStream_t to wait for, if either tensor is on a device.
  int32_t equal_nan;
};

// Returns kProctorMatch, or writes why not to `message`, cut to `capacity` bytes with its NUL.
int proctor_compare(const struct ProctorTensor* ref, const struct ProctorTensor* out,
                    const struct ProctorOptions* options, char* message, size_t capacity);

// Whether the kernel can run on this CUDA device.
int proctor_supports_device(int device);

#ifdef __cplusplus
}
#endif
