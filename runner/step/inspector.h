#pragma once

#include <memory>
#include <string>

#include "re2/re2.h"
#include "runner/framework/events.h"
#include "runner/step/step.h"

namespace proctor {

inline constexpr char kDeviceFault[] = "device-fault";  // The type of its failure.

inline constexpr char kOutlastedItsTimeout[] = "it timed out";
inline constexpr char kSkippedForMemory[] = "it skipped itself for lack of memory";

// Looks over each try as it comes in, for what its framework cannot know.
class Inspector {
 public:
  explicit Inspector(const Step& step) : step_(step) {}

  struct Findings {
    bool spoils_process = false;
    bool ran_out_of_memory = false;
    // What it lacked, if another case may have had that. An assertion has no such excuse.
    std::string lack;
  };
  // Fails a try that has a device fault or a sanitizer's finding, and trims it.
  Findings Examine(Case& result, const std::string& device_fault = "");

  // Cuts texts harder as the step's total grows, so that memory stays bounded.
  void Trim(Case& result);

  static std::string LackOf(const Case& result);
  // The same, of a process that died.
  static std::string LackInLastWords(const std::string& output);

  // For a framework that ended early: the telling line of its output, with any known remedy.
  static std::string HintFrom(const std::string& output);

 private:
  bool HasFatalMessage(const Case& result);

  const Step& step_;
  std::unique_ptr<RE2> fatal_messages_;
  size_t kept_of_failures_ = 0;
  size_t kept_of_the_rest_ = 0;
};

}  // namespace proctor
