#include "runner/step/worker_setup.h"

#include <netinet/in.h>
#include <sys/socket.h>

#include "absl/strings/numbers.h"
#include "runner/base/cores.h"
#include "runner/base/status.h"
#include "runner/device/amounts.h"

namespace proctor {
namespace {

constexpr int kMostWorkers = 256;
// Each takes five descriptors of the usual 1,024.
constexpr int kMostAutoWorkers = 96;

// Many processes share the cores and the device. None of these changes a result.
constexpr std::pair<const char*, const char*> kModestSettings[] = {
    // Huge pages, as many distributions give anyway. Workers spend much time in page faults.
    {"GLIBC_TUNABLES", "glibc.malloc.hugetlb=1"},
    {"KMP_BLOCKTIME", "0"},
    {"OMP_WAIT_POLICY", "PASSIVE"},
    {"OPENBLAS_THREAD_TIMEOUT", "4"},
    {"TF_FORCE_GPU_ALLOW_GROWTH", "true"},
    // Else each worker starts a pool of compilers, and waits seconds for it at exit.
    {"TORCHINDUCTOR_COMPILE_THREADS", "1"},
    {"XLA_PYTHON_CLIENT_PREALLOCATE", "false"},
};

// Empty if the step can have several.
std::string WhyOneWorker(const Step& step, const Grant& grant, const Invocation& invocation) {
  if (!step.spec.framework->lists_cases) return "a command runs whole";
  if (!step.spec.launcher.empty()) return "each rank of its `launcher` runs every case";
  if (step.settings.interactive || step.settings.debugging) return "a debugger has the terminal";
  if (grant.takes_one_process) return "its device's compute mode allows one process";
  if (step.spec.framework->is_python() &&
      Contains(Cat(fs::path(invocation.command[0]).filename().native(), " ",
                   invocation.command.size() > 2 ? invocation.command[2] : "", " "),
               "coverage "))
    return "under `coverage run` they would write over each other's data, as pytest-cov does not";
  return "";
}

// A UDP socket keeps the number from other steps' workers, and leaves the TCP port free.
absl::StatusOr<int> ClaimPort(std::vector<UniqueFd>& claims) {
  constexpr int kFirst = 11000, kCount = 9000;  // Below those of leases.
  const int start = getpid() * 61 % kCount;
  for (int tried = 0; tried < kCount; ++tried) {
    const int port = kFirst + (start + tried) % kCount;
    const sockaddr_in address{.sin_family = AF_INET, .sin_port = htons(port)};
    const auto bound = [&](int type) {
      UniqueFd bound(socket(AF_INET, type | SOCK_CLOEXEC, 0));
      const auto* generic = reinterpret_cast<const sockaddr*>(&address);
      return bind(bound.get(), generic, sizeof address) == 0 ? std::move(bound) : UniqueFd();
    };
    if (UniqueFd claim = bound(SOCK_DGRAM); claim && bound(SOCK_STREAM)) {
      claims.push_back(std::move(claim));
      return port;
    }
  }
  return Error("no port from ", kFirst, " to ", kFirst + kCount - 1, " is free for a worker");
}

}  // namespace

absl::StatusOr<int> ParseWorkers(const std::string& workers) {
  if (Lower(workers) == "auto") return std::min<int>(UsableCores(), kMostAutoWorkers);
  int count = 1;
  if (workers.empty() || (absl::SimpleAtoi(workers, &count) && count >= 1 && count <= kMostWorkers))
    return count;
  return Error("`workers` is \"", workers, "\"; write a number from 1 to ", kMostWorkers,
               ", or auto");
}

absl::StatusOr<WorkerSetup> WorkerSetup::Create(const Step& step, const Grant& grant,
                                                Invocation& invocation) {
  const StepSpec& spec = step.spec;
  WorkerSetup setup;
  WorkerSettings& settings = setup.settings_;
  settings.is_auto = Lower(spec.workers) == "auto";
  settings.has_device = !grant.device_ids.empty();
  ASSIGN_OR_RETURN(settings.most, ParseWorkers(spec.workers));
  if (const std::string why = WhyOneWorker(step, grant, invocation); !why.empty())
    return setup.WithOneWorker(why);
  if (!spec.framework->is_dealt_to_workers) {
    invocation.workers = std::exchange(settings.most, 1);
    return setup;
  }
  setup.has_workers_ = !spec.workers.empty();
  ASSIGN_OR_RETURN(const uint64_t reserved, ParseMemory(spec.device_memory));
  if (reserved > 0) settings.device_memory = reserved;
  if (spec.spread_workers) setup.masks_ = grant.masks_of_each_device;
  settings.devices = std::max<int>(1, setup.masks_.size());
  return setup;
}

absl::StatusOr<WorkerSetup> WorkerSetup::WithOneWorker(const std::string& why) const {
  if (settings_.most > 1 && !settings_.is_auto)
    return Error("the step cannot have ", settings_.most, " `workers`, since ", why,
                 "; remove `workers`, or write auto");
  WorkerSetup setup;
  setup.has_workers_ = has_workers_;
  return setup;
}

absl::Status WorkerSetup::Specialise(int worker, Invocation& invocation) {
  if (has_workers_) invocation.environment["PROCTOR_WORKER"] = Cat(worker);
  if (settings_.most == 1) return absl::OkStatus();
  for (const auto& [name, value] : kModestSettings) invocation.environment.emplace(name, value);
  Environment& own = invocation.worker_variables;
  if (!masks_.empty()) own = masks_[worker % masks_.size()];
  own["PROCTOR_WORKER"] = Cat(worker);
  own["PYTEST_XDIST_WORKER"] = Cat("gw", worker);
  ASSIGN_OR_RETURN(const int port, ClaimPort(port_claims_));
  own["MASTER_PORT"] = Cat(port);
  // Not in the scratch folder, whose path under Bazel is too long for a socket's.
  if (!temporary_) {
    ASSIGN_OR_RETURN(TempFolder folder,
                     TempFolder::Create(ValueOf(invocation.environment, "TMPDIR")));
    temporary_.emplace(std::move(folder));
    ASSIGN_OR_RETURN(reports_, MemoryFile::Create());
  }
  const fs::path folder = temporary_->path() / Cat(worker);
  invocation.scratch /= Cat("worker-", worker);
  RETURN_IF_ERROR(CreateFolder(folder));
  RETURN_IF_ERROR(CreateFolder(invocation.scratch));
  own["TMPDIR"] = own["PROCTOR_TMP"] = folder;
  if (invocation.environment.contains("TEST_TMPDIR")) own["TEST_TMPDIR"] = folder;

  std::string& names = invocation.environment["PROCTOR_WORKER_VARIABLES"] = "";
  for (const auto& [name, value] : own) {
    invocation.environment[name] = value;
    Append(names, name, " ");
  }
  invocation.environment["PYTEST_XDIST_WORKER_COUNT"] = Cat(settings_.most);
  invocation.environment["PROCTOR_HAS_WORKERS"] = settings_.is_auto ? "auto" : "fixed";
  invocation.environment["PROCTOR_WORKER_REPORTS"] = reports_->Path();
  if (worker > 0) invocation.environment["PROCTOR_RESTARTED"] = "1";
  return absl::OkStatus();
}

}  // namespace proctor
