#pragma once

// A script asks a question once, but each step asks it again. If one step changes the answer, the
// steps of both answers may skip themselves, and a test is lost.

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
    std::set<int> asking_steps;
    std::set<int> preparing_steps;
    int steps_for_a_missing_file = 0;
  };

  std::map<std::string, Question> questions_;
  int steps_ = 0;
};

}  // namespace proctor
