#pragma once

#include <span>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "runner/base/file.h"
#include "runner/framework/events.h"

namespace proctor {

// The list that pytest keeps for --lf. Each process of a step writes over it with what it alone
// knows, and one that dies writes nothing.
class LastFailures {
 public:
  // The file's text when the step first asked, so that all its processes collect the same cases.
  const std::string& AtStart(const fs::path& file);
  void NoteFile(const CaseName& file);
  void NoteCases(std::span<const CaseName> cases);
  // Does nothing if pytest keeps no list.
  void Write(std::span<const Case> cases) const;

 private:
  fs::path file_;
  std::string at_start_;
  // By our ids: those of all files, and of the cases where they differ.
  absl::flat_hash_map<std::string, std::string> pytest_ids_;
};

}  // namespace proctor
