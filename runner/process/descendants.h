#pragma once

#include <sys/types.h>

#include <vector>

namespace proctor {

// Makes this process the parent of every descendant that loses its own, daemons included, so that
// none can get out of reach.
void AdoptOrphans();

// The living descendants of this process, each after its parent.
std::vector<pid_t> ListDescendants();

// Kills and reaps every descendant except `spared`, whose own children are not spared. Gives up
// after a while on a process that is stuck in a driver, and then returns false.
bool KillDescendants(pid_t spared = 0);

}  // namespace proctor
