#pragma once

#include <vector>

#include "runner/cli/command.h"
#include "runner/select/select.h"

namespace proctor {

// The options that `select` and `test` share.
inline void AddSelectOptions(SelectOptions& select, std::vector<Option>& options) {
  options.push_back({"--changed-files", &select.changed_files,
                     "A file that lists the changed files, one a line"});
  options.push_back({"--changed-since", &select.changed_since,
                     "A git revision; changes count from its merge base with HEAD"});
  options.push_back(
      {"--ignore", &select.ignore,
       "A glob for changed files that need no step, such as '*.md'; may be repeated"});
}

}  // namespace proctor
