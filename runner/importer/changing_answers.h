#pragma once

// A script asks a question once and in its place, but each step asks it again, and steps run in any
// order. If one step changes the answer, another may skip itself, and a test is lost.

#include <map>
#include <set>
#include <string>
#include <vector>

#include "runner/importer/imported_step.h"

namespace proctor {

class ChangingAnswers {
 public:
  // `used` are the fragments that the step runs. The trace must outlive this.
  void AddStep(const Trace& trace, const TestCall& call, const std::vector<Gate>& gates,
               const std::set<int>& used);
  // Lists each question that one step skips by, and whose answer another may change.
  void List(const Symbols& symbols, Remarks& problems) const;

 private:
  struct Question {
    const Fragment* condition = nullptr;
    bool any_test_may_change_it = false;
    std::set<int> asking_steps;
    std::set<int> preparing_steps;  // After they have passed the question.
  };

  std::map<std::string, Question> questions_;
  int steps_ = 0;
  bool runs_several_tests_ = false;
};

}  // namespace proctor
