// Whatever the bytes, reading must not crash, and what we write must read back with the same
// outcomes.

#include <cstdlib>

#include "runner/junit/reader.h"
#include "runner/junit/totals.h"
#include "runner/junit/writer.h"

namespace proctor {
namespace {

auto OutcomeCounts(const std::vector<Suite>& suites) {
  Totals totals;
  for (const Suite& suite : suites) totals.Add(TotalsOf(suite));
  return totals.by_outcome;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const char* bytes, size_t size) {
  const std::vector<Suite> suites = ParseJunit({bytes, size}, "fuzzed.xml");
  const std::vector<Suite> again = ParseJunit(WriteJunit(suites), "written.xml");
  if (OutcomeCounts(suites) != OutcomeCounts(again)) std::abort();
  return 0;
}

}  // namespace proctor
