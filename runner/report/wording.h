#pragma once

// How every renderer words a case, a cause, a count and a time.

#include <string>
#include <string_view>

#include "runner/junit/model.h"
#include "runner/junit/totals.h"

namespace proctor {

// The case's id, else `classname::name`.
std::string TitleOf(std::string_view id, std::string_view classname, std::string_view name);

// Whether the case stands for a whole file or step, whose own cases were never collected.
bool StandsForMany(const Case& result, const StepFacts& step);

// The command that runs the case again, or the step if `id` is empty. Empty if none is known.
std::string RepeatCommand(const StepFacts& step, std::string_view id);

// "PLATFORM=metax ", to start such a command. Empty if the step has no platform.
std::string PlatformAssignment(const StepFacts& step);

// The start of what went wrong, on one line.
std::string HeadlineOf(const Detail& detail);

// The headline with numbers and addresses masked: cases with the same key have the same cause.
std::string CauseKeyOf(std::string_view headline);

// With the marks broken up that GitHub and Azure obey anywhere in a line of output.
std::string WithoutCiCommands(const std::string& text);

// "0.25 s", "3 min 20 s", "2 h 5 min".
std::string Elapsed(double seconds);
// "12 cases: 9 passed, 1 failed, 2 skipped".
std::string TotalsInWords(const Totals& totals);

}  // namespace proctor
