#pragma once

#include <string>
#include <vector>

#include "runner/why/diagnosis.h"

namespace proctor {

// What `proctor why` prints.
struct Explanation {
  std::string id;
  std::string step;
  std::string platform;
  size_t predecessor_count = 0;
  Diagnosis diagnosis;
  std::vector<std::string> before;  // The ids of its `shown_after`.
  std::string message;              // Of the failure that `command` shows.
  std::string command;
  std::vector<std::string> notes;
  double seconds = 0;
};

std::string ExplanationAsText(const Explanation& explanation);
std::string ExplanationAsJson(const Explanation& explanation);

}  // namespace proctor
