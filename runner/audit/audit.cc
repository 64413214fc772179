#include "runner/audit/audit.h"

#include <algorithm>
#include <deque>
#include <iostream>
#include <set>

#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/time/clock.h"
#include "runner/audit/blind_spots.h"
#include "runner/audit/entries.h"
#include "runner/audit/fix.h"
#include "runner/audit/flaky_entries.h"
#include "runner/audit/suggest.h"
#include "runner/base/status.h"
#include "runner/junit/report_search.h"
#include "runner/platform/load.h"
#include "runner/platform/matcher.h"

namespace proctor {
namespace {

// A narrowed entry can come to shadow a weaker one, which a further pass then removes.
constexpr int kMostFixPasses = 8;
constexpr size_t kMostIdsShown = 5;

absl::StatusOr<std::set<FindingKind>> ParseFailOn(std::span<const std::string> words) {
  if (words.empty()) {
    return std::set{FindingKind::kStale, FindingKind::kTooWide, FindingKind::kDead,
                    FindingKind::kShadowed, FindingKind::kExpired};
  }
  std::set<FindingKind> kinds;
  for (const std::string& word : words) {
    for (const std::string_view item : Split(word, ',')) {
      const std::string name = absl::StrReplaceAll(Lower(Trim(item)), {{"_", "-"}, {" ", "-"}});
      bool is_known = name == "none";
      for (size_t kind = 0; kind < kFindingNames.size(); ++kind) {
        if (name != "all" && name != kFindingNames[kind]) continue;
        kinds.insert(static_cast<FindingKind>(kind));
        is_known = true;
      }
      if (is_known) continue;
      const std::vector<std::string> names(kFindingNames.begin(), kFindingNames.end());
      return Error("--fail-on has no kind \"", item, "\"; the kinds are ",
                   absl::StrJoin(names, ", "), ", all and none");
    }
  }
  return kinds;
}

template <typename Value>
std::string NamesOfPlatforms(const std::map<std::string, Value>& evidence) {
  std::vector<std::string> names;
  for (const auto& [name, unused] : evidence) names.push_back(name.empty() ? "no platform" : name);
  return absl::StrJoin(names, " and ");
}

ProjectShape ShapeOf(const AuditOptions& options) {
  ProjectShape project{options.workspace.steps, {}, options.complete};
  std::vector<std::string> starts = options.platform_files;
  starts.emplace_back(".");
  for (const std::string& start : starts) {
    for (fs::path folder = RealPath(start); folder.has_relative_path();
         folder = folder.parent_path()) {
      project.roots.push_back(folder);
    }
  }
  return project;
}

// Also adds what it knows to the reports' evidence.
absl::StatusOr<std::map<std::string, FlakyEvidence>> ReadHistory(
    const AuditOptions& options, const std::string& only,
    std::map<std::string, Evidence>& reports) {
  if (options.history.empty()) return std::map<std::string, FlakyEvidence>();
  ASSIGN_OR_RETURN(auto history, FlakyEvidence::Read(options.history, only));
  for (auto& [name, evidence] : reports) {
    if (history.contains(name)) history.at(name).AddTo(evidence);
  }
  return history;
}

class Auditor {
 public:
  Auditor(const AuditOptions& options, std::ostream& out)
      : options_(options),
        only_(Lower(Trim(options.platform))),
        project_(ShapeOf(options)),
        out_(out) {}

  absl::StatusOr<ExitCode> Run() && {
    ASSIGN_OR_RETURN(const std::set<FindingKind> failing, ParseFailOn(options_.fail_on));
    if (options_.complete && options_.reports.empty()) return Error("--complete needs reports");
    ASSIGN_OR_RETURN(evidence_, ReadEvidence(options_.reports, only_, std::cerr));
    ASSIGN_OR_RETURN(history_, ReadHistory(options_, only_, evidence_));
    RETURN_IF_ERROR(ReviewPlatforms());
    std::vector<Finding> findings = PrintFindings();
    if (options_.fix) {
      ASSIGN_OR_RETURN(const bool changed, Fix());
      if (changed) findings = PrintFindings();
    }
    const auto fails = [&](const Finding& finding) { return failing.contains(finding.kind); };
    return std::ranges::any_of(findings, fails) ? ExitCode::kFailed : ExitCode::kOk;
  }

 private:
  const Evidence& EvidenceOf(const std::string& name) const {
    const auto found = evidence_.find(name);
    return found == evidence_.end() ? no_evidence_ : found->second;
  }

  bool IsShown(const Platform& platform) const { return only_.empty() || only_ == platform.name; }

  absl::Status ReviewPlatforms() {
    reviews_.clear();
    platforms_.clear();
    const PlatformFiles files{options_.platform_files};
    ASSIGN_OR_RETURN(std::vector<std::string> names, ProjectPlatformNames(files));
    if (!only_.empty() && std::ranges::count(names, only_) == 0) {
      RETURN_IF_ERROR(LoadPlatform(only_, files).status());
      return Error("no platform file is named ", only_, ".yaml; name its folder with --platforms");
    }
    if (names.empty())
      return Error("there is no platform file; name their folder with --platforms");
    const auto has_reports = [&](const std::string& name) {
      return evidence_.contains(name) && (only_.empty() || name == only_);
    };
    if (!evidence_.empty() && std::ranges::none_of(names, has_reports)) {
      return Error("the reports are of ", NamesOfPlatforms(evidence_), ", not of ",
                   only_.empty() ? absl::StrJoin(names, " or ") : only_,
                   "; run the tests with that --platform");
    }
    const std::string today = absl::FormatTime("%Y-%m-%d", absl::Now(), absl::UTCTimeZone());
    for (const std::string& name : names) {
      if (options_.complete && !evidence_.contains(name)) continue;
      ASSIGN_OR_RETURN(Platform platform, LoadPlatform(name, files));
      const Platform& kept = platforms_.emplace_back(std::move(platform));
      reviews_.push_back({&kept, ReviewSkips(kept, EvidenceOf(name), project_, today)});
      if (history_.contains(name)) history_.at(name).AddTo(kept, reviews_.back().review);
    }
    return absl::OkStatus();
  }

  // A platform that has reports and no file skips nothing.
  void AddSkippedEverywhere(std::vector<Finding>& findings) const {
    const auto has_a_file = [&](const auto& reported) {
      return std::ranges::count(platforms_, reported.first, &Platform::name) > 0;
    };
    if (platforms_.size() < 2 || !std::ranges::all_of(evidence_, has_a_file)) return;
    std::deque<SkipMatcher> matchers;
    for (const Platform& platform : platforms_) matchers.emplace_back(platform.skips);
    std::map<std::pair<std::string, int>, std::set<std::string>> ids_at;
    for (const auto& [platform, review] : reviews_) {
      const Evidence& evidence = EvidenceOf(platform->name);
      for (const uint32_t index : review.hidden) {
        const Observation& one = evidence.cases[index];
        const Location* first = nullptr;
        const bool everywhere = std::ranges::all_of(matchers, [&](const SkipMatcher& matcher) {
          return std::ranges::any_of(
              matcher.All(evidence.LabelOf(one), one.id), [&](const SkipMatch& match) {
                const bool always = match.skip->expect == Expect::kSkip &&
                                    match.skip->archs.empty() &&
                                    !ExactUses(match.pattern->text, evidence).Spare(one);
                if (always && first == nullptr) first = &match.pattern->where;
                return always;
              });
        });
        if (everywhere) ids_at[{first->file, first->line}].emplace(one.id);
      }
    }
    for (const auto& [where, ids] : ids_at) {
      Finding finding{
          FindingKind::kSkippedEverywhere, Cat(where.first, ":", where.second),
          Cat("all ", platforms_.size(), " platforms skip ", Count(ids.size(), "case"))};
      std::copy_n(ids.begin(), std::min(ids.size(), kMostIdsShown),
                  std::back_inserter(finding.lines));
      if (ids.size() > kMostIdsShown)
        finding.lines.push_back(Cat("and ", ids.size() - kMostIdsShown, " more"));
      findings.push_back(std::move(finding));
    }
  }

  void AddWorkspaceFindings(std::vector<Finding>& findings) const {
    for (const std::string& file : options_.workspace.unclaimed_test_files) {
      if (std::ranges::all_of(evidence_,
                              [&](auto& each) { return each.second.StartingWith(file).empty(); })) {
        findings.push_back({FindingKind::kUnrunFile, file, "no step runs it"});
      }
    }
    for (const auto& [label, entry] : options_.workspace.idle_covers) {
      findings.push_back({FindingKind::kIdleCovers, label, Cat(entry, " matches nothing")});
    }
  }

  std::string Totals(const ReviewedPlatform& reviewed) const {
    const auto& [platform, review] = reviewed;
    if (!evidence_.contains(platform->name)) {
      return Cat(platform->title, ": no report, so only dates",
                 history_.contains(platform->name) ? ", flaky cases" : "",
                 " and repeated entries were checked.\n");
    }
    std::string text =
        Cat(platform->title, ": skips hide ", Count(review.hidden_passing, "passing case"), ", of ",
            WithCommas(review.hidden.size()), " skipped");
    if (review.hidden_untried > 0) {
      Append(text, "; ", review.hidden_untried, " not tried, which --run-skipped would try");
    }
    text += ".\n";
    for (const auto& [why, count] : review.unsettled) {
      Append(text, "  ", Count(count, "pattern"), " not judged: ", why, "\n");
    }
    return text;
  }

  std::vector<Finding> PrintFindings() const {
    std::vector<Finding> findings;
    std::set<std::pair<std::string, std::string>> seen;
    std::string totals;
    for (const ReviewedPlatform& reviewed : reviews_) {
      if (!IsShown(*reviewed.platform)) continue;
      totals += Totals(reviewed);
      for (const Finding& finding : reviewed.review.findings) {
        if (seen.emplace(finding.place, finding.text).second) findings.push_back(finding);
      }
    }
    AddSkippedEverywhere(findings);
    AddWorkspaceFindings(findings);
    std::string text;
    for (const auto& [kind, place, what, lines] : findings) {
      const std::string_view name = kFindingNames[static_cast<size_t>(kind)];
      Append(text, place, ": ", absl::StrReplaceAll(AbslView(name), {{"-", " "}}), ": ", what,
             "\n");
      for (const std::string& line : lines) Append(text, "    ", line, "\n");
    }
    out_ << text << totals << (findings.empty() ? "No findings" : Count(findings.size(), "finding"))
         << ".\n";
    return findings;
  }

  absl::StatusOr<bool> Fix() {
    FixOutcome total;
    std::set<std::string> files;
    for (int pass = 0; pass < kMostFixPasses; ++pass) {
      ASSIGN_OR_RETURN(const FixOutcome outcome, FixSkips(reviews_, only_));
      total.shared = outcome.shared;
      if (outcome.files.empty()) break;
      total.removed += outcome.removed;
      total.narrowed += outcome.narrowed;
      files.insert(outcome.files.begin(), outcome.files.end());
      RETURN_IF_ERROR(ReviewPlatforms());
    }
    for (const std::string& place : total.shared) {
      out_ << place << ": left as it is: another platform or entry uses this line, and no report "
           << "shows that it can do with the same change\n";
    }
    if (files.empty()) return false;
    out_ << "\nRemoved " << Count(total.removed, "pattern") << " and narrowed " << total.narrowed
         << " in " << absl::StrJoin(files, ", ") << ". Now:\n";
    return true;
  }

  const AuditOptions& options_;
  const std::string only_;
  const ProjectShape project_;
  std::ostream& out_;
  const Evidence no_evidence_;
  std::map<std::string, Evidence> evidence_;
  std::map<std::string, FlakyEvidence> history_;
  // Reviews point into these.
  std::deque<Platform> platforms_;
  std::vector<ReviewedPlatform> reviews_;
};

}  // namespace

absl::StatusOr<ExitCode> Audit(const AuditOptions& options, std::ostream& out) {
  return Auditor(options, out).Run();
}

absl::StatusOr<ExitCode> Suggest(const AuditOptions& options, std::ostream& out) {
  if (options.reports.empty() && options.history.empty()) {
    return Error("--suggest needs the report of a failing run");
  }
  const std::string only = Lower(Trim(options.platform));
  ASSIGN_OR_RETURN(auto reported, ReadEvidence(options.reports, only, std::cerr));
  ASSIGN_OR_RETURN(const auto history, ReadHistory(options, only, reported));
  std::map<std::string, const Evidence*> evidence;
  for (const auto& [name, own] : reported) evidence[name] = &own;
  for (const auto& [name, own] : history) {
    if (options.reports.empty()) evidence[name] = &own.cases();
  }
  if (evidence.empty()) return Error("--suggest found no run to go by");
  if (only.empty() ? evidence.size() > 1 : !evidence.contains(only)) {
    return Error("the reports are of ", NamesOfPlatforms(evidence), "; choose one with --platform");
  }
  out << SuggestSkips(*(only.empty() ? evidence.begin()->second : evidence.at(only)));
  return ExitCode::kOk;
}

}  // namespace proctor
