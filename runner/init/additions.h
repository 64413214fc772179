#pragma once

#include <map>
#include <ostream>
#include <set>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "runner/init/project.h"

namespace proctor {

// All that `proctor init` or `proctor import` will write, by path from the project's root. It can
// only add to a file.
class Additions {
 public:
  explicit Additions(const Project& project) : project_(project), packages_(project.packages) {}

  // Paragraphs are set apart by a blank line.
  void Add(const std::string& path, const std::string& paragraph);
  // The whole text of a file that has new lines among its own.
  void Extend(const std::string& path, const std::string& text) { extended_[path] = text; }
  // Also makes the folder a package.
  void AddToBuildFile(const std::string& folder, const std::string& paragraph);

  // Before the other paragraphs that the BUILD file gets.
  void AddLoad(const std::string& folder, const std::string& line);

  // The package that a path in the folder will belong to; the root's if there is none yet.
  std::string PackageOf(const std::string& folder) const;
  const std::set<std::string>& Packages() const { return packages_; }
  // Whether a BUILD file can go in the folder, and take no file from the targets of one above it.
  bool CanBecomeAPackage(const std::string& folder) const;

  bool empty() const { return texts_.empty() && extended_.empty(); }
  void Print(std::ostream& out) const;
  // Names each file on `out`.
  absl::Status Write(std::ostream& out) const;

 private:
  const Project& project_;
  std::map<std::string, std::string> texts_;
  std::map<std::string, std::string> extended_;
  std::set<std::string> packages_;
};

}  // namespace proctor
