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
// Reading the parent of every process of a busy host takes longer than a hand-over may. So for this
// long only children are killed, whose own children then become ours.
constexpr absl::Duration kTimeForChildrenAlone = absl::Milliseconds(10);

std::vector<pid_t> AllProcesses() {
  std::vector<pid_t> processes;
  DIR* entries = opendir("/proc");
  if (entries == nullptr) return processes;
  while (const dirent* entry = readdir(entries)) {
    if (const pid_t pid = std::atoi(entry->d_name); pid > 0) processes.push_back(pid);
  }
  closedir(entries);
  return processes;
}

std::multimap<pid_t, pid_t> LivingChildrenByParent() {
  std::multimap<pid_t, pid_t> children;
  for (const pid_t pid : AllProcesses()) {
    const std::optional<ProcessState> facts = InspectProcess(pid);
    if (facts && !facts->dead) children.emplace(facts->parent, pid);
  }
  return children;
}

std::vector<pid_t> OwnChildren() {
  std::vector<pid_t> children = AllProcesses();
  std::erase_if(children, [](pid_t pid) {
    siginfo_t ignored;
    return waitid(P_PID, pid, &ignored, WEXITED | WNOHANG | WNOWAIT) != 0;
  });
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
  return ListDescendantsOf(getpid(), spared_trees);
}

std::vector<pid_t> ListDescendantsOf(pid_t root, const std::vector<pid_t>& spared_trees) {
  const std::multimap<pid_t, pid_t> children = LivingChildrenByParent();
  std::vector<pid_t> found = {root};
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
  const absl::Time start = absl::Now();
  const bool spares_some = spared.process != 0 || !spared.trees.empty();
  while (ReapTheDead()) {
    const absl::Duration spent = absl::Now() - start;
    std::vector<pid_t> victims = !spares_some && spent < kTimeForChildrenAlone
                                     ? OwnChildren()
                                     : ListDescendants(spared.trees);
    std::erase(victims, spared.process);
    // A child that forks and exits can slip past one listing; only having no child is proof.
    if (victims.empty() && spares_some) return true;
    if (spent > kPatienceWithTheKilled) return false;
    for (const pid_t victim : victims) kill(victim, SIGKILL);
    absl::SleepFor(absl::Microseconds(200) + spent / 16);
  }
  return true;
}

}  // namespace proctor
