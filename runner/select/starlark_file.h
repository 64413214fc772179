#pragma once

// What a query does not tell of BUILD, .bzl and WORKSPACE files, read from their text. Each list
// may have too much, and never too little.

#include <string>
#include <string_view>
#include <vector>

namespace proctor {

struct StarlarkFile {
  // Labels of .bzl files.
  std::vector<std::string> loads;
  // Every string that looks like a label of this workspace.
  std::vector<std::string> labels;
  // The values of `path = "..."`, as a local repository is named.
  std::vector<std::string> paths;
  // The patterns of its glob() calls; `**` for one that is not a plain list of strings.
  std::vector<std::string> globs;
};

StarlarkFile ScanStarlark(std::string_view text);

}  // namespace proctor
