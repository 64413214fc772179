#pragma once

// Commands describe their options with these types, so that CLI11, which is slow to compile, is
// included once.

#include <algorithm>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "absl/status/statusor.h"
#include "runner/base/exit_code.h"

namespace proctor {

struct Option {
  // "--out", "--gen_file,-g", or a bare word for a positional argument.
  std::string names;
  // A bool is a flag. A named list takes one value each time it is given.
  std::variant<bool*, int*, double*, std::string*, std::optional<double>*,
               std::optional<std::string>*, std::vector<std::string>*>
      target;
  std::string help;
  bool required = false;
  // What shells offer for its value, in place of file names.
  std::vector<std::string> choices;
};

struct Usage {
  std::string name;
  std::string summary;  // Empty hides the command: only the rules call it.
  std::string example;
  std::vector<Option> options;
  // Receives the words after `--`.
  std::vector<std::string>* trailing_words = nullptr;
  // Its positional arguments are Bazel's target patterns, which may start with a dash.
  bool takes_patterns = false;
  // Its result is in files, so it stands even if what the command prints is lost.
  bool writes_reports = false;
  // Spellings that CLI11 cannot parse, such as `-pf`, each with the option that it stands for.
  std::vector<std::pair<std::string, std::string>> aliases;
};

class Command {
 public:
  virtual ~Command() = default;
  virtual Usage Describe() = 0;
  // An error is printed, and exits with kCouldNotRun.
  virtual absl::StatusOr<ExitCode> Run() = 0;
};

inline std::vector<std::unique_ptr<Command>>& AllCommands() {
  static std::vector<std::unique_ptr<Command>> commands;
  return commands;
}

// Those that users call, by name.
inline std::vector<Usage> PublicUsages() {
  std::vector<Usage> usages;
  for (const std::unique_ptr<Command>& command : AllCommands()) {
    if (Usage usage = command->Describe(); !usage.summary.empty())
      usages.push_back(std::move(usage));
  }
  std::ranges::sort(usages, {}, &Usage::name);
  return usages;
}

// Each command's file ends with `const Registered<ItsCommand> kItsCommand;`.
template <typename CommandType>
struct Registered {
  Registered() { AllCommands().push_back(std::make_unique<CommandType>()); }
};

}  // namespace proctor
