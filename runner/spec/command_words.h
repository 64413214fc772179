#pragma once

// What a command's words tell of the programs that it runs.

#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "runner/spec/framework.h"

namespace proctor {

// The programs in front of a command that only pass it on, such as `env A=1 timeout 60`.
struct Wrappers {
  size_t program = 0;              // Where the command itself begins.
  std::vector<std::string> words;  // But for `env`, whose effect is in the two below.
  std::vector<std::pair<std::string, std::string>> set;
  std::vector<std::string> unset;
};

Wrappers SplitAtProgram(std::span<const std::string> words);

// The framework that the words surely start, else `command`, and how many of them start it.
std::pair<const Framework*, size_t> FrameworkStartedBy(std::span<const std::string> words);

// These also look inside each word, which may be the script of `sh -c`. `program` is RE2.
bool Mentions(std::span<const std::string> words, std::string_view program);
const Framework* PythonFrameworkIn(std::span<const std::string> words);  // Null if there is none.
std::vector<std::string> PythonFilesIn(std::span<const std::string> words);

}  // namespace proctor
