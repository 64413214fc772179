#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "runner/init/project.h"
#include "runner/init/pytest_settings.h"

namespace proctor {

enum class TestKind { kPytest, kUnittest };

struct TestFiles {
  std::map<std::string, TestKind> tests;
  // Named like tests, and with no case in them: a plain step of one would be red.
  std::set<std::string> empty;
  // A library that they import, if one takes seconds to.
  std::string slow_import;
};

bool IsNamedLikeATest(const std::string& path, const PytestSettings& settings);

// The files below `folder` that pytest or unittest's discovery would run.
TestFiles FindTestFiles(const Project& project, const std::string& folder,
                        const PytestSettings& settings);

}  // namespace proctor
