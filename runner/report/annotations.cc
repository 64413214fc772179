#include "runner/report/annotations.h"

#include "absl/strings/str_replace.h"
#include "runner/base/text.h"
#include "runner/junit/characters.h"
#include "runner/report/wording.h"

namespace proctor {
namespace {

// GitHub shows no more of each level for a step.
constexpr size_t kAnnotationsPerLevel = 10;

std::string CommandData(std::string_view text) {
  return absl::StrReplaceAll(Printable(text), {{"%", "%25"}, {"\n", "%0A"}});
}

std::string CommandProperty(std::string_view text) {
  return absl::StrReplaceAll(CommandData(text), {{":", "%3A"}, {",", "%2C"}});
}

struct SourceLine {
  std::string_view file;
  std::string_view line;
};

// The last `path:12` that starts a line, as pytest and GoogleTest print it. One in the case's own
// file wins over one in a library.
SourceLine SourceOf(const Cause& cause) {
  const std::string_view id = cause.cases.front().id;
  const std::string_view own_file = Contains(id, "::") ? id.substr(0, id.find("::")) : "";
  SourceLine found{own_file};
  for (const std::string_view text : Split(cause.text, '\n')) {
    const size_t colon = text.find_first_of(": ");
    if (colon == text.npos || text[colon] != ':') continue;
    const std::string_view file = text.substr(0, colon);
    const size_t end = text.find_first_not_of("0123456789", colon + 1);
    const std::string_view line = text.substr(colon + 1, end - colon - 1);
    if (line.empty() || !Contains(file, ".")) continue;
    if (!own_file.empty() && file.ends_with(own_file)) found.line = line;
    if (own_file.empty() && !file.starts_with('/') && !file.starts_with("..")) found = {file, line};
  }
  return found;
}

}  // namespace

std::string RenderAnnotations(const RunSummary& summary) {
  std::string out;
  size_t counts[2] = {};
  for (const Cause& cause : summary.causes) {
    if (++counts[cause.soft] > kAnnotationsPerLevel) continue;
    const ListedCase& first = cause.cases.front();
    out += cause.soft ? "::warning " : "::error ";
    const SourceLine source = SourceOf(cause);
    if (!source.file.empty()) Append(out, "file=", CommandProperty(source.file), ",");
    if (!source.line.empty()) Append(out, "line=", source.line, ",");
    std::string title = Shortened(first.title, 200);
    if (cause.count > 1) Append(title, " and ", WithCommas(cause.count - 1), " more");
    const std::string repeat = RepeatCommand(summary.suites[first.suite].facts, first.id);
    const FailureLabel* label = summary.LabelOf(first);
    Append(out, "title=", CommandProperty(title), "::", CommandData(cause.headline()),
           label == nullptr ? "" : CommandData("\nHistory: " + label->InWords()),
           repeat.empty() ? "" : CommandData("\nRepeat: " + Shortened(repeat, 2000)), "\n");
  }
  return out;
}

}  // namespace proctor
