#pragma once

#include "runner/aggregate/aggregate.h"
#include "runner/base/text.h"
#include "runner/cli/command.h"
#include "runner/process/environment.h"

namespace proctor {

// The options that `proctor test` and `proctor run` share.
class ResultOptions {
 public:
  void AddTo(Usage& usage) {
    usage.options.insert(
        usage.options.end(),
        {{"--run-skipped", &run_skipped_,
          "Also run what the platform skips; it cannot fail the run"},
         {"--only-skipped", &only_skipped_, "Run only what the platform skips"},
         {"--out", &out_, "The folder for reports (default: $XML_LOG_DIR, else proctor-out)"},
         {"--formats", &formats_, "Some of junit,html,markdown,json (default: all)"},
         {"--split", &split_, "Write one JUnit file for each step, in place of junit.xml"},
         {"--baseline", &baseline_, "An earlier report to compare with"}});
  }

  std::string RunSkipped() const { return only_skipped_ ? "only" : run_skipped_ ? "also" : ""; }

  AggregateOptions ForAggregate() const {
    AggregateOptions options;
    options.out = out_.empty() ? ValueOf(CurrentEnvironment(), "XML_LOG_DIR") : out_;
    if (options.out.empty()) options.out = "proctor-out";
    if (!formats_.empty()) options.formats = {formats_};
    options.split = split_;
    options.baseline = baseline_;
    return options;
  }

 private:
  bool run_skipped_ = false;
  bool only_skipped_ = false;
  bool split_ = false;
  std::string out_;
  std::string formats_;
  std::string baseline_;
};

}  // namespace proctor
