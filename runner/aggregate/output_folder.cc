#include "runner/aggregate/output_folder.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "runner/base/status.h"

namespace proctor {
namespace {

constexpr std::string_view kInPlaceMark = "merged-in-place";

}  // namespace

bool StaysInside(const fs::path& name) {
  return !name.empty() && name.is_relative() &&
         std::find(name.begin(), name.end(), "..") == name.end();
}

OutputFolder::OutputFolder(const fs::path& path) : path_(path) {
  const std::string list = ReadFile(path / kListName).value_or("");
  for (const std::string_view line : Split(list, '\n')) {
    merged_in_place_ |= line == kInPlaceMark;
    const size_t space = line.find(' ');
    if (space == line.npos || !StaysInside(line.substr(space + 1))) continue;
    earlier_stamps_.emplace(line.substr(space + 1), line.substr(0, space));
  }
}

std::string OutputFolder::StampOf(const std::string& name) const {
  struct stat facts;
  if (lstat((path_ / name).c_str(), &facts) != 0) return "absent";
  return Cat(facts.st_size, "@", facts.st_mtim.tv_sec, ".", facts.st_mtim.tv_nsec);
}

bool OutputFolder::WroteEarlier(const std::string& name) const {
  const auto found = earlier_stamps_.find(name);
  return found != earlier_stamps_.end() && found->second == StampOf(name);
}

absl::Status OutputFolder::Write(const std::string& name, std::string_view contents) {
  Record(name);
  return WriteFile(path_ / name, contents);
}

absl::Status OutputFolder::Finish(const std::function<bool(const std::string&)>& keep) {
  for (const auto& [name, stamp] : earlier_stamps_) {
    if (written_.contains(name) || !WroteEarlier(name)) continue;
    if (keep(name)) {
      Record(name);
      continue;
    }
    unlink((path_ / name).c_str());
    fs::path folder = fs::path(name).parent_path();
    while (folder.has_parent_path() && rmdir((path_ / folder).c_str()) == 0) {
      folder = folder.parent_path();
    }
  }
  std::string list = merged_in_place_ ? Cat(kInPlaceMark, "\n") : "";
  for (const std::string& name : written_) Append(list, StampOf(name), " ", name, "\n");
  return WriteFile(path_ / kListName, list);
}

}  // namespace proctor
