#include "runner/platform/percentage.h"

#include "re2/re2.h"
#include "runner/base/status.h"

namespace proctor {

absl::StatusOr<double> ParsePercentage(std::string_view text) {
  const std::string trimmed(Trim(text));
  double percent = 0;
  if (trimmed == "0" || RE2::FullMatch(trimmed, R"((\d{1,6}\.?\d*|\.\d+) *%)", &percent))
    return percent / 100;
  return Error("\"", text, "\" is no percentage; write it with its sign, as in 2% or 0.5%");
}

}  // namespace proctor
