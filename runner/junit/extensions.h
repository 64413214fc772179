#pragma once

// How what JUnit has no place for is written within its schema, and read back.

#include <string>
#include <string_view>

#include "runner/junit/model.h"

namespace proctor {

// The properties that stand for `suite.step` and `suite.run`. The last marks the suite as ours, and
// those after it are its own. `class_suffix` is what was added to classnames to make them distinct.
Properties FactsAsProperties(const Suite& suite, std::string_view class_suffix);

struct WriterFacts {
  bool ours = false;
  std::string class_suffix;
  Properties positions;  // See case_positions.h.
};

// Moves facts from `suite.properties` to `suite.step` and `suite.run`. Another tool's suite can
// give only `platform`, `category` and `device`.
WriterFacts TakeFacts(Suite& suite);

// `key: value` lines and a blank one, to stand at the top of a <skipped> text.
std::string SkipRecordAsText(const SkipRecord& record);

// Moves such lines, if there are any, from the case's text to its `skip`.
void TakeSkipRecord(Case& result);

// Lines for the case's properties and `passes_alone`, and a blank one, to stand at the top of its
// output. Empty if it has neither.
std::string CaseFactsAsText(const Case& result);

// Moves such lines, if there are any, out of the case's output.
void TakeCaseFacts(Case& result);

// The same for an attempt's `carried_from`.
std::string AttemptFactsAsText(const Attempt& attempt);
void TakeAttemptFacts(Attempt& attempt);

}  // namespace proctor
