#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"

namespace proctor {

namespace fs = std::filesystem;

inline constexpr size_t kDefaultFileLimit = size_t{256} << 20;

// Refuses a file of more than `limit` bytes. Errors name the file.
absl::StatusOr<std::string> ReadFile(const fs::path& path, size_t limit = kDefaultFileLimit);

// As ReadFile, for UTF-8 text that people edit: drops a BOM, and refuses UTF-16 by name.
absl::StatusOr<std::string> ReadTextFile(const fs::path& path, size_t limit = kDefaultFileLimit);

absl::Status WriteAll(int fd, std::string_view bytes);

// Replaces the file in one step, so that a reader or a crash sees all of it or none.
absl::Status ReplaceFile(const fs::path& path, std::string_view contents);

// As ReplaceFile, and creates the folder.
absl::Status WriteFile(const fs::path& path, std::string_view contents);

absl::Status CreateFolder(const fs::path& path);

// The paths that match a shell pattern, sorted.
std::vector<std::string> Glob(const std::string& pattern);

// A new private folder, removed with its contents when this is destroyed.
class TempFolder {
 public:
  // An empty `parent` stands for $TMPDIR, else /tmp.
  static absl::StatusOr<TempFolder> Create(const fs::path& parent = {});
  TempFolder(TempFolder&& other) noexcept : path_(std::exchange(other.path_, {})) {}
  ~TempFolder();

  const fs::path& path() const { return path_; }

 private:
  explicit TempFolder(fs::path path) : path_(std::move(path)) {}
  fs::path path_;
};

}  // namespace proctor
