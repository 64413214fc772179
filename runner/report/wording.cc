#include "runner/report/wording.h"

#include <cmath>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "runner/base/shell_words.h"
#include "runner/base/text.h"
#include "runner/junit/characters.h"
#include "runner/spec/framework.h"

namespace proctor {
namespace {

constexpr size_t kHeadlineLimit = 240;
constexpr int kHeadlineLines = 3;

std::string_view MostTellingPart(const Detail& detail) {
  const std::string_view message = Trim(detail.message);
  const std::string_view text = Trim(detail.text);
  // pytest gives every failure to import this one message.
  if (message.empty() || message == "collection failure") {
    if (const size_t last = text.rfind("\nE   "); last != text.npos) return text.substr(last + 5);
  }
  if (!message.empty()) return message;
  if (text.starts_with("Traceback (most")) return text.substr(text.rfind('\n') + 1);
  return text.empty() ? detail.type : text;
}

}  // namespace

std::string TitleOf(std::string_view id, std::string_view classname, std::string_view name) {
  if (!id.empty()) return std::string(id);
  return classname.empty() || classname == name ? std::string(name) : Cat(classname, "::", name);
}

bool StandsForMany(const Case& result, const StepFacts& step) {
  if (result.id.empty() || Contains(result.id, "::")) return false;
  const Framework::Ids ids = FrameworkNamed(step.framework)->ids;
  return result.id == step.label ||
         (ids != Framework::Ids::kDotted && ids != Framework::Ids::kNamed);
}

std::string RepeatCommand(const StepFacts& step, std::string_view id) {
  std::string command = step.repeat;
  if (command.empty()) return "";
  if (!id.empty() && id != step.label && !step.repeat_filter.empty()) {
    Append(command, " ", QuoteWord(Cat(step.repeat_filter, id)));
  }
  if (!step.repeat_tail.empty()) Append(command, " ", Trim(step.repeat_tail));
  return command;
}

std::string PlatformAssignment(const StepFacts& step) {
  return step.platform.empty() ? "" : Cat("PLATFORM=", QuoteWord(step.platform), " ");
}

std::string HeadlineOf(const Detail& detail) {
  std::string headline;
  int lines = 0;
  for (const char c : Printable(Shortened(MostTellingPart(detail), kHeadlineLimit))) {
    if (c == '\n' && ++lines == kHeadlineLines) break;
    if (!absl::ascii_isspace(c)) {
      headline += c;
    } else if (!headline.empty() && headline.back() != ' ') {
      headline += ' ';
    }
  }
  if (headline.ends_with(' ')) headline.pop_back();
  return headline.empty() ? "(no message)" : headline;
}

std::string CauseKeyOf(std::string_view headline) {
  const auto in_word = [](char c) { return absl::ascii_isalnum(c) || c == '_'; };
  // The mask would let more of a longer headline in, so only its start counts.
  std::string key;
  for (size_t i = 0; i < headline.size() && key.size() < kHeadlineLimit / 2;) {
    // The digits of `float16` are part of a name.
    if (!absl::ascii_isdigit(headline[i]) || (i > 0 && in_word(headline[i - 1]))) {
      key += headline[i++];
      continue;
    }
    while (i < headline.size() && (in_word(headline[i]) || headline[i] == '.')) ++i;
    if (key.ends_with('-')) key.pop_back();
    if (!key.ends_with('#')) key += '#';
  }
  return key;
}

std::string WithoutCiCommands(const std::string& text) {
  return absl::StrReplaceAll(text, {{"##[", "## ["}, {"##vso[", "## vso["}});
}

std::string Elapsed(double seconds) {
  if (seconds < 60) return absl::StrFormat("%.*f s", seconds < 10 ? 2 : 1, seconds);
  const int64_t whole = std::llround(seconds);
  if (whole < 3600) return Cat(whole / 60, " min ", whole % 60, " s");
  return Cat(whole / 3600, " h ", whole / 60 % 60, " min");
}

std::string TotalsInWords(const Totals& totals) {
  std::string words =
      Cat(Count(totals.tests, "case"), ": ", WithCommas(totals.passed()), " passed");
  std::string retried;
  if (const size_t flaky = totals.flaky - totals.passing_alone; flaky > 0) {
    retried = Cat(WithCommas(flaky), " flaky");
  }
  if (totals.passing_alone > 0) {
    Append(retried, retried.empty() ? "" : ", ", WithCommas(totals.passing_alone),
           totals.passing_alone == 1 ? " passes alone" : " pass alone");
  }
  if (!retried.empty()) Append(words, " (", retried, ")");
  if (totals.failures() > 0) Append(words, ", ", WithCommas(totals.failures()), " failed");
  if (totals.errors() > 0) Append(words, ", ", Count(totals.errors(), "error"));
  if (totals.skipped() > 0) Append(words, ", ", WithCommas(totals.skipped()), " skipped");
  if (totals.carried > 0) Append(words, "; ", WithCommas(totals.carried), " carried over");
  return words;
}

}  // namespace proctor
