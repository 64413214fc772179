#include "runner/device/lease_folder.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "runner/base/status.h"
#include "runner/device/sandbox.h"

namespace proctor {
namespace {

// The same in every release, or two would lease one device. It is never sticky, since each user
// replaces the others' files.
constexpr char kSubfolder[] = "leases";

void CreateSharedFolder(const fs::path& path) {
  if (mkdir(path.c_str(), 0777) == 0) chmod(path.c_str(), 0777);
}

absl::Status CheckShared(const fs::path& folder, const Environment& environment) {
  const std::string test_folder = ValueOf(environment, "TEST_TMPDIR");
  if (test_folder.empty() || !IsPrivateToSandbox(folder, test_folder)) return absl::OkStatus();
  return Error("the lease folder ", folder.string(), " is private to this step's sandbox, so ",
               "steps would not share leases; keep it in /dev/shm (PROCTOR_LEASE_DIR moves it), ",
               "and drop any --sandbox_tmpfs_path that covers it");
}

}  // namespace

fs::path LeaseFolderPath(const Environment& environment) {
  const std::string chosen = ValueOf(environment, "PROCTOR_LEASE_DIR");
  return chosen.empty() ? "/dev/shm/proctor" : chosen;
}

fs::path LeaseFilePath(const Environment& environment, const char* name) {
  return LeaseFolderPath(environment) / kSubfolder / name;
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

UniqueFd OpenSharedFile(int folder, const char* name) {
  constexpr int kFlags = O_RDWR | O_NOFOLLOW | O_CLOEXEC;
  UniqueFd file(openat(folder, name, kFlags | O_CREAT | O_EXCL, 0666));
  if (!file) return errno == EEXIST ? UniqueFd(openat(folder, name, kFlags)) : std::move(file);
  fchmod(file.get(), 0666);
  return file;
}

}  // namespace proctor
