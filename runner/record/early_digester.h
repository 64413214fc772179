#pragma once

#include <future>
#include <thread>

#include "runner/record/digests.h"
#include "runner/watch/path_log.h"

namespace proctor {

// Digests the large libraries that a step loads while the step still runs. torch's take seconds on
// a new host, which the step's end would otherwise wait for. It only fills the memory of `digests`,
// so it changes no record. Its thread is watched if the one that creates it is.
class EarlyDigester {
 public:
  EarlyDigester(const PathLog& log, FileDigests& digests);
  // Waits for the file that is being read.
  ~EarlyDigester();

 private:
  std::promise<void> stop_;
  std::thread thread_;
};

}  // namespace proctor
