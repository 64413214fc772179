#include "runner/numerics/module_run.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <csignal>
#include <unordered_map>

#include "absl/time/clock.h"
#include "runner/base/embedded_file.h"
#include "runner/base/status.h"
#include "runner/tensor/file/safetensors.h"

namespace proctor {

std::span<const EmbeddedFile> NumericsWorkerFiles();

namespace {

// The worker's descriptors. Files with no name keep each result out of the other process's way.
constexpr int kResultFd = 3;
constexpr int kTextFd = 4;

// worker/proctor_snapshot.py describes the file.
absl::Status ReadSnapshot(const Mapping& memory, ModuleResult& result) {
  using enum ModuleResult::State;
  ASSIGN_OR_RETURN(const Safetensors file, ParseSafetensors(memory.bytes(), &DtypeFacts::name));
  const std::unordered_map<std::string, TensorView> tensors(file.tensors.begin(),
                                                            file.tensors.end());
  if (file.metadata.empty()) return Error("it names no outcome");
  const auto& [outcome, note] = file.metadata.front();
  if (outcome != "!type") {
    result.state =
        outcome == "!none" ? kIsNone : (outcome == "!raised" ? kDidNotRun : kIsUnsupported);
    result.cause = note;
    return absl::OkStatus();
  }
  result.type = note;
  for (const auto& [path, description] : std::span(file.metadata).subspan(1)) {
    const Place place = result.parts.empty() ? Place::kBare : Place::kInContainer;
    if (const auto tensor = tensors.find(path); tensor != tensors.end()) {
      result.parts.push_back(
          {.path = path,
           .load = [loaded = LoadedTensor{tensor->second, memory}] { return loaded; },
           .place = description == "number" ? Place::kPlainNumber : place});
    } else if (description.starts_with('=') || description.starts_with('#')) {
      result.parts.push_back({path, ResultPart::Kind::kValue, description.substr(1)});
      result.parts.back().holds_number = description.starts_with('#');
    } else {
      result.parts.push_back({path, ResultPart::Kind::kGroup, description});
    }
  }
  result.state = kHasValue;
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<fs::path> ModuleRun::InstallWorker(const fs::path& folder) {
  for (const EmbeddedFile& file : NumericsWorkerFiles()) {
    RETURN_IF_ERROR(WriteFile(folder / file.name, file.contents));
  }
  return folder / "proctor_worker.py";
}

absl::StatusOr<ModuleRun> ModuleRun::Start(const Request& request) {
  ModuleRun run;
  ASSIGN_OR_RETURN(Pipe output, Pipe::Create());
  run.output_fd_ = std::move(output.read_end);
  fcntl(run.output_fd_.get(), F_SETFL, O_NONBLOCK);
  run.result_fd_ = UniqueFd(memfd_create("result", MFD_CLOEXEC));
  run.text_fd_ = UniqueFd(memfd_create("text", MFD_CLOEXEC));
  if (!run.result_fd_ || !run.text_fd_) return SystemError("cannot hold a result");
  Launch launch{.words = {request.python, request.worker, request.file, request.variable,
                          Cat(request.seed), request.wants_text ? "text" : "no-text"},
                .fds = {{STDOUT_FILENO, output.write_end.get()},
                        {STDERR_FILENO, output.write_end.get()},
                        {kResultFd, run.result_fd_.get()},
                        {kTextFd, run.text_fd_.get()}}};
  launch.environment["PYTHONHASHSEED"] = "42";
  launch.environment["PYTHONUNBUFFERED"] = "1";
  launch.environment.erase("PROCTOR_TOOL_REPORT");
  // Under PYTHONSAFEPATH, which Bazel's py_test sets, a script cannot import its neighbours.
  PrependToList(launch.environment, "PYTHONPATH", request.worker.parent_path());
  ASSIGN_OR_RETURN(run.pid_, Spawn(launch));
  run.timeout_ = request.timeout;
  run.deadline_ = absl::Now() + request.timeout;
  return run;
}

void ModuleRun::Wait(std::span<ModuleRun> others) {
  constexpr int kPatienceMilliseconds = 2;
  for (int status = 0; !exit_;) {
    std::vector<pollfd> outputs = {{output_fd_.get(), POLLIN}};
    for (const ModuleRun& other : others) outputs.push_back({other.output_fd_.get(), POLLIN});
    poll(outputs.data(), outputs.size(), kPatienceMilliseconds);
    if (waitpid(pid_, &status, WNOHANG) == pid_) exit_ = ExitStatus(status);
    ReadOutput();
    for (ModuleRun& other : others) other.ReadOutput();
    if (absl::Now() > deadline_) break;
  }
  kill(-pid_, SIGKILL);
}

void ModuleRun::ReadOutput() {
  char buffer[64 << 10];
  const ssize_t got = read(output_fd_.get(), buffer, sizeof buffer);
  if (got > 0) output_.Append({buffer, static_cast<size_t>(got)});
  if (got == 0) output_fd_ = UniqueFd();
}

ModuleResult ModuleRun::TakeResult() {
  ModuleResult result{.output = output_.str()};
  if (!exit_) {
    result.cause = Cat("a hang: it timed out after ", absl::FormatDuration(timeout_));
  } else if (!exit_->ok()) {
    result.cause = Cat("a crash: it ", exit_->Describe());
  } else if (const absl::Status status = ReadResult(result); !status.ok()) {
    result.cause = MessageOf(status);
  }
  return result;
}

absl::Status ModuleRun::ReadResult(ModuleResult& result) const {
  ASSIGN_OR_RETURN(const Mapping memory, MapFile(result_fd_.get()));
  if (memory.bytes().empty()) return Error("an early exit, with code 0 and no result");
  ASSIGN_OR_RETURN(const Mapping text, MapFile(text_fd_.get()));
  if (!text.bytes().empty()) result.text = text.bytes();
  const absl::Status status = ReadSnapshot(memory, result);
  return status.ok() ? status : Error("a result that cannot be read: ", MessageOf(status));
}

}  // namespace proctor
