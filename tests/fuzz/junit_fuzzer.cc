// Whatever the bytes, reading must not crash, and what we write must read back undamaged.

#include <cstdlib>

#include "runner/junit/reader.h"
#include "runner/junit/writer.h"

extern "C" int LLVMFuzzerTestOneInput(const char* bytes, size_t size) {
  const std::string written = proctor::WriteJunit(proctor::ParseJunit({bytes, size}, "fuzzed.xml"));
  for (const proctor::Suite& suite : proctor::ParseJunit(written, "written.xml")) {
    if (suite.name == "written.xml" && suite.step.partial) std::abort();
  }
  return 0;
}
