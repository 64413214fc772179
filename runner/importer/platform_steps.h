#pragma once

// The steps of one platform, from all its traces.

#include <set>
#include <vector>

#include "runner/importer/imported_step.h"
#include "runner/importer/runs.h"

namespace proctor {

// What the platforms together make of the script's lines.
struct Findings {
  Remarks problems;
  Remarks notes;
  // Lines that matter, and those of them that some step runs.
  Remarks wanted;
  std::set<Place> used;
  // Whether several steps repeat a preparation that changes files.
  bool shares_files = false;
};

// A test that all the traces run gets one step. One that only some run gets gates.
std::vector<ImportedStep> StepsOfAPlatform(std::vector<Trace>& traces, Symbols& symbols,
                                           Findings& findings);

}  // namespace proctor
