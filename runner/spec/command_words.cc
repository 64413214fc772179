#include "runner/spec/command_words.h"

#include <unistd.h>

#include <algorithm>

#include "absl/strings/str_join.h"
#include "re2/re2.h"
#include "runner/base/file.h"
#include "runner/base/text.h"

namespace proctor {
namespace {

struct WrapperSyntax {
  const char* program;
  const char* options_with_a_value;  // RE2
  int operands;
};

constexpr WrapperSyntax kWrappers[] = {
    {"timeout", "-[ks]|--(kill-after|signal)", 1},
    {"nice", "-n|--adjustment", 0},
    {"ionice", "-[cn]", 0},
    {"stdbuf", "-[ioe]", 0},
    {"nohup", "", 0},
    {"time", "-[fo]", 0},
    {"taskset", "", 1},
    {"numactl", "-[CNimp]", 0},
    {"xvfb-run", "-[efnpsw]", 0},
};

// Returns where `env`'s command begins; `at` itself if it has an option that we do not follow.
size_t ReadEnv(std::span<const std::string> words, size_t at, Wrappers& wrappers) {
  Wrappers read = wrappers;
  size_t next = at + 1;
  for (std::string name, value; next < words.size(); ++next) {
    if (RE2::FullMatch(words[next], R"((?s)(\w+)=(.*))", &name, &value)) {
      read.set.emplace_back(name, value);
      std::erase(read.unset, name);
    } else if (words[next] == "-u" && next + 1 < words.size()) {
      read.unset.push_back(words[++next]);
    } else if (RE2::FullMatch(words[next], "(?:-u|--unset=)(.+)", &name)) {
      read.unset.push_back(name);
    } else if (words[next] == "-i" || words[next] == "-" || words[next] == "--ignore-environment") {
      read.set.clear();
      for (char** variable = environ; *variable != nullptr; ++variable)
        read.unset.emplace_back(Split(*variable, '=').front());
    } else if (words[next] != "--") {
      break;
    }
  }
  if (next == words.size() || words[next].starts_with('-')) return at;
  wrappers = std::move(read);
  return next;
}

size_t ReadWrapper(std::span<const std::string> words, size_t at, Wrappers& wrappers) {
  const std::string program = fs::path(words[at]).filename();
  if (program == "env") return ReadEnv(words, at, wrappers);
  const auto* syntax = std::ranges::find(kWrappers, program, &WrapperSyntax::program);
  if (syntax == std::end(kWrappers)) return at;
  size_t next = at + 1;
  while (next < words.size() && words[next].starts_with('-'))
    next += RE2::FullMatch(words[next], syntax->options_with_a_value) ? 2 : 1;
  next += syntax->operands;
  if (next >= words.size()) return at;
  wrappers.words.insert(wrappers.words.end(), words.begin() + at, words.begin() + next);
  return next;
}

}  // namespace

Wrappers SplitAtProgram(std::span<const std::string> words) {
  Wrappers wrappers;
  while (wrappers.program < words.size()) {
    const size_t next = ReadWrapper(words, wrappers.program, wrappers);
    if (next == std::exchange(wrappers.program, next)) break;
  }
  return wrappers;
}

std::pair<const Framework*, size_t> FrameworkStartedBy(std::span<const std::string> words) {
  const std::string program = fs::path(words.front()).filename();
  const bool is_python = RE2::FullMatch(program, R"(python[\d.]*t?|torchrun|coverage3?)");
  for (const Framework& framework : AllFrameworks()) {
    if (!framework.program.empty() && RE2::FullMatch(program, framework.program) &&
        (framework.other_modes.empty() ||
         !RE2::PartialMatch(absl::StrJoin(words, " ") + " ", framework.other_modes)))
      return {&framework, 1};
    const std::string& module = framework.python_module;
    for (size_t i = 1; is_python && !module.empty() && i < words.size(); ++i) {
      if (words[i].ends_with(".py") || words[i] == "-c") break;
      if (words[i] == (words[i - 1] == "-m" ? "" : "-m") + module) return {&framework, i + 1};
    }
  }
  return {FrameworkNamed("command"), words.size()};
}

bool Mentions(std::span<const std::string> words, std::string_view program) {
  const RE2 name(Cat(R"((^|[\s/;&|('"]|-m)()", program, R"()[\d.-]*($|[\s;&|)'"]))"));
  return std::ranges::any_of(
      words, [&](const std::string& word) { return RE2::PartialMatch(word, name); });
}

const Framework* PythonFrameworkIn(std::span<const std::string> words) {
  for (const Framework& framework : AllFrameworks()) {
    if (!framework.python_module.empty() &&
        (Mentions(words, framework.python_module) ||
         (!framework.program.empty() && Mentions(words, framework.program))))
      return &framework;
  }
  return nullptr;
}

std::vector<std::string> PythonFilesIn(std::span<const std::string> words) {
  static const LazyRE2 kFile = {R"(([^\s;&|()'"=]+\.py)\b)"};
  std::vector<std::string> files;
  for (const std::string& word : words) {
    re2::StringPiece rest = word;
    for (std::string file; RE2::FindAndConsume(&rest, *kFile, &file);) files.push_back(file);
  }
  return files;
}

}  // namespace proctor
