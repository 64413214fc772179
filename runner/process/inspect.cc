#include "runner/process/inspect.h"

#include "runner/base/file.h"
#include "runner/base/status.h"
#include "runner/process/capture.h"

namespace proctor {

std::optional<ProcessState> InspectProcess(pid_t pid) {
  const std::string line = ReadFile(Cat("/proc/", pid, "/stat")).value_or("");
  // The name comes before these fields, in brackets, and may hold anything.
  const size_t name_end = line.rfind(')');
  if (name_end == line.npos) return std::nullopt;
  const std::vector<std::string_view> fields = Split(std::string_view{line}.substr(name_end), ' ');
  constexpr size_t kState = 1, kParent = 2, kThreads = 18, kStartTicks = 20, kWaitStatus = 50;
  const auto number = [&](size_t index) {
    return index < fields.size() ? std::atoi(fields[index].data()) : 0;
  };
  if (fields.size() <= kStartTicks) return std::nullopt;
  return ProcessState{number(kParent), fields[kState] == "Z" && number(kThreads) <= 1,
                      number(kWaitStatus),
                      absl::Seconds(std::atoll(fields[kStartTicks].data())) / sysconf(_SC_CLK_TCK)};
}

uint64_t OwnMemoryOf(pid_t pid) {
  const std::string status = ReadFile(Cat("/proc/", pid, "/status")).value_or("");
  constexpr std::string_view kName = "RssAnon:";
  const size_t at = status.find(kName);
  return at == status.npos ? 0 : std::strtoull(&status[at + kName.size()], nullptr, 10) << 10;
}

std::optional<ExitStatus> StatusOfDyingProcess(pid_t pid) {
  const std::optional<ProcessState> facts = InspectProcess(pid);
  if (!facts || facts->wait_status == 0) return std::nullopt;
  return ExitStatus(facts->wait_status);
}

std::string NativeStacks(const std::vector<pid_t>& processes) {
  // An argument's value may be a secret, and separate debug files are slow to read.
  Launch gdb{{"gdb", "-nx", "-batch", "-iex", "set auto-load off", "-iex",
              "set print frame-arguments presence", "-iex", "set debug-file-directory"}};
  gdb.environment.erase("DEBUGINFOD_URLS");
  for (const pid_t pid : processes) {
    gdb.words.insert(gdb.words.end(), {"-ex", Cat("attach ", pid), "-ex",
                                       "thread apply all backtrace 40", "-ex", "detach"});
  }
  absl::StatusOr<Captured> dump = RunAndCapture(gdb, absl::Seconds(3));
  if (absl::IsDeadlineExceeded(dump.status())) {
    // For a huge debug build. This drops the unwind tables too, so gdb may guess some frames wrong.
    gdb.words.emplace_back("-readnever");
    dump = RunAndCapture(gdb, absl::Seconds(3));
  }
  if (!dump.ok()) return Cat("No stacks: ", dump.status().message(), "\n");
  return Contains(dump->out, "#0") ? dump->out : Cat("No stacks: ", dump->err);
}

}  // namespace proctor
