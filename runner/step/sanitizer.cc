#include "runner/step/sanitizer.h"

#include <algorithm>

#include "re2/re2.h"
#include "runner/base/status.h"

namespace proctor {
namespace {

constexpr std::string_view kPrefix = "========= ";

// A fault inside a device function is reported there, and the kernel is the last of its callers.
std::string KernelOf(std::string_view findings) {
  constexpr std::string_view kFrame = "Device Frame:";
  std::string kernel;
  const std::vector<std::string_view> lines = Split(findings, '\n');
  for (const std::string_view line : std::span(lines).subspan(1)) {
    if (!line.starts_with(Cat(kPrefix, " "))) break;
    if (const size_t at = line.find(kFrame); at != line.npos) {
      kernel = Cat(", called from ", Trim(line.substr(at + kFrame.size())));
    }
  }
  return kernel;
}

}  // namespace

absl::Status AddSanitizer(const std::string& tool, Invocation& invocation) {
  if (tool != "memcheck" && tool != "racecheck" && tool != "initcheck" && tool != "synccheck") {
    return Error("unknown sanitizer \"", tool,
                 "\"; write memcheck, racecheck, initcheck or synccheck");
  }
  Environment search = invocation.environment;
  Append(search["PATH"], ":", ValueOf(search, "CUDA_HOME"), "/bin:/usr/local/cuda/bin");
  const std::optional<std::string> program = FindProgram("compute-sanitizer", search);
  if (!program)
    return Error("`sanitizer` needs compute-sanitizer; put the CUDA Toolkit's bin folder on PATH");
  // One bad kernel may have a finding in each thread. Errors that the API returns are the
  // program's to handle. By default it gives up on a program that takes 60 s to reach CUDA.
  invocation.launcher.insert(
      invocation.launcher.end(),
      {*program, "--tool", tool, "--error-exitcode", "97", "--print-limit", "20",
       "--report-api-errors", "no", "--show-backtrace", "device", "--require-cuda-init", "no",
       "--target-processes", "all", "--launch-timeout", "0"});
  invocation.environment.emplace("PROCTOR_IN_STEP", "1");
  // Inside torch's pooled blocks, an overrun is not out of bounds.
  invocation.environment.emplace("PYTORCH_NO_CUDA_MEMORY_CACHING", "1");
  return absl::OkStatus();
}

std::optional<Detail> FindSanitizerFinding(std::string_view output) {
  std::string_view heading;
  for (const std::string_view line : Split(output, '\n')) {
    const size_t at = line.find(kPrefix);
    if (at == line.npos || (at > 0 && line[at - 1] == '=')) continue;
    const std::string_view text = line.substr(at + kPrefix.size());
    if (!text.starts_with(' ')) {
      heading = text;
    } else if (!heading.empty() && Contains(text, " at ")) {
      const std::string_view rest = output.substr(heading.data() - kPrefix.size() - output.data());
      return Detail{kSanitizerFinding, Cat(Trim(heading), " ", Trim(text), KernelOf(rest)),
                    std::string(rest)};
    }
  }
  return std::nullopt;
}

bool EndsInHostSanitizer(std::string_view output) {
  // What a program had buffered may come after it.
  static const LazyRE2 kLastLine = {
      R"((?m)^(SUMMARY: \w+Sanitizer: .* leaked in |==\d+==ABORTING))"};
  constexpr size_t kLengthOfTheEnd = 1000;
  output.remove_prefix(output.size() - std::min(output.size(), kLengthOfTheEnd));
  return RE2::PartialMatch({output.data(), output.size()}, *kLastLine);
}

}  // namespace proctor
