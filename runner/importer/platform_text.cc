#include "runner/importer/platform_text.h"

#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "re2/re2.h"
#include "runner/base/status.h"
#include "runner/init/starlark_writer.h"

namespace proctor {
namespace {

// Starlark's strings are YAML's too.
std::string YamlText(const std::string& text) {
  return RE2::FullMatch(text, R"([/A-Za-z]([\w./+-]| \w|:\w)*[/:_ ]([\w./+-]| \w|:\w)*)")
             ? text
             : StarlarkString(text);
}

std::string YamlList(const std::string& key, const Words& items, const std::string& prefix = "") {
  std::string text = Cat(key, ":\n");
  for (const std::string& item : items) Append(text, "    - ", YamlText(prefix + item), "\n");
  return text;
}

// Puts the items at the end of the list under `key`, with the margin that it has.
absl::Status AddItems(std::string& text, const std::string& key, const std::string& items) {
  if (items.empty()) return absl::OkStatus();
  RE2::Replace(&text, Cat(R"((?m)^()", key, R"(:)[ \t]*\[\s*\])"), R"(\1)");
  re2::StringPiece list;
  std::string rest_of_line;
  if (!RE2::PartialMatch(
          text,
          Cat(R"((?m)^["']?)", key,
              R"(["']?[ \t]*:(.*)\n((?:(?:[ \t]*(?:#.*)?\n)*(?:[ \t]+[^\s#]|- ).*\n)*))"),
          &rest_of_line, &list)) {
    Append(text, key, ":\n");
    list = re2::StringPiece(text.data() + text.size(), 0);
  }
  if (!RE2::FullMatch(rest_of_line, R"(\s*(#.*)?)")) {
    return Error("`", key,
                 "` has its list on one line; write one item a line, so that more can be added");
  }
  std::string margin = "  ";
  RE2::PartialMatch(list, R"((?m)^( *)- )", &margin);
  std::string indented;
  for (const std::string_view line : Split(items, '\n')) {
    if (!line.empty()) Append(indented, margin, line, "\n");
  }
  text.insert(list.data() + list.size() - text.data(), indented);
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::string> WithPlatformPlan(std::string text, const PlatformPlan& plan,
                                             const std::string& script, const std::string& folder) {
  const bool has_crlf = Contains(text, "\r\n");
  text = absl::StrReplaceAll(text, {{"\r\n", "\n"}});
  if (!text.empty() && !text.ends_with('\n')) text += '\n';
  const std::string package = Cat("//", folder, ":");
  std::string source, overrides, skips;
  for (const std::string& line : plan.source) {
    if (!Contains(text, line)) Append(source, "- ", YamlText(line), "\n");
  }
  for (const auto& [change, steps] : plan.overrides) {
    Append(overrides, YamlList("- steps", steps, package), change.env.empty() ? "" : "  env:\n");
    for (const std::string& entry : change.env) {
      const size_t equals = entry.find('=');
      Append(overrides, "    ", entry.substr(0, equals), ": ",
             StarlarkString(entry.substr(equals + 1)), "\n");
    }
    if (!change.flags.empty()) overrides += YamlList("  flags", change.flags);
  }
  if (!plan.skips.empty()) {
    skips = Cat("- reason: ", YamlText(script + " did not run these on this platform"), "\n",
                YamlList("  tests", plan.skips, package));
  }
  // A second import adds nothing.
  const auto is_there = [&](const std::string& items) {
    std::string pattern;
    for (const std::string_view line : Split(items, '\n'))
      Append(pattern, R"(\s*)", RE2::QuoteMeta(Cat(Trim(line))));
    return RE2::PartialMatch(text, pattern);
  };
  RETURN_IF_ERROR(AddItems(text, "source", source));
  RETURN_IF_ERROR(AddItems(text, "overrides", is_there(overrides) ? "" : overrides));
  RETURN_IF_ERROR(AddItems(text, "skips", is_there(skips) ? "" : skips));
  return has_crlf ? absl::StrReplaceAll(text, {{"\n", "\r\n"}}) : text;
}

}  // namespace proctor
