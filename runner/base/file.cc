#include "runner/base/file.h"

#include <fcntl.h>
#include <glob.h>
#include <sys/stat.h>

#include <cstdlib>

#include "runner/base/status.h"
#include "runner/base/unique_fd.h"

namespace proctor {

absl::StatusOr<std::string> ReadFile(const fs::path& path, size_t limit) {
  const UniqueFd fd(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat facts;
  if (!fd || fstat(fd.get(), &facts) != 0) return SystemError("cannot read ", path.string());
  // Pipes and files in /proc have no size, so it is only a first guess.
  size_t wanted = std::max<size_t>(facts.st_size, 4095) + 1;
  std::string contents;
  size_t size = 0;
  while (std::max<size_t>(size, facts.st_size) <= limit) {
    if (size == contents.size()) contents.resize(std::exchange(wanted, wanted * 2));
    const ssize_t got =
        TEMP_FAILURE_RETRY(read(fd.get(), contents.data() + size, contents.size() - size));
    if (got < 0) return SystemError("cannot read ", path.string());
    if (got == 0) {
      contents.resize(size);
      return contents;
    }
    size += got;
  }
  return Error(path.string(), " is over the limit of ", limit >> 20, " MiB; split it");
}

absl::StatusOr<std::string> ReadTextFile(const fs::path& path, size_t limit) {
  ASSIGN_OR_RETURN(std::string text, ReadFile(path, limit));
  if (Contains(text, std::string_view("\0", 1))) {
    return Error(path.string(), ":1: the file is UTF-16 or binary; save it as UTF-8");
  }
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  return text;
}

absl::Status WriteAll(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = TEMP_FAILURE_RETRY(write(fd, bytes.data(), bytes.size()));
    if (written < 0) return absl::UnavailableError(std::strerror(errno));
    bytes.remove_prefix(written);
  }
  return absl::OkStatus();
}

absl::Status ReplaceFile(const fs::path& path, std::string_view contents) {
  const std::string draft = Cat(path.string(), ".", getpid(), ".tmp");
  UniqueFd fd(open(draft.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0666));
  if (!fd) return SystemError("cannot write ", path.string());
  if (WriteAll(fd.get(), contents).ok() && fd.Close() && rename(draft.c_str(), path.c_str()) == 0) {
    return absl::OkStatus();
  }
  absl::Status failure = SystemError("cannot write ", path.string());
  unlink(draft.c_str());
  return failure;
}

absl::Status WriteFile(const fs::path& path, std::string_view contents) {
  if (path.has_parent_path()) RETURN_IF_ERROR(CreateFolder(path.parent_path()));
  return ReplaceFile(path, contents);
}

absl::Status CreateFolder(const fs::path& path) {
  std::error_code error;
  fs::create_directories(path, error);
  return error ? Error("cannot create ", path.string(), ": ", error.message()) : absl::OkStatus();
}

std::vector<std::string> Glob(const std::string& pattern) {
  glob_t found{};
  glob(pattern.c_str(), 0, nullptr, &found);
  std::vector<std::string> paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  globfree(&found);
  return paths;
}

absl::StatusOr<TempFolder> TempFolder::Create(const fs::path& parent) {
  std::error_code error;
  const fs::path base = parent.empty() ? fs::temp_directory_path(error) : parent;
  if (error) return Error("$TMPDIR is not a folder: ", error.message());
  std::string path = fs::absolute(base / "proctor.XXXXXX");
  if (mkdtemp(path.data()) == nullptr)
    return SystemError("cannot create a folder in ", base.string());
  return TempFolder(path);
}

TempFolder::~TempFolder() {
  std::error_code ignored;
  if (!path_.empty()) fs::remove_all(path_, ignored);
}

}  // namespace proctor
