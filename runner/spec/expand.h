#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace proctor {

struct Expansions {
  const std::map<std::string, std::string, std::less<>>& variables;
  // Labels to absolute paths.
  const std::map<std::string, std::string>& rootpaths;
};

// Replaces ${NAME}, ${NAME:-default}, $(rootpath LABEL) and $$. Any other dollar stays, and values
// are not expanded again. An unset variable is NotFound, with its name as the message.
absl::StatusOr<std::string> Expand(std::string_view text, const Expansions& expansions);

// The text that expands to `literal`.
std::string EscapeDollars(std::string_view literal);

}  // namespace proctor
