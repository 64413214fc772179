#include "runner/why/explanation.h"

#include "runner/base/status.h"
#include "runner/junit/characters.h"
#include "runner/report/json_writer.h"
#include "runner/report/wording.h"

namespace proctor {
namespace {

using enum Diagnosis::Verdict;

// By Diagnosis::Verdict.
constexpr std::string_view kVerdictNames[] = {"fails-alone", "polluted", "flaky", "not-reproduced"};
constexpr size_t kMostPollutersInText = 20;

std::string FailuresInWords(const Tally& tally) {
  return Cat(tally.failures, " of ", Count(tally.runs, "run"));
}

std::string FindingOf(const Explanation& explanation) {
  const Diagnosis& diagnosis = explanation.diagnosis;
  const std::string alone = Cat("It passed all ", Count(diagnosis.alone.runs, "run"), " alone");
  const std::string shown = FailuresInWords(diagnosis.shown);
  const size_t count = explanation.before.size();
  switch (diagnosis.verdict) {
    case kFailsAlone:
      return Cat("fails alone.\nIt failed in ", shown, " with no case before it.\n");
    case kFlaky:
      if (count == 0) return Cat("is flaky.\nIt failed in ", shown, " with no case before it.\n");
      return Cat("is flaky.\n", alone, ", and failed in ", shown, " after ",
                 Count(count, "other case"), ", which is too seldom to blame them.\n");
    case kNotReproduced:
      return Cat("did not reproduce.\n", alone,
                 diagnosis.launches == diagnosis.alone.runs
                     ? ""
                     : Cat(", and all ", diagnosis.launches - diagnosis.alone.runs, " after the ",
                           Count(explanation.predecessor_count, "case"), " that ran before it"),
                 ".\n");
    case kPolluted:
      break;
  }
  std::string text = Cat(diagnosis.stopped.ok() ? "is" : "may be", " polluted.\n", alone,
                         ", and failed in ", shown, " after ");
  Append(text, count == 1 ? "this case" : Cat("these ", Count(count, "case")),
         count > 1 && diagnosis.stopped.ok() ? ", each of which is needed" : "", ":\n");
  for (size_t i = 0; i < std::min(count, kMostPollutersInText); ++i)
    Append(text, "  - ", PrintableName(explanation.before[i]), "\n");
  if (count > kMostPollutersInText)
    Append(text, "  ... and ", WithCommas(count - kMostPollutersInText), " more\n");
  return text;
}

std::vector<std::string> AllNotes(const Explanation& explanation) {
  std::vector<std::string> notes = explanation.notes;
  const absl::Status& stopped = explanation.diagnosis.stopped;
  if (!stopped.ok()) {
    notes.insert(notes.begin(), Cat("The verdict is not confirmed, since ", MessageOf(stopped),
                                    absl::IsDeadlineExceeded(stopped) ? "; raise --budget." : "."));
  }
  return notes;
}

}  // namespace

std::string ExplanationAsText(const Explanation& explanation) {
  std::string text = Cat("\nThe case ", PrintableName(explanation.id), " ", FindingOf(explanation));
  if (!explanation.message.empty()) Append(text, "It fails with: ", explanation.message, "\n");
  for (const std::string& note : AllNotes(explanation)) Append(text, PrintableName(note), "\n");
  const int launches = explanation.diagnosis.launches;
  Append(text, "That took ", launches, launches == 1 ? " launch" : " launches", " and ",
         Elapsed(explanation.seconds), ".\n");
  if (!explanation.command.empty())
    Append(text, "\nTo see it fail:\n  ", PrintableName(explanation.command), "\n");
  return text;
}

std::string ExplanationAsJson(const Explanation& explanation) {
  const Diagnosis& diagnosis = explanation.diagnosis;
  JsonWriter json;
  json.Object([&] {
    json.Member("id", explanation.id);
    json.Member("step", explanation.step);
    json.Member("platform", explanation.platform);
    json.Member("verdict", kVerdictNames[static_cast<size_t>(diagnosis.verdict)]);
    json.Key("polluters")
        .Values(diagnosis.verdict == kPolluted ? explanation.before : std::vector<std::string>());
    json.Member("finished", diagnosis.stopped.ok());
    json.Member("failures", diagnosis.shown.failures);
    json.Member("runs", diagnosis.shown.runs);
    json.Member("launches", diagnosis.launches);
    json.Member("seconds", explanation.seconds);
    json.Member("message", explanation.message);
    json.Member("command", explanation.command);
    json.Key("notes").Values(AllNotes(explanation));
  });
  return json.text() + "\n";
}

}  // namespace proctor
