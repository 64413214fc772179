#include "runner/device/lease_folder.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "absl/strings/escaping.h"
#include "runner/base/status.h"

namespace proctor {
namespace {

// Names the table's format. It is never sticky, since each user replaces the others' files.
constexpr char kSubfolder[] = "leases-1";

bool IsWithin(const fs::path& path, const fs::path& folder) {
  const fs::path relative = path.lexically_relative(folder);
  return !relative.empty() && *relative.begin() != "..";
}

void CreateSharedFolder(const fs::path& path) {
  if (mkdir(path.c_str(), 0777) == 0) chmod(path.c_str(), 0777);
}

absl::Status CheckShared(const fs::path& folder, const Environment& environment) {
  const std::string test_folder = ValueOf(environment, "TEST_TMPDIR");
  if (test_folder.empty()) return absl::OkStatus();
  std::error_code ignored;
  const fs::path real = fs::weakly_canonical(folder, ignored);
  if (folder.is_absolute() && !IsWithin(real, fs::weakly_canonical(test_folder, ignored)) &&
      !IsPrivateToSandbox(real, ReadFile("/proc/self/mountinfo").value_or(""))) {
    return absl::OkStatus();
  }
  return Error("the lease folder ", folder.string(),
               " is private to this step's sandbox, so steps ",
               "would not share leases; unset PROCTOR_LEASE_DIR, or name a folder in /dev/shm");
}

}  // namespace

fs::path LeaseFolderPath(const Environment& environment) {
  const std::string chosen = ValueOf(environment, "PROCTOR_LEASE_DIR");
  return chosen.empty() ? "/dev/shm/proctor" : chosen;
}

absl::StatusOr<UniqueFd> OpenLeaseFolder(const Environment& environment) {
  const fs::path top = LeaseFolderPath(environment);
  RETURN_IF_ERROR(CheckShared(top, environment));
  const fs::path path = top / kSubfolder;
  std::error_code ignored;
  fs::create_directories((top / "").parent_path().parent_path(), ignored);
  CreateSharedFolder(top);
  CreateSharedFolder(path);
  const int cause = errno;
  UniqueFd folder(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  if (folder && access(path.c_str(), W_OK) == 0) return folder;
  return Error("cannot write to the lease folder ", top.string(), ": ",
               std::strerror(errno == ENOENT ? cause : errno),
               "; set PROCTOR_LEASE_DIR to a folder that all steps on this host may write to, and ",
               "outside /dev/shm give it to Bazel as --sandbox_writable_path");
}

bool IsPrivateToSandbox(const fs::path& path, std::string_view mountinfo) {
  // Of the mounts above the path, the last hides the others.
  bool is_private = false;
  for (const std::string_view line : Split(mountinfo, '\n')) {
    const std::vector<std::string_view> fields = Split(line, ' ');
    std::string mount_point;
    if (fields.size() > 4 && absl::CUnescape(AbslView(fields[4]), &mount_point) &&
        IsWithin(path, mount_point)) {
      is_private = Contains(fields[3], "/_hermetic_tmp") || Contains(fields[3], "/linux-sandbox/");
    }
  }
  return is_private;
}

UniqueFd OpenSharedFile(int folder, const char* name) {
  constexpr int kFlags = O_RDWR | O_NOFOLLOW | O_CLOEXEC;
  UniqueFd file(openat(folder, name, kFlags | O_CREAT | O_EXCL, 0666));
  if (!file) return errno == EEXIST ? UniqueFd(openat(folder, name, kFlags)) : std::move(file);
  fchmod(file.get(), 0666);
  return file;
}

}  // namespace proctor
