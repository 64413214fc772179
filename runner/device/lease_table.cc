#include "runner/device/lease_table.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <nlohmann/json.hpp>

#include "runner/base/file.h"
#include "runner/base/status.h"
#include "runner/device/lease_folder.h"

namespace proctor {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Candidate, key, memory, free_memory, unreserved_use)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Claim, ticket, step, user, devices, least, most, slots, memory,
                                   locks, port, expected_seconds, since, overtaken, granted)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(LeaseTable, next_ticket, claims)

namespace {

constexpr char kTableName[] = "claims.json";
constexpr char kDraftName[] = "claims.draft";

std::string BellName(int64_t ticket) { return Cat("bell.", ticket); }

UniqueFd OpenBellAs(int folder, int64_t ticket, int mode) {
  return UniqueFd(
      openat(folder, BellName(ticket).c_str(), mode | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC));
}

}  // namespace

absl::StatusOr<LeaseTable> ReadLeaseTable(int folder) {
  const std::string path = Cat("/proc/self/fd/", folder, "/", kTableName);
  if (access(path.c_str(), F_OK) != 0) return LeaseTable();
  ASSIGN_OR_RETURN(const std::string text, ReadFile(path));
  try {
    return nlohmann::json::parse(text).get<LeaseTable>();
  } catch (const nlohmann::json::exception&) {
    std::error_code ignored;
    return Error(fs::canonical(path, ignored).string(),
                 " is damaged; delete it while no step runs");
  }
}

absl::Status WriteLeaseTable(int folder, const LeaseTable& table) {
  const std::string text =
      nlohmann::json(table).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  unlinkat(folder, kDraftName, 0);
  const UniqueFd draft = OpenSharedFile(folder, kDraftName);
  if (draft && WriteAll(draft.get(), text).ok() &&
      renameat(folder, kDraftName, folder, kTableName) == 0) {
    return absl::OkStatus();
  }
  return SystemError("cannot write to the lease folder");
}

absl::StatusOr<UniqueFd> CreateBell(int folder, int64_t ticket) {
  RemoveBell(folder, ticket);
  if (mkfifoat(folder, BellName(ticket).c_str(), 0666) == 0) {
    // Being a writer too keeps poll quiet after another has closed it.
    UniqueFd bell = OpenBellAs(folder, ticket, O_RDWR);
    if (bell && fchmod(bell.get(), 0666) == 0) return bell;
  }
  return SystemError("cannot create a named pipe in the lease folder");
}

UniqueFd OpenBell(int folder, int64_t ticket) { return OpenBellAs(folder, ticket, O_WRONLY); }

void RingBell(int folder, int64_t ticket) {
  // Being a reader too rules out SIGPIPE. A full pipe has been rung already.
  const UniqueFd bell = OpenBellAs(folder, ticket, O_RDWR);
  struct stat facts;
  if (bell && fstat(bell.get(), &facts) == 0 && S_ISFIFO(facts.st_mode)) {
    WriteAll(bell.get(), "!").IgnoreError();
  }
}

bool IsAbandoned(int folder, int64_t ticket) {
  const UniqueFd bell = OpenBell(folder, ticket);
  return !bell && (errno == ENXIO || errno == ENOENT);
}

void RemoveBell(int folder, int64_t ticket) { unlinkat(folder, BellName(ticket).c_str(), 0); }

}  // namespace proctor
