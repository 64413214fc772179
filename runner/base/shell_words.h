#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace proctor {

// Words as a person would type them at a shell, quoted only where they must be.
std::string QuoteWord(std::string_view word);
std::string QuoteWords(std::span<const std::string> words);

// Splits at spaces, with a shell's quotes and backslash. ${...} and $(...) stay whole and are not
// expanded.
absl::StatusOr<std::vector<std::string>> SplitWords(std::string_view line);

}  // namespace proctor
