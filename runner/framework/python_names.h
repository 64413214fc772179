#pragma once

#include <string_view>

#include "runner/framework/events.h"

namespace proctor {

// The classname and name that pytest's JUnit writer gives to `alias`, or to `id` if it is empty.
CaseName NamePythonCase(std::string_view id, std::string_view alias = "");

}  // namespace proctor
