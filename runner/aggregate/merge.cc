#include "runner/aggregate/merge.h"

#include <fcntl.h>
#include <malloc.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <algorithm>

#include "runner/aggregate/copy_filter.h"
#include "runner/aggregate/file_kinds.h"
#include "runner/aggregate/partition_check.h"
#include "runner/aggregate/rerun_sources.h"
#include "runner/aggregate/run_identity.h"
#include "runner/base/cores.h"
#include "runner/base/hash.h"
#include "runner/base/ordered_work.h"
#include "runner/base/status.h"
#include "runner/base/unique_fd.h"
#include "runner/junit/reader.h"
#include "runner/masking/mask_results.h"
#include "runner/report/terminal.h"

namespace proctor {
namespace {

// More would only wait for the one that writes.
constexpr size_t kMostMergeThreads = 8;
constexpr size_t kFilesReadAhead = 32;
constexpr off_t kBytesReadAhead = 1 << 20;

// Each file needs the memory that the last one freed, and faulting it in again is slow.
void KeepFreedMemory() {
#ifdef M_TRIM_THRESHOLD
  mallopt(M_TRIM_THRESHOLD, 32 << 20);
  mallopt(M_MMAP_THRESHOLD, 8 << 20);
#endif
}

// Has the disk fetch a file while earlier ones are parsed. Opening a pipe would wake its writer.
void ReadAhead(const std::string& file) {
  // While all comes from the page cache, it would only cost time.
  if (rusage used; getrusage(RUSAGE_THREAD, &used) != 0 || used.ru_inblock == 0) return;
  struct stat facts;
  if (stat(file.c_str(), &facts) != 0 || !S_ISREG(facts.st_mode)) return;
  const UniqueFd fd(open(file.c_str(), O_RDONLY | O_CLOEXEC));
  if (fd) posix_fadvise(fd.get(), 0, std::min(facts.st_size, kBytesReadAhead), POSIX_FADV_WILLNEED);
}

size_t RoughBytesOf(const MergedSuite& merged) {
  return sizeof(merged) + merged.suite.cases.size() * sizeof(Case) + merged.stats.text_bytes +
         merged.xml.xml().size();
}

// A part's record has no case or time, and only its run tells a retried job from a copy.
bool IsACopy(const MergedSuite& merged, size_t source, CopyFilter& copies) {
  const Suite& suite = merged.suite;
  uint64_t fingerprint = merged.xml.fingerprint();
  if (PartRecordOf(suite)) {
    if (suite.run.id.empty()) return false;
    fingerprint += StableHash(suite.run.id);
  }
  return copies.IsCopy(fingerprint, suite.step.platform, source);
}

class Merger {
 public:
  Merger(const AggregateOptions& options, std::span<const std::unique_ptr<Sink>> sinks,
         const MergeNeeds& needs, CaseTable& table)
      : options_(options),
        sinks_(sinks),
        needs_(needs),
        table_(table),
        all_(needs.every_failure ? SIZE_MAX : kTerminalFailures) {
    if (options.has_other_calls()) own_.emplace(kTerminalFailures);
  }

  absl::StatusOr<MergeSummaries> Run(std::span<const SuiteSource> sources, Progress& progress) && {
    AddSources(sources, progress);
    for (Suite& suite : ClosingSuites()) {
      MergedSuite merged;
      merged.suite = std::move(suite);
      merged.stats = SuiteStats(merged.suite);
      merged.xml.Write(merged.suite);
      AddToSinks(merged);
      // A part's record is no step.
      if (!merged.suite.cases.empty()) AddToSummary(merged);
    }
    RETURN_IF_ERROR(status_);
    MergeSummaries summaries{Finish(std::move(all_))};
    if (own_) summaries.own = Finish(*std::move(own_));
    return summaries;
  }

 private:
  void AddSources(std::span<const SuiteSource> sources, Progress& progress) {
    const RunFacts& run = options_.run;
    // A fingerprint comes free with the XML. Without that, it is cheaper to look at each file.
    const bool may_hold_copies =
        run.id.empty() && sources.size() > 1 &&
        (needs_.xml || std::ranges::any_of(sources, IsOurJunitFile, &SuiteSource::file));
    CopyFilter copies([&](size_t source) { return IsOurJunitFile(sources[source].file); });
    const auto produce = [&](size_t job, const auto& make) {
      if (job + kFilesReadAhead < sources.size()) ReadAhead(sources[job + kFilesReadAhead].file);
      sources[job].read([&](Suite&& suite, const SuiteOrigin& origin) {
        make([&](MergedSuite& merged) {
          // The reader fills the old cases again.
          std::swap(merged.suite, suite);
          merged.origin = origin;
          merged.source_file = sources[job].file;
          if (!run.id.empty() && !sources[job].is_another_call) merged.suite.run = run;
          MaskSecretsIn(merged.suite);
          if (needs_.xml || may_hold_copies) merged.xml.Write(merged.suite);
          merged.stats = SuiteStats(merged.suite);
          return RoughBytesOf(merged);
        });
      });
    };
    size_t cases = 0;
    const auto consume = [&](size_t job, MergedSuite& merged) {
      if ((may_hold_copies && IsACopy(merged, job, copies)) || parts_.Take(merged.suite)) return;
      AddToSinks(merged);
      AddToSummary(merged);
      if (own_ && !sources[job].is_another_call)
        own_->Add(merged.suite, merged.stats, merged.origin);
      cases += merged.stats.totals.tests;
      progress.Update([&] {
        return Cat("Merging report ", WithCommas(job + 1), " of ", WithCommas(sources.size()), ": ",
                   Count(cases, "case"));
      });
    };
    OrderedWork<MergedSuite>(sources.size(), produce, consume)
        .Run(std::min(UsableCores(), kMostMergeThreads));
  }

  void AddToSinks(MergedSuite& merged) {
    for (const std::unique_ptr<Sink>& sink : sinks_) {
      if (status_.ok()) status_ = sink->Add(merged);
    }
  }

  void AddToSummary(const MergedSuite& merged) {
    all_.Add(merged.suite, merged.stats, merged.origin);
    if (needs_.case_table) table_.Add(merged.suite);
  }

  std::vector<Suite> ClosingSuites() const {
    const std::optional<PartRecord>& part = options_.part;
    std::vector<Suite> suites = part ? std::vector{parts_.Record(*part)} : parts_.records();
    if (part) suites.front().run = options_.run;
    if (options_.run.id.empty()) std::ranges::move(parts_.Faults(), std::back_inserter(suites));
    for (const std::string& platform : all_.PlatformsWithNoCase()) {
      // A part may get no case, and its record answers for it.
      if (part || parts_.HasPartsOf(platform)) continue;
      Suite& suite = suites.emplace_back(BadReportSuite(
          "(platform)", Cat("nothing was tested on ", platform, ": its reports hold no case")));
      suite.step.platform = platform;
    }
    return suites;
  }

  RunSummary Finish(RunSummaryBuilder builder) const {
    RunSummary summary = std::move(builder).Finish();
    summary.run =
        options_.run.id.empty() ? IdentifyMerge(summary.suites, summary.warnings) : options_.run;
    summary.left_out = options_.left_out.empty() ? parts_.LeftOut() : options_.left_out;
    summary.is_a_part = options_.part.has_value();
    std::ranges::copy(options_.warnings, std::back_inserter(summary.warnings));
    return summary;
  }

  const AggregateOptions& options_;
  const std::span<const std::unique_ptr<Sink>> sinks_;
  const MergeNeeds needs_;
  CaseTable& table_;
  RunSummaryBuilder all_;
  std::optional<RunSummaryBuilder> own_;
  PartitionCheck parts_;
  absl::Status status_;
};

}  // namespace

absl::StatusOr<MergeSummaries> MergeSources(std::span<const SuiteSource> sources,
                                            const AggregateOptions& options,
                                            std::span<const std::unique_ptr<Sink>> sinks,
                                            CaseTable& table, Progress& progress) {
  KeepFreedMemory();
  MergeNeeds needs{.case_table = !options.baseline.empty()};
  for (const std::unique_ptr<Sink>& sink : sinks) sink->AskFor(needs);
  const std::vector<SuiteSource> updated =
      options.earlier ? WithEarlierResults(sources, options) : std::vector<SuiteSource>();
  if (options.earlier) sources = updated;
  return Merger(options, sinks, needs, table).Run(sources, progress);
}

}  // namespace proctor
