#pragma once

#include <functional>
#include <nlohmann/json_fwd.hpp>
#include <string_view>

namespace proctor {

inline constexpr int kMaxEventDepth = 100;

// Parses a log's lines on several threads, and calls `use` for one event at a time, in their order.
// Returns the number of the first line that is no event, or 0.
size_t ForEachEvent(std::string_view log, const std::function<void(const nlohmann::json&)>& use);

}  // namespace proctor
