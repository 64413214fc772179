#pragma once

// What `proctor history` prints.

#include <string>

#include "runner/history/query.h"

namespace proctor {

std::string RenderHistoryText(const HistoryAnswer& answer);
std::string RenderHistoryJson(const HistoryAnswer& answer);

}  // namespace proctor
