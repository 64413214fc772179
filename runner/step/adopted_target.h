#pragma once

// Makes a step of a test target that is none of ours, for --run_under=//rules:adopt.

#include <string>
#include <vector>

#include "runner/junit/model.h"
#include "runner/step/step.h"

namespace proctor {

class AdoptedTarget {
 public:
  // `adopt` is the path by which Bazel started us, and `words` are the test's program and
  // arguments.
  static absl::StatusOr<AdoptedTarget> FromBazel(const std::string& adopt, Environment environment,
                                                 std::vector<std::string> words);

  Step& step() { return step_; }
  // As RunStep. A skip that cannot reach the target's cases is an error case.
  Suite Run();

 private:
  void Describe(std::vector<std::string> words, const Environment& from_bazel);
  absl::Status CheckSkipsNoCase(const Platform& platform) const;

  Step step_;
  bool has_arguments_ = false;
};

}  // namespace proctor
