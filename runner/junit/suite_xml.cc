#include "runner/junit/suite_xml.h"

#include <bit>
#include <cmath>

#include "absl/hash/hash.h"
#include "runner/base/text.h"
#include "runner/junit/extensions.h"
#include "runner/junit/times.h"

namespace proctor {
namespace {

constexpr size_t kNameLimit = 256 << 10;
constexpr size_t kCaseFactsLimit = 1 << 20;
constexpr uint64_t kOddMultiplier = 0x9E3779B97F4A7C15;

std::string_view OrUnnamed(std::string_view name) { return name.empty() ? "(unnamed)" : name; }

uint64_t HashOfBytes(std::string_view bytes) {
  return absl::Hash<absl::string_view>()(AbslView(bytes));
}

std::string CountAttributes(const Totals& totals) {
  return Cat(" tests=\"", totals.tests, "\" failures=\"", totals.failures(), "\" errors=\"",
             totals.errors(), "\"");
}

}  // namespace

std::string JunitHead(const Totals& totals, double seconds) {
  std::string head = Cat("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"proctor\"",
                         CountAttributes(totals), " time=\"", FormatSeconds(seconds), "\">");
  head.resize(159, ' ');
  return head + "\n";
}

void SuiteXml::Write(const Suite& suite, const TextLimits& limits, const Renaming& renaming) {
  limits_ = limits;
  totals_ = TotalsOf(suite);
  out_.Truncate(0);
  sizes_ = {};
  keys_.clear();
  last_class_ = {};
  keys_.reserve(suite.cases.size());
  used_.assign(std::bit_ceil(suite.cases.size() * 6 + 2), 0);
  repeats_.clear();
  WriteHead(suite, renaming.suffix);
  const std::string_view suite_name = OrUnnamed(suite.name);
  for (const Case& result : suite.cases) {
    const bool renamed = !renaming.cases.empty() && renaming.cases[keys_.size()];
    // Under --pyargs pytest leaves it empty, and a dashboard's history goes by pytest's names.
    const bool keeps_classname =
        !result.classname.empty() ||
        (suite.step.framework == "pytest" && result.id.find("::") != std::string::npos);
    WriteNames(keeps_classname ? result.classname : suite_name,
               renamed ? renaming.suffix : std::string_view(), OrUnnamed(result.name));
    WriteCaseBody(result);
    const uint64_t micros = std::llrint(result.seconds * 1e6);
    fingerprint_ = std::rotl(fingerprint_, 23) * kOddMultiplier + keys_.back().both +
                   micros * kOutcomeNames.size() + static_cast<uint64_t>(result.outcome);
  }
  WriteOutput("system-out", suite.output);
  WriteOutput("system-err", suite.error_output);
  out_.AppendMarkup("</testsuite>\n");
}

void SuiteXml::WriteHead(const Suite& suite, std::string_view class_suffix) {
  out_.AppendMarkup("<testsuite");
  WriteAttribute("name", OrUnnamed(suite.name));
  out_.AppendMarkup(CountAttributes(totals_));
  WriteAttribute("skipped", Cat(totals_.skipped()));
  WriteAttribute("time", FormatSeconds(suite.seconds));
  if (suite.started) WriteAttribute("timestamp", FormatTimestamp(*suite.started));
  if (!suite.hostname.empty()) WriteAttribute("hostname", suite.hostname);
  fingerprint_ = HashOfBytes(out_.view()) + suite.step.shard_index;
  out_.AppendMarkup(">\n<properties>\n");
  const Properties facts = FactsAsProperties(suite, class_suffix);
  for (const Properties* properties : {&facts, &suite.properties}) {
    for (const auto& [name, value] : *properties) {
      out_.AppendMarkup("<property");
      WriteAttribute("name", name);
      WriteAttribute("value", value);
      out_.AppendMarkup("/>\n");
    }
  }
  out_.AppendMarkup("</properties>\n");
}

// Counts one more use of the key, and returns the count.
uint32_t SuiteXml::CountUse(uint64_t key) {
  const size_t mask = used_.size() - 1;
  const uint64_t mark = key | 1;
  size_t slot = mark >> 1 & mask;
  while (used_[slot] != 0 && used_[slot] != mark) slot = (slot + 1) & mask;
  return std::exchange(used_[slot], mark) == 0 ? 1 : 1 + ++repeats_[mark];
}

void SuiteXml::WriteNames(std::string_view classname, std::string_view suffix,
                          std::string_view name) {
  out_.AppendMarkup("<testcase classname=\"");
  if (!classname.empty() && classname == last_class_.text) {
    out_.AppendCopy(last_class_.start, last_class_.size);
  } else {
    const size_t start = out_.size();
    const size_t size = out_.AppendName(classname, kNameLimit);
    last_class_ = {classname, start, size, HashOfBytes(out_.view().substr(start))};
  }
  const uint64_t class_key = last_class_.key;
  if (!suffix.empty()) out_.AppendName(suffix, kNameLimit);
  out_.AppendMarkup("\" name=\"");
  const size_t name_start = out_.size();
  out_.AppendName(name, kNameLimit);
  const auto key_now = [&] { return class_key * 3 + HashOfBytes(out_.view().substr(name_start)); };
  uint64_t key = key_now();
  for (uint32_t uses; (uses = CountUse(key)) > 1; key = key_now()) {
    out_.AppendMarkup(Cat(" #", uses));
  }
  keys_.push_back({class_key, key});
}

void SuiteXml::WriteCaseBody(const Case& result) {
  out_.AppendMarkup("\" time=\"");
  out_.AppendSeconds(result.seconds, /*fine=*/true);
  out_.AppendMarkup("\"");
  if (!result.id.empty()) WriteAttribute("group", result.id);
  const bool has_facts = result.passes_alone || !result.properties.empty();
  if (result.outcome == Outcome::kPassed && result.earlier_attempts.empty() && !has_facts &&
      (limits_.output == 0 || (result.output.empty() && result.error_output.empty()))) {
    return out_.AppendMarkup("/>\n");
  }
  out_.AppendMarkup(">");
  if (result.outcome != Outcome::kPassed) WriteResult(result);
  for (const Attempt& attempt : result.earlier_attempts) WriteAttempt(attempt, result.flaky());
  WriteOutput("system-out", result.output, has_facts ? CaseFactsAsText(result) : "");
  WriteOutput("system-err", result.error_output);
  out_.AppendMarkup("</testcase>\n");
}

void SuiteXml::WriteResult(const Case& result) {
  const Outcome outcome = result.outcome;
  const std::string_view element = IsSkip(outcome)               ? "skipped"
                                   : outcome == Outcome::kFailed ? "failure"
                                                                 : "error";
  const bool plain =
      outcome == Outcome::kFailed || outcome == Outcome::kError || outcome == Outcome::kSkipped;
  out_.AppendMarkup("<");
  out_.AppendMarkup(element);
  const std::string_view type = plain ? result.detail.type : NameOf(outcome);
  if (!type.empty()) WriteAttribute("type", type);
  WriteMessage(result.detail.message);
  out_.AppendMarkup(">");
  if (result.skip) out_.AppendText(SkipRecordAsText(*result.skip), kNameLimit);
  WriteDetailText(result.detail.text);
  out_.AppendMarkup("</");
  out_.AppendMarkup(element);
  out_.AppendMarkup(">");
}

void SuiteXml::WriteAttempt(const Attempt& attempt, bool flaky) {
  const std::string element =
      Cat(flaky ? "flaky" : "rerun", attempt.outcome == Outcome::kFailed ? "Failure" : "Error");
  out_.AppendMarkup(Cat("<", element));
  WriteAttribute("type", attempt.detail.type);
  WriteMessage(attempt.detail.message);
  out_.AppendMarkup("><stackTrace>");
  WriteDetailText(attempt.detail.text);
  out_.AppendMarkup("</stackTrace>");
  WriteOutput("system-out", attempt.output, AttemptFactsAsText(attempt));
  out_.AppendMarkup(Cat("</", element, ">"));
}

void SuiteXml::WriteAttribute(std::string_view name, std::string_view value) {
  out_.AppendMarkup(" ");
  out_.AppendMarkup(name);
  out_.AppendMarkup("=\"");
  out_.AppendName(value, kNameLimit);
  out_.AppendMarkup("\"");
}

void SuiteXml::WriteMessage(std::string_view message) {
  if (message.empty()) return;
  out_.AppendMarkup(" message=\"");
  sizes_.messages.push_back(out_.AppendMessage(message, limits_.message));
  out_.AppendMarkup("\"");
}

void SuiteXml::WriteDetailText(std::string_view text) {
  if (!text.empty()) sizes_.details.push_back(out_.AppendText(text, limits_.detail));
}

void SuiteXml::WriteOutput(std::string_view element, std::string_view output,
                           std::string_view head) {
  const bool has_output = !output.empty() && limits_.output > 0;
  if (!has_output && head.empty()) return;
  out_.AppendMarkup(Cat("<", element, ">"));
  if (!head.empty()) out_.AppendText(head, kCaseFactsLimit);
  if (has_output) sizes_.outputs.push_back(out_.AppendText(output, limits_.output));
  out_.AppendMarkup(Cat("</", element, ">"));
}

}  // namespace proctor
