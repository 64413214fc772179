#pragma once

#include <optional>

#include "runner/base/file.h"
#include "runner/device/case_times_file.h"
#include "runner/history/past_times.h"
#include "runner/step/run_step.h"

namespace proctor {

// Names a file of its cases' times to the step, in a folder that the caller keeps while it runs. A
// history that cannot be read gives none, and its error comes when the results are added.
inline std::optional<TempFolder> OfferCaseTimes(const fs::path& history, Step& step) {
  if (history.empty()) return std::nullopt;
  const absl::StatusOr<std::string> times =
      ReadCaseTimes(history, step.platform.name, step.spec.label);
  absl::StatusOr<TempFolder> folder = TempFolder::Create();
  if (!times.ok() || !folder.ok()) return std::nullopt;
  const fs::path file = folder->path() / "case-times";
  if (WriteFile(file, *times).ok()) step.settings.caller[kCaseTimesVariable] = file;
  return *std::move(folder);
}

}  // namespace proctor
