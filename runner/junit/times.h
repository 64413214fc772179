#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "absl/time/time.h"

namespace proctor {

// Reads `1.5`, `1.7e-05`, `14,029.255`, `0,160`, `1.234,5`, `12ms` and `00:01:02.5`. A lone comma
// is a decimal one. What is negative, absurd or no number gives 0.
double ParseSeconds(std::string_view text);

// With a point and three decimals, or six where `fine` and they differ: `0.250`, `0.000017`.
// Writes at most kMaxSecondsLength bytes, and returns their end.
inline constexpr size_t kMaxSecondsLength = 24;
char* FormatSeconds(double seconds, bool fine, char* out);
std::string FormatSeconds(double seconds, bool fine = false);

// As FormatSeconds rounds it, so that a sum of written times is the same when they are read back.
double RoundedToMillis(double seconds);

// ISO 8601, also with a space for the T. A time with no zone is taken as UTC.
std::optional<absl::Time> ParseTimestamp(std::string_view text);
std::string FormatTimestamp(absl::Time time);

}  // namespace proctor
