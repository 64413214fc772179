#pragma once

// A shell script's syntax tree, from shfmt.
//
// shfmt is the one parser of Bash that both Debian and conda-forge have, for x86 and Arm. They have
// tree-sitter's runtime but not its Bash grammar, so a build with that would need a network. shfmt
// is a static program, which the release carries in lib/. It also refuses what it cannot parse,
// where tree-sitter guesses.

#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "runner/base/file.h"

namespace proctor {

// Types, roles and flags have the names of mvdan.cc/sh/v3/syntax.
struct SyntaxNode {
  std::string type;  // "IfClause"; empty where the role implies it.
  std::string role;  // The parent's field: "Cond", "Args".
  std::string value;
  std::string op;
  std::string text;  // As written.
  int line = 0;
  std::vector<std::string> flags;
  std::vector<SyntaxNode> children;

  std::span<const SyntaxNode> All(std::string_view of_role) const;
  // An empty node if there is none.
  const SyntaxNode& One(std::string_view of_role) const;
  // A child of that role, or a flag.
  bool Has(std::string_view name) const;
};

class ShellParser {
 public:
  // Takes the release's shfmt, or else the one on PATH.
  static absl::StatusOr<ShellParser> Find(const fs::path& release);

  // The tree lives as long as the parser. An error starts with "LINE:COLUMN: ".
  absl::StatusOr<const SyntaxNode*> Parse(const std::string& text);

 private:
  explicit ShellParser(std::string program) : program_(std::move(program)) {}

  std::string program_;
  std::map<std::string, absl::StatusOr<SyntaxNode>> trees_;
};

// With LF for each kind of line end.
absl::StatusOr<std::string> ReadScript(const fs::path& path);

}  // namespace proctor
