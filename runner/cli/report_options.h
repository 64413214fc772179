#pragma once

#include "runner/aggregate/aggregate.h"
#include "runner/cli/command.h"
#include "runner/process/environment.h"

namespace proctor {

// The options that `report`, `test` and `run` share.
class ReportOptions {
 public:
  void AddTo(Usage& usage) {
    usage.writes_reports = true;
    usage.options.insert(
        usage.options.end(),
        {{"--out", &out_, "The folder for reports (default: $XML_LOG_DIR, else proctor-out)"},
         {"--formats", &formats_, "Some of junit,html,markdown,json (default: all)"},
         {"--split", &split_, "Write one JUnit file for each step, in place of junit.xml"},
         {"--baseline", &baseline_, "An earlier JUnit file or report folder to compare with"},
         {"--history", &history_,
          "A SQLite file to add the run to, and to label its failures by"}});
  }

  AggregateOptions ForAggregate() const {
    AggregateOptions options;
    options.out = out_.empty() ? ValueOf(CurrentEnvironment(), "XML_LOG_DIR") : out_;
    options.out_is_named = !options.out.empty();
    if (options.out.empty()) options.out = "proctor-out";
    options.formats = formats_;
    options.split = split_;
    options.baseline = baseline_;
    options.history = history_;
    return options;
  }

 private:
  std::string out_;
  std::vector<std::string> formats_;
  bool split_ = false;
  std::string baseline_;
  std::string history_;
};

}  // namespace proctor
