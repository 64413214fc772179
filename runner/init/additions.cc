#include "runner/init/additions.h"

#include <fcntl.h>

#include "absl/strings/str_replace.h"
#include "runner/base/status.h"
#include "runner/base/unique_fd.h"

namespace proctor {
namespace {

// What to write after `old`, in its line ends.
std::string Continuation(std::string_view old, std::string text) {
  if (!old.empty()) text.insert(0, old.ends_with('\n') ? "\n" : "\n\n");
  return Contains(old, "\r\n") ? absl::StrReplaceAll(text, {{"\n", "\r\n"}}) : text;
}

// In place, so that a link and the file's mode stay, and no byte of it is ever at risk.
absl::Status AppendToFile(const fs::path& path, std::string_view text) {
  RETURN_IF_ERROR(CreateFolder(path.parent_path()));
  const UniqueFd file(open(path.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666));
  if (!file || !WriteAll(file.get(), text).ok()) return SystemError("cannot write ", path.string());
  return absl::OkStatus();
}

}  // namespace

void Additions::Add(const std::string& path, const std::string& paragraph) {
  std::string& text = texts_[path];
  Append(text, text.empty() || paragraph.empty() ? "" : "\n", paragraph);
}

void Additions::AddToBuildFile(const std::string& folder, const std::string& paragraph) {
  packages_.insert(folder);
  Add(project_.BuildFile(folder), paragraph);
}

void Additions::AddLoad(const std::string& folder, const std::string& line) {
  packages_.insert(folder);
  std::string& text = texts_[project_.BuildFile(folder)];
  text.insert(0, text.empty() || text.starts_with("load(") ? line : line + "\n");
}

std::string Additions::PackageOf(const std::string& folder) const {
  return NearestOf(packages_, folder).value_or("");
}

bool Additions::CanBecomeAPackage(const std::string& folder) const {
  const std::optional<std::string> owner = NearestOf(project_.packages, folder);
  if (!owner) return true;
  if (*owner == folder) return false;
  const StarlarkFile build = project_.ReadBuildFile(*owner);
  const std::string inner = PathFrom(*owner, folder);
  return !build.HasStringWith(inner + "/") && !build.GlobsReachInto(inner);
}

void Additions::Print(std::ostream& out) const {
  for (const auto& [path, text] : texts_) {
    out << (project_.files.contains(path) ? "Would add to " : "Would create ") << path << ":\n\n"
        << text << '\n';
  }
  for (const auto& [path, text] : extended_) {
    out << (project_.files.contains(path) ? "Would extend " : "Would create ") << path << ":\n\n"
        << text << '\n';
  }
}

absl::Status Additions::Write(std::ostream& out) const {
  // Nothing is written if any file is one that we could not add to.
  std::map<std::string, std::string> bytes;
  for (const auto& [path, text] : texts_) {
    std::string old;
    if (std::error_code ignored; fs::exists(project_.root / path, ignored)) {
      ASSIGN_OR_RETURN(old, ReadTextFile(project_.root / path));
      if (access((project_.root / path).c_str(), W_OK) != 0) {
        return SystemError("cannot add to ", path);
      }
    }
    bytes[path] = Continuation(old, text);
  }
  for (const auto& [path, text] : extended_) {
    std::error_code ignored;
    const fs::path file = fs::weakly_canonical(project_.root / path, ignored);
    const fs::file_status old = fs::status(file, ignored);
    RETURN_IF_ERROR(WriteFile(file, text));
    if (fs::exists(old)) fs::permissions(file, old.permissions(), ignored);
    out << (project_.files.contains(path) ? "Added to " : "Created ") << path << '\n';
  }
  for (const auto& [path, text] : bytes) {
    RETURN_IF_ERROR(AppendToFile(project_.root / path, text));
    out << (project_.files.contains(path) ? "Added to " : "Created ") << path << '\n';
  }
  return absl::OkStatus();
}

}  // namespace proctor
