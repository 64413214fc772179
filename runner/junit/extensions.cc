#include "runner/junit/extensions.h"

#include <algorithm>

#include "absl/strings/numbers.h"
#include "absl/strings/str_replace.h"
#include "runner/base/text.h"
#include "runner/junit/case_positions.h"
#include "runner/junit/times.h"
#include "runner/junit/totals.h"

namespace proctor {
namespace {

constexpr std::string_view kOurMark = "proctor_format";

constexpr std::pair<std::string_view, std::string StepFacts::*> kTextFacts[] = {
    {"label", &StepFacts::label},
    {"platform", &StepFacts::platform},
    {"category", &StepFacts::category},
    {"framework", &StepFacts::framework},
    {"device_model", &StepFacts::device_model},
    {"arch", &StepFacts::arch},
    {"hash_seed", &StepFacts::hash_seed},
    {"repeat", &StepFacts::repeat},
    {"repeat_filter", &StepFacts::repeat_filter},
    {"repeat_tail", &StepFacts::repeat_tail},
};

constexpr std::pair<std::string_view, std::string RunFacts::*> kRunFacts[] = {
    {"run_id", &RunFacts::id},  {"commit", &RunFacts::commit}, {"run_date", &RunFacts::date},
    {"ci_job", &RunFacts::job}, {"call", &RunFacts::call},     {"edits", &RunFacts::edits},
};

// By AbsentCase::Why. An `alias` belongs to the one before it.
constexpr std::string_view kAbsenceNames[] = {"deselected", "not_skipped", "ignored"};

constexpr std::pair<std::string_view, std::string SkipRecord::*> kSkipFields[] = {
    {"pattern: ", &SkipRecord::pattern},
    {"reason: ", &SkipRecord::reason},
    {"issue: ", &SkipRecord::issue},
    {"until: ", &SkipRecord::until},
};
constexpr std::string_view kTrialField = "trial: ";

constexpr std::string_view kPropertyField = "[property] ";
constexpr std::string_view kCarriedField = "[carried over] From ";
constexpr std::string_view kPassesAloneLine =
    "[passes alone] It failed after other cases, and passed in a new process.\n";

int NumberOrZero(const std::string& text) {
  int number = 0;
  return absl::SimpleAtoi(text, &number) ? number : 0;
}

void SetFact(StepFacts& facts, std::string_view name, const std::string& value) {
  for (const auto& [fact, member] : kTextFacts) {
    if (name == fact) facts.*member = value;
  }
  if (name == "device") facts.devices.push_back(value);
  if (name == "warning") facts.warnings.push_back(value);
  if (name == "wait_seconds") facts.wait_seconds = ParseSeconds(value);
  if (name == "shard_index") facts.shard_index = NumberOrZero(value);
  if (name == "shard_count") facts.shard_count = NumberOrZero(value);
  if (name == "partial") facts.partial = value == "true";
  if (name == "had_no_skips") facts.had_no_skips = value == "true";
  for (size_t why = 0; why < std::size(kAbsenceNames); ++why) {
    if (name == kAbsenceNames[why])
      facts.absent.push_back({static_cast<AbsentCase::Why>(why), value});
  }
  if (name == "alias" && !facts.absent.empty()) facts.absent.back().alias = value;
}

// Takes the field if it starts `text`. A line that starts with a space continues the value.
std::optional<std::string> TakeField(std::string_view& text, std::string_view key) {
  if (!text.starts_with(key)) return std::nullopt;
  size_t end = text.find('\n');
  while (end != text.npos && text.substr(end).starts_with("\n ")) end = text.find('\n', end + 1);
  if (end == text.npos) return std::nullopt;
  const std::string_view value = text.substr(key.size(), end - key.size());
  text.remove_prefix(end + 1);
  return absl::StrReplaceAll(AbslView(value), {{"\n ", "\n"}});
}

std::string AsField(std::string_view key, const std::string& value) {
  return Cat(key, absl::StrReplaceAll(value, {{"\n", "\n "}}), "\n");
}

}  // namespace

Properties FactsAsProperties(const Suite& suite, std::string_view class_suffix) {
  const StepFacts& facts = suite.step;
  Properties properties;
  for (const auto& [name, member] : kTextFacts) {
    if (!(facts.*member).empty()) properties.emplace_back(name, facts.*member);
  }
  for (const std::string& device : facts.devices) properties.emplace_back("device", device);
  if (facts.wait_seconds > 0) {
    properties.emplace_back("wait_seconds", FormatSeconds(facts.wait_seconds, /*fine=*/true));
  }
  if (facts.shard_count > 0) {
    properties.emplace_back("shard_index", Cat(facts.shard_index));
    properties.emplace_back("shard_count", Cat(facts.shard_count));
  }
  if (facts.partial) properties.emplace_back("partial", "true");
  if (facts.had_no_skips) properties.emplace_back("had_no_skips", "true");
  for (const AbsentCase& absent : facts.absent) {
    properties.emplace_back(kAbsenceNames[static_cast<size_t>(absent.why)], absent.id);
    if (!absent.alias.empty()) properties.emplace_back("alias", absent.alias);
  }
  for (const std::string& warning : facts.warnings) properties.emplace_back("warning", warning);
  AddPositionProperties(suite, properties);
  for (const auto& [name, member] : kRunFacts) {
    if (!(suite.run.*member).empty()) properties.emplace_back(name, suite.run.*member);
  }
  if (!class_suffix.empty()) properties.emplace_back("class_suffix", class_suffix);
  properties.emplace_back(kOurMark, "1");
  return properties;
}

WriterFacts TakeFacts(Suite& suite) {
  Properties& properties = suite.properties;
  const auto mark = std::ranges::find(properties, kOurMark, &Properties::value_type::first);
  WriterFacts writer{.ours = mark != properties.end()};
  if (writer.ours) {
    for (auto fact = properties.begin(); fact != mark; ++fact) {
      if (fact->first == "class_suffix") writer.class_suffix = fact->second;
      if (IsPositionProperty(fact->first)) writer.positions.push_back(*fact);
      SetFact(suite.step, fact->first, fact->second);
      for (const auto& [name, member] : kRunFacts) {
        if (fact->first == name) suite.run.*member = fact->second;
      }
    }
    properties.erase(properties.begin(), mark + 1);
    return writer;
  }
  const auto is_fact = [](const auto& property) {
    return property.first == "platform" || property.first == "category" ||
           property.first == "device";
  };
  for (const auto& property : properties) {
    if (is_fact(property)) SetFact(suite.step, property.first, property.second);
  }
  std::erase_if(properties, is_fact);
  return writer;
}

std::string SkipRecordAsText(const SkipRecord& record) {
  std::string text;
  for (const auto& [key, member] : kSkipFields) {
    const bool required = member == &SkipRecord::pattern || member == &SkipRecord::reason;
    if (!required && (record.*member).empty()) continue;
    text += AsField(key, record.*member);
  }
  if (record.trial) Append(text, kTrialField, NameOf(*record.trial), "\n");
  return text + "\n";
}

void TakeSkipRecord(Case& result) {
  std::string_view text = result.detail.text;
  if (!text.starts_with(kSkipFields[0].first)) return;
  SkipRecord record;
  for (const auto& [key, member] : kSkipFields) record.*member = TakeField(text, key).value_or("");
  record.trial = OutcomeNamed(TakeField(text, kTrialField).value_or(""));
  if (!text.starts_with('\n')) return;
  result.skip = std::move(record);
  result.detail.text.erase(0, result.detail.text.size() - text.size() + 1);
}

std::string CaseFactsAsText(const Case& result) {
  std::string text(result.passes_alone ? kPassesAloneLine : "");
  for (const auto& [name, value] : result.properties) {
    // The first ": " ends the name.
    text += AsField(kPropertyField,
                    Cat(absl::StrReplaceAll(name, {{"\\", "\\\\"}, {": ", ":\\ "}}), ": ", value));
  }
  return text.empty() ? text : text + "\n";
}

void TakeCaseFacts(Case& result) {
  std::string_view text = result.output;
  const bool passes_alone = text.starts_with(kPassesAloneLine);
  if (passes_alone) text.remove_prefix(kPassesAloneLine.size());
  Properties properties;
  while (const std::optional<std::string> field = TakeField(text, kPropertyField)) {
    const size_t colon = field->find(": ");
    if (colon == std::string::npos) return;
    properties.emplace_back(
        absl::StrReplaceAll(field->substr(0, colon), {{"\\\\", "\\"}, {":\\ ", ": "}}),
        field->substr(colon + 2));
  }
  if (text.size() == result.output.size() || !text.starts_with('\n')) return;
  result.passes_alone = passes_alone;
  std::ranges::move(properties, std::back_inserter(result.properties));
  result.output.erase(0, result.output.size() - text.size() + 1);
}

std::string AttemptFactsAsText(const Attempt& attempt) {
  return attempt.carried_from.empty() ? "" : AsField(kCarriedField, attempt.carried_from) + "\n";
}

void TakeAttemptFacts(Attempt& attempt) {
  std::string_view text = attempt.output;
  std::optional<std::string> run = TakeField(text, kCarriedField);
  if (!run || !text.starts_with('\n')) return;
  attempt.carried_from = *std::move(run);
  attempt.output.erase(0, attempt.output.size() - text.size() + 1);
}

}  // namespace proctor
