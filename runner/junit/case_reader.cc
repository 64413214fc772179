#include "runner/junit/case_reader.h"

#include <algorithm>

#include "runner/base/text.h"
#include "runner/junit/characters.h"
#include "runner/junit/extensions.h"
#include "runner/junit/times.h"
#include "runner/junit/totals.h"

namespace proctor {
namespace {

// Of a `status` or `result` attribute. None for a word that we do not know.
std::optional<Outcome> OutcomeOfStatus(std::string_view raw) {
  using enum Outcome;
  static constexpr std::pair<std::string_view, Outcome> kStatuses[] = {
      {"", kPassed},         {"run", kPassed},        {"completed", kPassed},
      {"ok", kPassed},       {"pass", kPassed},       {"passed", kPassed},
      {"success", kPassed},  {"successful", kPassed}, {"succeeded", kPassed},
      {"notrun", kSkipped},  {"disabled", kSkipped},  {"ignored", kSkipped},
      {"skipped", kSkipped}, {"skip", kSkipped},      {"suppressed", kSkipped},
      {"pending", kSkipped}, {"todo", kSkipped},      {"xfail", kSkipped},
      {"xfailed", kSkipped}, {"canceled", kSkipped},  {"cancelled", kSkipped},
      {"fail", kFailed},     {"failed", kFailed},     {"failure", kFailed},
      {"error", kError},     {"errored", kError},     {"broken", kError},
      {"timeout", kError},   {"timedout", kError},    {"aborted", kError},
      {"crashed", kError},
  };
  std::string status = Lower(Trim(raw));
  std::erase_if(status,
                [](char letter) { return letter == ' ' || letter == '_' || letter == '-'; });
  for (const auto& [word, outcome] : kStatuses) {
    if (word == status) return outcome;
  }
  return std::nullopt;
}

int Gravity(Outcome outcome) {
  if (outcome == Outcome::kPassed) return 0;
  if (IsSkip(outcome)) return 1;
  return outcome == Outcome::kFailed ? 2 : 3;
}

// Our own outcomes are written as the type of a plain one.
Outcome TakeTypedOutcome(Outcome plain, Detail& detail) {
  const std::optional<Outcome> typed = OutcomeNamed(detail.type);
  if (!typed || Gravity(*typed) != Gravity(plain) || *typed <= plain) return plain;
  detail.type.clear();
  return *typed;
}

// A case may have several results. The gravest counts, and the others join its text.
void AddResult(Case& result, Outcome outcome, Detail detail) {
  if (Gravity(outcome) > Gravity(result.outcome)) {
    result.outcome = outcome;
    std::swap(result.detail, detail);
  }
  std::string& text = result.detail.text;
  if (Contains(detail.text, detail.message)) detail.message.clear();
  for (const std::string* more : {&detail.message, &detail.text}) {
    if (!more->empty()) Append(text, text.empty() ? "" : "\n\n", *more);
  }
}

void ReadResult(XmlScanner& xml, Outcome plain, Case& result) {
  if (result.outcome == Outcome::kPassed) {
    ReadDetail(xml, result.detail);
    result.outcome = TakeTypedOutcome(plain, result.detail);
    return;
  }
  Detail further;
  ReadDetail(xml, further);
  const Outcome outcome = TakeTypedOutcome(plain, further);
  AddResult(result, outcome, std::move(further));
}

Attempt ReadAttempt(XmlScanner& xml) {
  Attempt attempt{
      .outcome = Lower(xml.name()).ends_with("error") ? Outcome::kError : Outcome::kFailed,
      .detail = {xml.Attribute("type"), xml.Attribute("message")}};
  std::string loose_text;
  while (xml.EnterChild(&loose_text)) {
    xml.Leave(Lower(xml.name()).starts_with("system-") ? &attempt.output : &attempt.detail.text);
  }
  if (!Trim(loose_text).empty()) attempt.detail.text += loose_text;
  TakeAttemptFacts(attempt);
  return attempt;
}

// Sets `never_passed` at an element that Surefire writes only for a case that failed every try.
void ReadCaseChild(XmlScanner& xml, Case& result, bool& never_passed) {
  const std::string_view name = xml.name_without_prefix();
  if (IsNamed(name, "skipped")) {
    ReadResult(xml, Outcome::kSkipped, result);
  } else if (IsNamed(name, "failure")) {
    ReadResult(xml, Outcome::kFailed, result);
  } else if (IsNamed(name, "error")) {
    ReadResult(xml, Outcome::kError, result);
  } else if (IsNamed(name, "system-out")) {
    xml.Leave(&result.output);
  } else if (IsNamed(name, "system-err") || IsNamed(name, "warning")) {
    xml.Leave(&result.error_output);
  } else if (IsNamed(name, "flakyfailure") || IsNamed(name, "flakyerror")) {
    result.earlier_attempts.push_back(ReadAttempt(xml));
  } else if (IsNamed(name, "rerunfailure") || IsNamed(name, "rerunerror")) {
    never_passed = true;
    result.earlier_attempts.push_back(ReadAttempt(xml));
  } else if (IsNamed(name, "properties")) {
    ReadProperties(xml, result.properties);
  } else if (IsNamed(name, "testcase")) {
    Case inner;
    ReadCase(xml, inner);
    if (IsRed(inner.outcome)) AddResult(result, inner.outcome, std::move(inner.detail));
  } else {
    // A result in a wrapper that we do not know still counts.
    while (xml.EnterChild()) ReadCaseChild(xml, result, never_passed);
  }
}

void FailByLastAttempt(Case& result) {
  Attempt last = std::move(result.earlier_attempts.back());
  result.earlier_attempts.pop_back();
  result.outcome = last.outcome;
  result.detail = std::move(last.detail);
  result.output += last.output;
}

// CTest fails a test that it could not start, and yet writes it as skipped. The message of a skip
// that was asked for names the property: SKIP_RETURN_CODE or SKIP_REGULAR_EXPRESSION.
bool CtestCouldNotStart(const Case& result, std::string_view status) {
  const std::string& message = result.detail.message;
  return status == "notrun" && result.outcome == Outcome::kSkipped && !result.name.empty() &&
         result.classname == result.name && !message.empty() && !message.starts_with("SKIP_") &&
         message != "Disabled";
}

// pytest names a case once it has an outcome, and writes no other sign of an interrupt.
bool PytestWasInterruptedIn(const XmlScanner& xml) {
  return xml.attributes().size() == 1 && IsNamed(xml.attributes().front().name, "time");
}

}  // namespace

void ReadProperties(XmlScanner& xml, Properties& properties) {
  while (xml.EnterChild()) {
    auto& [name, value] = properties.emplace_back(xml.Attribute("name"), xml.Attribute("value"));
    xml.Leave(value.empty() ? &value : nullptr);
  }
}

void ReadDetail(XmlScanner& xml, Detail& detail) {
  for (const XmlAttribute& attribute : xml.attributes()) {
    if (IsNamed(attribute.name, "type")) attribute.DecodeInto(detail.type);
    if (IsNamed(attribute.name, "message")) attribute.DecodeInto(detail.message);
  }
  xml.Leave(&detail.text);
}

void ReadCase(XmlScanner& xml, Case& result) {
  const bool interrupted = PytestWasInterruptedIn(xml);
  Outcome by_status = Outcome::kPassed;
  std::string_view status;
  std::string_view unknown_status;
  for (const XmlAttribute& attribute : xml.attributes()) {
    if (IsNamed(attribute.name, "classname")) {
      attribute.DecodeInto(result.classname);
    } else if (IsNamed(attribute.name, "name")) {
      attribute.DecodeInto(result.name);
    } else if (IsNamed(attribute.name, "time")) {
      result.seconds = ParseSeconds(attribute.raw);
    } else if (IsNamed(attribute.name, "group")) {
      attribute.DecodeInto(result.id);
    } else if (IsNamed(attribute.name, "status") || IsNamed(attribute.name, "result")) {
      const std::optional<Outcome> outcome = OutcomeOfStatus(attribute.raw);
      if (!outcome) unknown_status = attribute.raw;
      if (!outcome || Gravity(*outcome) <= Gravity(by_status)) continue;
      by_status = *outcome;
      status = attribute.raw;
    }
  }
  bool never_passed = false;
  while (xml.EnterChild()) ReadCaseChild(xml, result, never_passed);
  if (never_passed && result.outcome == Outcome::kPassed) FailByLastAttempt(result);
  if (IsRed(by_status) && IsSkip(result.outcome)) {
    AddResult(result, by_status, {.message = Cat("status: ", Trim(status))});
  } else if (result.outcome != Outcome::kPassed) {
    TakeSkipRecord(result);
    if (CtestCouldNotStart(result, status)) result.outcome = Outcome::kNotRun;
  } else if (!unknown_status.empty() && !IsRed(by_status)) {
    result.outcome = Outcome::kError;
    result.detail = {"unknown-status", Cat("the status \"", FirstLine(unknown_status, 40),
                                           "\" is not known to mean a pass")};
  } else if (by_status != Outcome::kPassed) {
    result.outcome = by_status;
    result.detail.message = Cat("status: ", Trim(status));
  } else if (interrupted) {
    result.name = "(interrupted)";
    result.outcome = Outcome::kError;
    result.detail = {"interrupted",
                     "a case has no name and no outcome, as when pytest is interrupted in it; the "
                     "cases after it are missing"};
  }
}

}  // namespace proctor
