#include "runner/importer/syntax.h"

#include <unistd.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "absl/strings/str_replace.h"
#include "re2/re2.h"
#include "runner/base/status.h"
#include "runner/importer/symbols.h"
#include "runner/process/capture.h"

namespace proctor {
namespace {

constexpr size_t kLargestScript = size_t{1} << 20;
constexpr int kDeepestSyntax = 500;

size_t OffsetOf(const nlohmann::json& node, const char* position) {
  return node.contains(position) ? node[position].value("Offset", size_t{0}) : 0;
}

// shfmt gives operators as numbers that change between its versions, so they are read from the
// text.
std::string OperatorAt(const std::string& source, size_t offset, const SyntaxNode& node) {
  static const LazyRE2 kOfTests = {R"((-[a-zA-Z]+|&&|\|\||=~|[=!]=|.))"};
  static const LazyRE2 kOfRedirects = {R"((<<<|<<-?|&>>?|>[>&|]?|<[&>]?))"};
  static const LazyRE2 kOfParameters = {R"((:?[-=+?]|##?|%%?|\^\^?|,,?|@))"};
  static const LazyRE2 kOthers = {R"((;;&?|;&|&&|\|[|&]|\+\+|--|\*\*|(?:<<|>>|.)=?))"};
  const RE2& pattern = node.type.ends_with("Test") ? *kOfTests
                       : node.role == "Redirs"     ? *kOfRedirects
                       : node.type == "ParamExp"   ? *kOfParameters
                                                   : *kOthers;
  const std::string start = source.substr(std::min(offset, source.size()), 4);
  re2::StringPiece rest(start);
  std::string op;
  RE2::Consume(&rest, pattern, &op);
  return op;
}

// Moves `end` past the here-documents within, which may follow the node's own end.
absl::StatusOr<SyntaxNode> NodeFromJson(const nlohmann::json& json, const std::string& role,
                                        const std::string& source, int depth, size_t& end) {
  SyntaxNode node{.type = json.value("Type", ""), .role = role, .value = ""};
  if (json.contains("Pos")) node.line = json["Pos"].value("Line", 0);
  if (depth > kDeepestSyntax) {
    return Error(node.line, ":1: commands nest over ", kDeepestSyntax, " deep");
  }
  size_t own_end = OffsetOf(json, json.contains("Semicolon") ? "Semicolon" : "End");
  for (const auto& [key, field] : json.items()) {
    if (field.is_string() && key == "Value") node.value = field;
    if (field == true) node.flags.push_back(key);
    const bool is_position = field.is_object() && field.contains("Line");
    if (!field.is_structured() || is_position || key == "Comments" || key.ends_with("Last"))
      continue;
    for (size_t i = 0; i < (field.is_array() ? field.size() : 1); ++i) {
      ASSIGN_OR_RETURN(
          node.children.emplace_back(),
          NodeFromJson(field.is_array() ? field[i] : field, key, source, depth + 1, own_end));
    }
  }
  if (json.contains("OpPos")) node.op = OperatorAt(source, OffsetOf(json, "OpPos"), node);
  if (node.type == "ParamExp" && json.contains("Exp")) {
    const size_t after = json.contains("Index")
                             ? source.find(']', OffsetOf(json["Index"], "End")) + 1
                             : OffsetOf(json["Param"], "End");
    node.op = OperatorAt(source, after, node);
  }
  const size_t start = std::min(OffsetOf(json, "Pos"), source.size());
  if (json.contains("Pos") && own_end > start) {
    node.text = Trim(std::string_view{source}.substr(start, own_end - start));
  }
  end = std::max(end, own_end);
  return node;
}

absl::StatusOr<SyntaxNode> RunShfmt(const std::string& program, const std::string& text) {
  ASSIGN_OR_RETURN(const TempFolder folder, TempFolder::Create());
  RETURN_IF_ERROR(WriteFile(folder.path() / "script", text));
  // It gives JSON only for its standard input.
  ASSIGN_OR_RETURN(
      const Captured parsed,
      RunAndCapture({.words = {"/bin/sh", "-c", R"(exec "$0" -ln=bash -tojson <script)", program},
                     .cwd = folder.path()},
                    absl::Seconds(60)));
  if (!parsed.status.ok()) {
    std::string message(Trim(parsed.err.substr(0, parsed.err.find('\n'))));
    RE2::Replace(&message, "^<standard input>:", "");
    return Error(message);
  }
  const nlohmann::json json = nlohmann::json::parse(parsed.out, nullptr, false);
  if (!json.is_object()) return Error("1:1: ", program, " gave no syntax tree");
  size_t end = 0;
  return NodeFromJson(json, "", text, 0, end);
}

}  // namespace

std::span<const SyntaxNode> SyntaxNode::All(std::string_view of_role) const {
  const auto has_role = [&](const SyntaxNode& child) { return child.role == of_role; };
  const auto first = std::ranges::find_if(children, has_role);
  return {first, std::find_if_not(first, children.end(), has_role)};
}

const SyntaxNode& SyntaxNode::One(std::string_view of_role) const {
  static const SyntaxNode* const kNone = new SyntaxNode;
  const std::span<const SyntaxNode> all = All(of_role);
  return all.empty() ? *kNone : all.front();
}

bool SyntaxNode::Has(std::string_view name) const {
  return !All(name).empty() || std::ranges::count(flags, name) > 0;
}

absl::StatusOr<ShellParser> ShellParser::Find(const fs::path& release) {
  if (const fs::path own = release / "lib/shfmt"; access(own.c_str(), X_OK) == 0) {
    return ShellParser(own);
  }
  if (const std::optional<std::string> found = FindProgram("shfmt", CurrentEnvironment())) {
    return ShellParser(fs::absolute(*found));
  }
  return Error("scripts are parsed by shfmt, which is neither in ", (release / "lib").string(),
               " nor on PATH; install the package shfmt, or go-shfmt from conda-forge");
}

absl::StatusOr<const SyntaxNode*> ShellParser::Parse(const std::string& text) {
  auto found = trees_.find(text);
  if (found == trees_.end()) found = trees_.emplace(text, RunShfmt(program_, text)).first;
  if (!found->second.ok()) return found->second.status();
  return &*found->second;
}

absl::StatusOr<std::string> ReadScript(const fs::path& path) {
  ASSIGN_OR_RETURN(const std::string text, ReadTextFile(path, kLargestScript));
  if (!IsValidUtf8(text) || text.find('\0') != text.npos || HasSymbol(text)) {
    return Error(path.string(), " is not plain UTF-8 text; save it as that");
  }
  return absl::StrReplaceAll(text, {{"\r\n", "\n"}, {"\r", "\n"}});
}

}  // namespace proctor
