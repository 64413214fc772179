#include "runner/process/descendants.h"

#include <dirent.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <map>

#include "absl/time/clock.h"
#include "runner/base/file.h"
#include "runner/base/text.h"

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
    const std::string facts = ReadFile(Cat("/proc/", pid, "/stat")).value_or("");
    // The name comes before these fields, in brackets, and may hold anything.
    const size_t name_end = facts.rfind(')');
    if (name_end == facts.npos) continue;
    const std::vector<std::string_view> fields =
        Split(std::string_view(facts).substr(name_end), ' ');
    constexpr size_t kState = 1, kParent = 2, kThreads = 18;
    if (fields.size() <= kThreads || (fields[kState] == "Z" && fields[kThreads] == "1")) continue;
    children.emplace(std::atoi(fields[kParent].data()), pid);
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

std::vector<pid_t> ListDescendants() {
  const std::multimap<pid_t, pid_t> children = LivingChildrenByParent();
  std::vector<pid_t> found = {getpid()};
  for (size_t i = 0; i < found.size() && i <= children.size(); ++i) {
    const auto [first, last] = children.equal_range(found[i]);
    for (auto child = first; child != last; ++child) found.push_back(child->second);
  }
  found.erase(found.begin());
  return found;
}

bool KillDescendants(pid_t spared) {
  const absl::Time deadline = absl::Now() + kPatienceWithTheKilled;
  while (ReapTheDead()) {
    std::vector<pid_t> victims = ListDescendants();
    std::erase(victims, spared);
    // A child that forks and exits can slip past one listing; only having no child is proof.
    if (victims.empty() && spared != 0) return true;
    if (absl::Now() > deadline) return false;
    for (const pid_t victim : victims) kill(victim, SIGKILL);
    absl::SleepFor(absl::Microseconds(500));
  }
  return true;
}

}  // namespace proctor
