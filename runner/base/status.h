#pragma once

#include <cerrno>
#include <cstring>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "runner/base/text.h"

#define RETURN_IF_ERROR(expression)                                           \
  do {                                                                        \
    if (absl::Status returned_status = (expression); !returned_status.ok()) { \
      return returned_status;                                                 \
    }                                                                         \
  } while (false)

#define PROCTOR_JOIN_EXPANDED(a, b) a##b
#define PROCTOR_JOIN(a, b) PROCTOR_JOIN_EXPANDED(a, b)
#define PROCTOR_ASSIGN_THROUGH(holder, target, ...) \
  auto holder = (__VA_ARGS__);                      \
  if (!holder.ok()) return holder.status();         \
  target = *std::move(holder)
#define ASSIGN_OR_RETURN(target, ...) \
  PROCTOR_ASSIGN_THROUGH(PROCTOR_JOIN(status_or_, __LINE__), target, __VA_ARGS__)

namespace proctor {

// An error for the user to read: say what is wrong, where, and the remedy.
template <typename... Parts>
absl::Status Error(const Parts&... parts) {
  return absl::InvalidArgumentError(Cat(parts...));
}

// The parts, then the description of `errno`.
template <typename... Parts>
absl::Status SystemError(const Parts&... parts) {
  const char* cause = std::strerror(errno);
  return absl::UnavailableError(Cat(parts..., ": ", cause));
}

inline std::string MessageOf(const absl::Status& status) { return Cat(status.message()); }

}  // namespace proctor
