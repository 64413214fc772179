#pragma once

// What a command is for, as far as its words tell.

#include <optional>
#include <span>
#include <string>

#include "runner/importer/symbols.h"

namespace proctor {

enum class Purpose {
  kShows,         // Only prints, or tidies up processes: `nvidia-smi`, `pip list`.
  kChecks,        // Is run for its status: `grep`, `diff`.
  kPrepares,      // Changes files: `cmake`, `git clone`.
  kChangesHost,   // `pip uninstall`, `conda install`.
  kNeedsAPerson,  // No step should run it: `apt-get`, `docker`.
  kFramework,     // pytest, unittest, CTest or GoogleTest.
  kTests,         // Is named like a test, or starts several ranks.
  kAsks,          // A question where its status is looked at, and else a test: `python -c`.
  kUnknown,
};

Purpose PurposeOf(const Words& words);

bool IsPython(const std::string& program);
bool IsLauncher(const std::string& program);

// Whether shell that changes files starts as tidying up or taking notes does.
bool LooksLikeTidying(const std::string& text);

struct PipInstall {
  // PEP 508 lines, and options with their values, such as `-r FILE`.
  Words requirements;
  Words wheels;
};

// Nothing unless it is a `pip install` that `requirements` and `wheels` can stand for.
std::optional<PipInstall> ReadPipInstall(const Words& words, const std::string& cwd,
                                         Symbols& symbols);

}  // namespace proctor
