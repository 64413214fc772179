#include "runner/device/host_lock.h"

#include <fcntl.h>
#include <poll.h>

#include <algorithm>

#include "absl/time/clock.h"
#include "runner/base/status.h"
#include "runner/device/lease_folder.h"

namespace proctor {
namespace {

constexpr char kHostLockName[] = "host.lock";  // Releases share the name.
constexpr int kBenchmarkByte = 0;
constexpr int kStepsByte = 1;
constexpr int kHostPollMillis = 50;
// New steps wait as long, so a step that runs for hours must not hold the benchmark up.
constexpr absl::Duration kLongestWaitForSteps = absl::Minutes(5);

bool LockByte(const UniqueFd& file, short type, int byte) {
  struct flock lock = {.l_type = type, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1};
  return fcntl(file.get(), F_OFD_SETLK, &lock) == 0;
}

bool IsByteFree(const UniqueFd& file, int byte) {
  struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1};
  return fcntl(file.get(), F_OFD_GETLK, &lock) != 0 || lock.l_type == F_UNLCK;
}

absl::StatusOr<UniqueFd> CreateHostLock(const Environment& environment) {
  ASSIGN_OR_RETURN(const UniqueFd folder, OpenLeaseFolder(environment));
  UniqueFd file = OpenSharedFile(folder.get(), kHostLockName);
  if (!file) return SystemError("cannot open ", kHostLockName, " in the lease folder");
  return file;
}

// Returns whether `attempt` succeeded within `patience`.
absl::StatusOr<bool> KeepTrying(const std::function<bool()>& attempt, absl::Duration patience,
                                std::string_view for_what, const HostWait& wait, HostLock& lock) {
  if (attempt()) return true;
  wait.say(Cat("[WAIT] Waiting for ", for_what));
  const absl::Time began = absl::Now();
  bool has_succeeded = false;
  while (!has_succeeded && absl::Now() - began < patience) {
    pollfd cancel{wait.cancel_fd, POLLIN};
    if (poll(&cancel, 1, kHostPollMillis) > 0)
      return absl::CancelledError("cancelled while waiting");
    has_succeeded = attempt();
  }
  lock.waited += absl::Now() - began;
  return has_succeeded;
}

absl::Duration QuarterOfTimeLeft(const HostWait& wait) { return (wait.deadline - absl::Now()) / 4; }

}  // namespace

absl::StatusOr<HostLock> ShareHost(const Environment& environment, const HostWait& wait) {
  const fs::path path = LeaseFilePath(environment, kHostLockName);
  HostLock lock{UniqueFd(open(path.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC))};
  if (!lock.file) lock.file = CreateHostLock(environment).value_or(UniqueFd());
  if (!lock.file) return lock;
  // Both sides lock before they look, so at least one sees the other.
  const auto enter = [&] {
    LockByte(lock.file, F_RDLCK, kStepsByte);
    if (IsByteFree(lock.file, kBenchmarkByte)) return true;
    LockByte(lock.file, F_UNLCK, kStepsByte);
    return false;
  };
  ASSIGN_OR_RETURN(const bool has_entered, KeepTrying(enter, QuarterOfTimeLeft(wait),
                                                      "a benchmark on this host", wait, lock));
  if (!has_entered) {
    LockByte(lock.file, F_RDLCK, kStepsByte);
    lock.warning = "it ran beside a benchmark, after waiting for a quarter of its timeout";
  }
  return lock;
}

absl::StatusOr<HostLock> TakeHost(const Environment& environment, const HostWait& wait) {
  HostLock lock;
  ASSIGN_OR_RETURN(lock.file, CreateHostLock(environment));
  ASSIGN_OR_RETURN(
      const bool is_first,
      KeepTrying([&] { return LockByte(lock.file, F_WRLCK, kBenchmarkByte); },
                 wait.deadline - absl::Now(), "another benchmark on this host", wait, lock));
  if (!is_first) return absl::DeadlineExceededError("timed out waiting for another benchmark");
  ASSIGN_OR_RETURN(const bool is_alone,
                   KeepTrying([&] { return IsByteFree(lock.file, kStepsByte); },
                              std::min(QuarterOfTimeLeft(wait), kLongestWaitForSteps),
                              "this host's running steps to end", wait, lock));
  if (!is_alone)
    lock.warning = "it was timed beside other steps, which did not end while it waited";
  return lock;
}

}  // namespace proctor
