#include "runner/junit/reader.h"

#include <algorithm>

#include "runner/base/status.h"
#include "runner/junit/case_positions.h"
#include "runner/junit/case_reader.h"
#include "runner/junit/characters.h"
#include "runner/junit/encoding.h"
#include "runner/junit/extensions.h"
#include "runner/junit/file_bytes.h"
#include "runner/junit/times.h"

namespace proctor {
namespace {

bool IsSuiteElement(std::string_view name) {
  return IsNamed(name, "testsuite") || IsNamed(name, "testsuites");
}

// For nested suites, and for the error case of a damaged file.
struct Inherited {
  std::optional<absl::Time> started;
  std::string hostname;
  std::string platform;
  std::string category;
  Properties properties;
  bool is_googletest = false;
};

// GoogleTest writes what a suite or the whole program recorded as further attributes.
void ReadRecordedAttributes(const XmlScanner& xml, Properties& properties) {
  static constexpr std::string_view kReserved[] = {"name",     "tests",     "failures",
                                                   "disabled", "skipped",   "errors",
                                                   "time",     "timestamp", "hostname"};
  for (const XmlAttribute& attribute : xml.attributes()) {
    if (std::ranges::count(kReserved, attribute.name) == 0) {
      properties.emplace_back(attribute.name, attribute.value());
    }
  }
}

// Cases that the last receiver did not take. Filling them again spares two allocations a case,
// which would take a sixth of a merge's time.
thread_local std::vector<Case> spare_cases;
constexpr size_t kMostSpareCases = 8192;

void ClearKeepingLittle(std::string& text) {
  constexpr size_t kMostKeptBytes = 256;
  text.clear();
  if (text.capacity() > kMostKeptBytes) text.shrink_to_fit();
}

void ClearForReuse(Case& result) {
  if (result.outcome != Outcome::kPassed) {
    result.outcome = Outcome::kPassed;
    result.skip.reset();
    Detail& detail = result.detail;
    for (std::string* text : {&detail.type, &detail.message, &detail.text}) {
      ClearKeepingLittle(*text);
    }
  }
  if (!result.output.empty()) ClearKeepingLittle(result.output);
  if (!result.error_output.empty()) ClearKeepingLittle(result.error_output);
  result.earlier_attempts.clear();
  result.properties.clear();
  result.passes_alone = false;
  result.carried_from.clear();
  result.id.clear();
  result.classname.clear();
  result.name.clear();
  result.seconds = 0;
}

class DocumentReader {
 public:
  // Receives each suite with the count of bytes that have been read.
  using Receiver = std::function<void(Suite&, size_t)>;

  DocumentReader(std::string_view document, std::string_view file_name, const Receiver& receive)
      : xml_(document), file_name_(file_name), receive_(receive) {}

  void Read() {
    bool has_root = false;
    while (xml_.EnterChild()) {
      if (!IsSuiteElement(xml_.name())) return RefuseElement(xml_.name());
      has_root = true;
      ReadSuite({});
    }
    if (const std::optional<XmlProblem>& problem = xml_.problem(); problem && has_root) {
      Refuse(Cat(":", problem->line, ": ", problem->what,
                 xml_.stopped() ? "; the cases from here on are lost" : ""));
    } else if (problem) {
      Refuse(Cat(":", problem->line, ": not a JUnit report: ", problem->what));
    } else if (!has_root) {
      Refuse(": the file is empty; the tool that writes it may have crashed");
    } else if (!has_cases_ && !unknown_element_.empty()) {
      RefuseElement(unknown_element_);
    }
  }

 private:
  struct OpenSuite {
    Suite suite;
    WriterFacts writer;
    Inherited inherited;
    bool has_children = false;
    size_t case_count = 0;  // The cases after these are spare.

    Case& NextCase() {
      if (suite.cases.empty()) suite.cases.swap(spare_cases);
      if (case_count == suite.cases.size()) suite.cases.emplace_back();
      // The cases of a suite outgrow the processor's nearest caches.
      if (case_count + 2 < suite.cases.size()) {
        const char* ahead = reinterpret_cast<const char*>(&suite.cases[case_count + 2]);
        for (size_t offset = 0; offset < sizeof(Case); offset += 64)
          __builtin_prefetch(ahead + offset, 1);
        __builtin_prefetch(suite.cases[case_count + 1].classname.data(), 1);
        __builtin_prefetch(suite.cases[case_count + 1].name.data(), 1);
      }
      ClearForReuse(suite.cases[case_count]);
      return suite.cases[case_count++];
    }
  };

  void ReadSuite(const Inherited& inherited) {
    const bool is_list = IsNamed(xml_.name(), "testsuites");
    OpenSuite open{.inherited = inherited};
    Suite& suite = open.suite;
    suite.name = xml_.Attribute("name");
    if (Trim(suite.name).empty()) suite.name = file_name_.substr(file_name_.rfind('/') + 1);
    if (auto started = ParseTimestamp(xml_.Attribute("timestamp")))
      open.inherited.started = started;
    if (auto host = xml_.Attribute("hostname"); !host.empty()) open.inherited.hostname = host;
    suite.seconds = ParseSeconds(xml_.Attribute("time"));
    open.inherited.is_googletest |= is_list && suite.name == "AllTests";
    if (open.inherited.is_googletest) ReadRecordedAttributes(xml_, open.inherited.properties);
    while (xml_.EnterChild()) ReadSuiteChild(open);
    suite.cases.resize(open.case_count);
    const bool silent = Trim(suite.output).empty() && Trim(suite.error_output).empty();
    if (suite.cases.empty() && silent && (is_list || open.has_children)) return;
    Finish(open);
  }

  void ReadSuiteChild(OpenSuite& open) {
    Suite& suite = open.suite;
    const std::string_view name = xml_.name_without_prefix();
    if (IsNamed(name, "testcase")) {
      ReadCase(xml_, open.NextCase());
      // What was cut off may have been its failure.
      if (xml_.stopped()) --open.case_count;
    } else if (IsSuiteElement(name)) {
      open.has_children = true;
      ReadSuite(open.inherited);
    } else if (IsNamed(name, "error") || IsNamed(name, "failure")) {
      Case& result = open.NextCase();
      result = {.classname = suite.name, .name = "(suite)", .outcome = Outcome::kError};
      ReadDetail(xml_, result.detail);
    } else if (IsNamed(name, "properties")) {
      ReadSuiteProperties(open);
    } else if (IsNamed(name, "system-out")) {
      xml_.Leave(&suite.output);
    } else if (IsNamed(name, "system-err")) {
      xml_.Leave(&suite.error_output);
    } else if (IsNamed(name, "skipped")) {
      xml_.Leave();
    } else {
      // Cases in a wrapper that we do not know still count.
      if (unknown_element_.empty()) unknown_element_ = name;
      while (xml_.EnterChild()) ReadSuiteChild(open);
    }
  }

  void ReadSuiteProperties(OpenSuite& open) {
    Suite found;
    ReadProperties(xml_, found.properties);
    if (!open.writer.ours) {
      found.step = std::move(open.suite.step);
      open.writer = TakeFacts(found);
      open.suite.step = std::move(found.step);
      open.suite.run = std::move(found.run);
    }
    std::ranges::move(found.properties, std::back_inserter(open.inherited.properties));
    const StepFacts& step = open.suite.step;
    if (!step.platform.empty()) open.inherited.platform = step.platform;
    if (!step.category.empty()) open.inherited.category = step.category;
  }

  void Finish(OpenSuite& open) {
    Suite& suite = open.suite;
    suite.started = open.inherited.started;
    suite.hostname = open.inherited.hostname;
    suite.step.platform = open.inherited.platform;
    suite.step.category = open.inherited.category;
    suite.properties = std::move(open.inherited.properties);
    suite.step.partial |= xml_.stopped();
    const std::string& suffix = open.writer.class_suffix;
    double case_seconds = 0;
    for (Case& result : suite.cases) {
      case_seconds += result.seconds;
      if (!open.writer.ours) {
        result.id.clear();
      } else if (result.output.starts_with('[')) {
        TakeCaseFacts(result);
      }
      if (!suffix.empty() && result.classname.ends_with(suffix)) {
        result.classname.resize(result.classname.size() - suffix.size());
      }
    }
    ApplyPositionProperties(open.writer.positions, suite);
    // A parent's time includes its children's.
    if (open.has_children || (suite.seconds == 0 && !open.writer.ours)) {
      suite.seconds = case_seconds;
    }
    if (suite.cases.capacity() > 2 * suite.cases.size()) suite.cases.shrink_to_fit();
    has_cases_ |= !suite.cases.empty();
    last_platform_ = suite.step.platform;
    receive_(suite, xml_.offset());
    if (suite.cases.size() <= kMostSpareCases) spare_cases = std::move(suite.cases);
  }

  void RefuseElement(std::string_view name) {
    Refuse(Cat(": not a JUnit report: it has <", FirstLine(name, 40),
               "> where <testsuite> belongs; ask its tool for JUnit XML"));
  }

  void Refuse(std::string_view why) {
    Suite suite = BadReportSuite(file_name_, Cat(file_name_, why));
    suite.step.platform = last_platform_;
    receive_(suite, 0);
  }

  XmlScanner xml_;
  std::string_view file_name_;
  const Receiver& receive_;
  bool has_cases_ = false;
  std::string_view unknown_element_;
  std::string last_platform_;
};

void ReadDocument(std::string_view bytes, std::string_view file_name,
                  const DocumentReader::Receiver& receive) {
  std::string storage;
  const absl::StatusOr<std::string_view> document = XmlAsUtf8(bytes, storage);
  if (document.ok()) return DocumentReader(*document, file_name, receive).Read();
  Suite suite = BadReportSuite(file_name, Cat(file_name, ":1: ", MessageOf(document.status())));
  receive(suite, 0);
}

}  // namespace

Suite BadReportSuite(std::string_view file_name, std::string message) {
  return {.name = std::string(file_name),
          .step = {.partial = true},
          .cases = {{.classname = std::string(file_name),
                     .name = "(report)",
                     .outcome = Outcome::kError,
                     .detail = {std::string(kBadReportType), std::move(message)}}}};
}

void ForEachJunitSuite(const fs::path& path, const std::function<void(Suite&&)>& take) {
  absl::StatusOr<FileBytes> bytes = FileBytes::Open(path, kMaxJunitFileSize);
  if (!bytes.ok()) return take(BadReportSuite(path.native(), MessageOf(bytes.status())));
  ReadDocument(bytes->view(), path.native(), [&](Suite& suite, size_t offset) {
    bytes->Release(offset);
    take(std::move(suite));
  });
}

std::vector<Suite> ReadJunitFile(const fs::path& path) {
  std::vector<Suite> suites;
  ForEachJunitSuite(path, [&](Suite&& suite) { suites.push_back(std::move(suite)); });
  return suites;
}

std::vector<Suite> ParseJunit(std::string_view bytes, std::string_view file_name) {
  std::vector<Suite> suites;
  ReadDocument(bytes, file_name, [&](Suite& suite, size_t) { suites.push_back(std::move(suite)); });
  return suites;
}

}  // namespace proctor
