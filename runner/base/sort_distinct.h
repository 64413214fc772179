#pragma once

#include <algorithm>
#include <vector>

namespace proctor {

// Sorts, and drops repeats.
template <typename Item>
void SortDistinct(std::vector<Item>& items) {
  std::sort(items.begin(), items.end());
  items.erase(std::unique(items.begin(), items.end()), items.end());
}

}  // namespace proctor
