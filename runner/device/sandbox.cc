#include "runner/device/sandbox.h"

#include <sys/stat.h>

#include <algorithm>

#include "absl/strings/escaping.h"
#include "absl/time/clock.h"
#include "runner/base/path.h"
#include "runner/base/text.h"
#include "runner/process/inspect.h"

namespace proctor {
namespace {

// File times and start times each come from a coarse clock.
constexpr absl::Duration kClockSlack = absl::Milliseconds(100);

// What --sandbox_tmpfs_path mounts looks like a tmpfs of the host's, but is younger than the
// sandbox's first process. It is noatime, so its access time is when it was made.
bool IsSandboxesTmpfs(const Mount& mount) {
  if (mount.type != "tmpfs" || mount.root != "/" || !Contains(mount.options, "noatime") ||
      ReadFile("/proc/1/comm").value_or("") != "linux-sandbox\n") {
    return false;
  }
  const std::optional<ProcessState> first = InspectProcess(1);
  struct stat top;
  timespec uptime;
  if (!first || stat(mount.point.c_str(), &top) != 0 ||
      clock_gettime(CLOCK_BOOTTIME, &uptime) != 0) {
    return false;
  }
  const absl::Time booted = absl::Now() - absl::DurationFromTimespec(uptime);
  return absl::TimeFromTimespec(top.st_atim) > booted + first->started_after_boot - kClockSlack;
}

}  // namespace

Mount MountOf(const fs::path& path, std::string_view mountinfo) {
  // Of the mounts above the path, the last hides the others.
  Mount mount;
  std::string_view device;
  for (const std::string_view line : Split(mountinfo, '\n')) {
    const std::vector<std::string_view> fields = Split(line, ' ');
    const auto dash = std::ranges::find(fields, std::string_view{"-"});
    std::string point;
    if (dash - fields.begin() > 5 && fields.end() - dash > 1 &&
        absl::CUnescape(AbslView(fields[4]), &point) &&
        (point == "/" || IsWithin(path.native(), point))) {
      // The sandbox binds a writable folder over itself, and may change the options in doing so.
      const bool is_rebound = std::exchange(device, fields[2]) == fields[2] && mount.point == point;
      mount = {std::string(fields[3]), point, is_rebound ? mount.options : std::string(fields[5]),
               std::string(dash[1])};
    }
  }
  return mount;
}

bool IsPrivateToSandbox(const fs::path& folder, const fs::path& test_folder) {
  std::error_code ignored;
  const fs::path real = fs::weakly_canonical(folder, ignored);
  if (folder.is_relative() ||
      IsWithin(real.native(), fs::weakly_canonical(test_folder, ignored).native())) {
    return true;
  }
  const Mount mount = MountOf(real, ReadFile("/proc/self/mountinfo").value_or(""));
  return Contains(mount.root, "/_hermetic_tmp") || Contains(mount.root, "/linux-sandbox/") ||
         IsSandboxesTmpfs(mount);
}

}  // namespace proctor
