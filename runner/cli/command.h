#pragma once

// Commands describe their options with these types, so that CLI11, which is slow to compile, is
// included once.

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
               std::vector<std::string>*>
      target;
  std::string help;
  bool required = false;
};

struct Usage {
  std::string name;
  std::string summary;  // Empty hides the command: only the rules call it.
  std::string example;
  std::vector<Option> options;
  // Receives the words after `--`.
  std::vector<std::string>* trailing_words = nullptr;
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

// Each command's file ends with `const Registered<ItsCommand> kItsCommand;`.
template <typename CommandType>
struct Registered {
  Registered() { AllCommands().push_back(std::make_unique<CommandType>()); }
};

}  // namespace proctor
