#pragma once

// What GoogleTest prints.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runner/framework/events.h"

namespace proctor {

// From --gtest_list_tests. A launcher's ranks each print the list; cases are given once.
std::vector<CaseName> ParseGtestList(std::string_view listing);

struct GtestMarker {
  enum class Kind { kRun, kOk, kFailed, kSkipped, kDeviceFault, kBanner, kSection };
  Kind kind;
  std::string_view before;  // Output that did not end its line.
  std::string_view rest;

  std::string_view name() const { return rest.substr(0, rest.find_first_of(" ,\r\n")); }
};

std::optional<GtestMarker> FindGtestMarker(std::string_view line);

// The first failure or skip in a case's output.
Detail DescribeGtestOutput(Outcome outcome, std::string_view output);

}  // namespace proctor
