#include "runner/step/case_costs.h"

#include <algorithm>
#include <cstring>

#include "runner/base/hash.h"
#include "runner/base/text.h"

namespace proctor {
namespace {

// A filter leaves cases out for a while; one that is gone stays out.
constexpr uint32_t kMostRunsUnused = 50;

struct StoredCost {
  uint64_t id_hash;
  CaseCosts::Cost cost;
};

}  // namespace

void CaseCosts::Load(const fs::path& file) {
  const std::string bytes = ReadFile(file).value_or("");
  for (size_t at = 0; at + sizeof(StoredCost) <= bytes.size(); at += sizeof(StoredCost)) {
    StoredCost stored;
    std::memcpy(&stored, bytes.data() + at, sizeof stored);
    if (++stored.cost.runs_unused <= kMostRunsUnused && stored.cost.seconds >= 0)
      costs_[stored.id_hash] = stored.cost;
  }
}

void CaseCosts::AddTimes(const fs::path& file, std::string_view label) {
  const std::string text = ReadFile(file).value_or("");
  for (const std::string_view line : Split(text, '\n')) {
    const std::vector<std::string_view> fields = Split(line, '\t');
    if (fields.size() != 3 || fields[1] != label) continue;
    const float seconds = std::max(0.0F, std::strtof(line.data(), nullptr));
    costs_.try_emplace(StableHash(fields[2]), Cost{.seconds = seconds, .runs_unused = 1});
  }
}

void CaseCosts::Save(const fs::path& file) const {
  std::string bytes;
  for (const auto& [id_hash, cost] : costs_) {
    const StoredCost stored{id_hash, cost};
    bytes.append(reinterpret_cast<const char*>(&stored), sizeof stored);
  }
  WriteFile(file, bytes).IgnoreError();
}

const CaseCosts::Cost* CaseCosts::Find(std::string_view id) const {
  const auto found = costs_.find(StableHash(id));
  return found == costs_.end() ? nullptr : &found->second;
}

CaseCosts::Cost& CaseCosts::Update(std::string_view id) {
  Cost& cost = costs_[StableHash(id)];
  cost.runs_unused = 0;
  return cost;
}

double CaseCosts::TotalSeconds() const {
  double total = 0;
  for (const auto& [id_hash, cost] : costs_) total += cost.runs_unused <= 1 ? cost.seconds : 0;
  return total;
}

bool CaseCosts::UsesDevice() const {
  return std::ranges::any_of(costs_, [](const auto& each) { return each.second.memory_mib > 0; });
}

}  // namespace proctor
