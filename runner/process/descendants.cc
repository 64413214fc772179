#include "runner/process/descendants.h"

#include <dirent.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <map>

#include "absl/time/clock.h"
#include "runner/process/inspect.h"

namespace proctor {
namespace {

constexpr absl::Duration kPatienceWithTheKilled = absl::Seconds(8);

std::multimap<pid_t, pid_t> LivingChildrenByParent() {
  std::multimap<pid_t, pid_t> children;
  DIR* processes = opendir("/proc");
  if (processes == nullptr) return children;
  while (const dirent* entry = readdir(processes)) {
    const pid_t pid = std::atoi(entry->d_name);
    if (pid <= 0) continue;
    const std::optional<ProcessFacts> facts = InspectProcess(pid);
    if (facts && !facts->dead) children.emplace(facts->parent, pid);
  }
  closedir(processes);
  return children;
}

// Returns whether any child is left.
bool ReapTheDead() {
  pid_t reaped;
  while ((reaped = waitpid(-1, nullptr, WNOHANG)) > 0) {
  }
  return reaped == 0;
}

}  // namespace

void AdoptOrphans() { prctl(PR_SET_CHILD_SUBREAPER, 1); }

std::vector<pid_t> ListDescendants(const std::vector<pid_t>& spared_trees) {
  const std::multimap<pid_t, pid_t> children = LivingChildrenByParent();
  std::vector<pid_t> found = {getpid()};
  for (size_t i = 0; i < found.size() && i <= children.size(); ++i) {
    const auto [first, last] = children.equal_range(found[i]);
    for (auto child = first; child != last; ++child) {
      if (std::ranges::count(spared_trees, child->second) == 0) found.push_back(child->second);
    }
  }
  found.erase(found.begin());
  return found;
}

bool KillDescendants(const Spared& spared) {
  const absl::Time deadline = absl::Now() + kPatienceWithTheKilled;
  while (ReapTheDead()) {
    std::vector<pid_t> victims = ListDescendants(spared.trees);
    std::erase(victims, spared.process);
    // A child that forks and exits can slip past one listing; only having no child is proof.
    if (victims.empty() && (spared.process != 0 || !spared.trees.empty())) return true;
    if (absl::Now() > deadline) return false;
    for (const pid_t victim : victims) kill(victim, SIGKILL);
    absl::SleepFor(absl::Microseconds(500));
  }
  return true;
}

}  // namespace proctor
