#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "runner/framework/adapter.h"

namespace proctor {

inline constexpr char kSanitizerFinding[] = "sanitizer";  // The type of its failure.

// Puts compute-sanitizer in front of the command.
absl::Status AddSanitizer(const std::string& tool, Invocation& invocation);

// The first finding in some output, with its kernel and source line as the message.
std::optional<Detail> FindSanitizerFinding(std::string_view output);

// Whether AddressSanitizer or LeakSanitizer had the last word. They exit with 1, as GoogleTest does
// for a failed case.
bool EndsInHostSanitizer(std::string_view output);

}  // namespace proctor
