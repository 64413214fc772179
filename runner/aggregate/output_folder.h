#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <string_view>

#include "runner/base/file.h"

namespace proctor {

// The folder that reports go to, which others may write to as well. A list in it records our
// files, so that the next run removes those that it does not write again, and no others.
// Names are relative to the folder.
class OutputFolder {
 public:
  static constexpr std::string_view kListName = ".proctor-files";

  explicit OutputFolder(const fs::path& path);

  const fs::path& path() const { return path_; }
  // Whether an earlier run wrote the file, and nobody has changed it since.
  bool WroteEarlier(const std::string& name) const;

  bool WroteNow(const std::string& name) const { return written_.contains(name); }

  // Whether our JUnit files come from a search that took in this folder, and replaced none of its
  // inputs. Only then can another such search leave them out and lose nothing.
  bool merged_in_place() const { return merged_in_place_; }
  void set_merged_in_place(bool value) { merged_in_place_ = value; }

  absl::Status Write(const std::string& name, std::string_view contents);
  // For a file that the caller wrote.
  void Record(const std::string& name) { written_.insert(name); }
  // Removes the earlier files that were not written again, except those to `keep`.
  absl::Status Finish(const std::function<bool(const std::string&)>& keep);

 private:
  std::string StampOf(const std::string& name) const;

  fs::path path_;
  std::map<std::string, std::string> earlier_stamps_;
  std::set<std::string> written_;
  bool merged_in_place_ = false;
};

// Whether `name`, joined to a folder, stays inside it.
bool StaysInside(const fs::path& name);

}  // namespace proctor
