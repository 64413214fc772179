#pragma once

// The rule and the attributes that make the same call as a command of a script.

#include <map>
#include <string>

#include "runner/importer/trace.h"

namespace proctor {

// By name. One that is no list has one item, and the items of `env` are NAME=VALUE.
using StepAttributes = std::map<std::string, Words>;

struct StepCommand {
  std::string rule;
  // From its report, or else from what it runs. Other steps may want it too.
  std::string name;
  // Their values still hold marks.
  StepAttributes attributes;
  Exports env;
  Words unset;
  // How the step differs from the command, if it does.
  std::string note;
};

StepCommand ToStepCommand(const Invoked& command, Symbols& symbols);

}  // namespace proctor
