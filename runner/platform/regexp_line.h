#pragma once

#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace proctor {

// Turns `file.py::test_dot[r"REGEX"]@regexp`, a line of the lists that Intel's Triton keeps for
// pytest-skip, into a `re:` pattern. As there, REGEX must match the start of the case's parameters.
// Any other text comes back as it is.
absl::StatusOr<std::string> TranslateRegexpLine(std::string_view text);

}  // namespace proctor
