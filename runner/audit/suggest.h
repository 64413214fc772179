#pragma once

#include <string>
#include <string_view>

#include "runner/audit/evidence.h"

namespace proctor {

// A `skips:` section for the cases that turned the runs red, with an entry for each cause. A case
// that also passed is `expect: flaky`. No pattern matches a case outside its entry.
std::string SuggestSkips(const Evidence& evidence);

// The first line of a failure's message, without the numbers and values that vary between cases.
std::string CauseOf(std::string_view message);

}  // namespace proctor
