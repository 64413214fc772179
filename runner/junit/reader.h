#pragma once

// Reads JUnit XML as tools really write it. Reading never fails: a missing, empty, foreign or
// damaged file gives its whole cases, and a suite with one error case that names the file.
// Nested suites come out flat, and totals in headers are ignored.

#include <functional>
#include <string_view>
#include <vector>

#include "runner/base/file.h"
#include "runner/junit/model.h"

namespace proctor {

inline constexpr size_t kMaxJunitFileSize = size_t{4} << 30;

// The `Detail::type` of the error case that stands for a bad file.
inline constexpr std::string_view kBadReportType = "bad-report";

std::vector<Suite> ReadJunitFile(const fs::path& path);

// Hands over one suite at a time, so that a large file need not fit in memory. The memory of
// whatever cases `take` leaves in the suite is used again.
void ForEachJunitSuite(const fs::path& path, const std::function<void(Suite&&)>& take);

// `file_name` is for messages.
std::vector<Suite> ParseJunit(std::string_view bytes, std::string_view file_name);

// A suite that stands for a report that cannot be used.
Suite BadReportSuite(std::string_view file_name, std::string message);

}  // namespace proctor
