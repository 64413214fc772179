#pragma once

#include <sys/types.h>

#include <vector>

namespace proctor {

// Makes this process the parent of every descendant that loses its own, daemons included, so that
// none can get out of reach.
void AdoptOrphans();

// The living descendants of this process, each after its parent.
std::vector<pid_t> ListDescendants(const std::vector<pid_t>& spared_trees = {});

// The same, of another process.
std::vector<pid_t> ListDescendantsOf(pid_t root, const std::vector<pid_t>& spared_trees = {});

struct Spared {
  pid_t process = 0;         // But not its children.
  std::vector<pid_t> trees;  // With all their descendants.
};

// Kills and reaps every other descendant. Gives up after a while on a process that is stuck in a
// driver, and then returns false.
bool KillDescendants(const Spared& spared = {});

}  // namespace proctor
