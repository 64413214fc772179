#include "runner/platform/platform_file.h"

#include <algorithm>

#include "absl/strings/str_join.h"
#include "absl/time/civil_time.h"
#include "re2/re2.h"
#include "runner/base/file.h"
#include "runner/base/shell_words.h"
#include "runner/base/status.h"
#include "runner/platform/arch.h"
#include "runner/platform/pattern.h"
#include "runner/platform/percentage.h"
#include "runner/platform/skip_list.h"
#include "runner/platform/yaml_fields.h"

namespace proctor {
namespace {

// YAML's aliases let a small file stand for a huge one.
constexpr size_t kMostPatterns = 1'000'000;

std::string Beside(const std::string& file, const std::string& name) {
  return (fs::path(file).parent_path() / name).lexically_normal();
}

std::vector<std::string> ReadSteps(const YamlFields& fields) {
  for (const auto& [step, where] : fields.PlacedTexts("steps")) {
    if (KindOf(step) != PatternKind::kStep) {
      fields.Fail(where,
                  Cat("\"", step, "\" is not a label; write //package:step or //package/..."));
    }
  }
  return fields.Texts("steps");
}

Expect ReadExpect(const YamlFields& fields) {
  const std::string expect = Lower(fields.Text("expect"));
  if (expect == "fail") return Expect::kFail;
  if (expect == "flaky") return Expect::kFlaky;
  if (!expect.empty() && expect != "skip") {
    fields.Fail(fields.Where("expect"),
                Cat("\"expect\" is \"", expect, "\"; write skip, fail or flaky"));
  }
  return Expect::kSkip;
}

std::string ReadUntil(const YamlFields& fields) {
  const std::string until = fields.Text("until");
  absl::CivilDay day;
  if (until.empty()) return "";
  if (!absl::ParseCivilTime(until, &day) || day.year() < 1000) {
    fields.Fail(fields.Where("until"),
                Cat("\"", until, "\" is not a date; write it as 2027-03-01"));
  }
  return absl::FormatCivilTime(day);
}

absl::StatusOr<Skip> ReadSkip(const YamlFields& fields) {
  Skip skip{fields.Text("reason"),
            fields.Text("issue"),
            ReadUntil(fields),
            ReadExpect(fields),
            ReadSteps(fields),
            fields.Texts("archs"),
            {},
            fields.Where()};
  if (skip.reason.empty()) {
    fields.Fail(skip.where, "this skip has no reason; add `reason:` and say why it is needed");
  }
  if (!fields.Has("tests") && !fields.Has("tests_from")) {
    fields.Fail(
        skip.where,
        "this skip names nothing; list files, cases or steps under `tests` or `tests_from`");
  }
  for (const auto& [arch, where] : fields.PlacedTexts("archs")) {
    const absl::Status checked = ArchMatches("", {&arch, 1}).status();
    if (!checked.ok()) fields.Fail(where, MessageOf(checked));
  }
  for (const auto& [text, where] : fields.PlacedTexts("tests")) {
    ASSIGN_OR_RETURN(skip.tests.emplace_back(), ParsePattern(text, where, skip.expect));
  }
  for (const auto& [name, where] : fields.PlacedTexts("tests_from")) {
    const std::string path = Beside(where.file, name);
    if (std::error_code ignored; !fs::is_regular_file(path, ignored)) {
      return Error(
          where.str(), ": there is no list ", path,
          "; name it from this file's folder, and under Bazel add it to the platforms filegroup");
    }
    ASSIGN_OR_RETURN(const std::vector<SkipPattern> listed, ReadSkipList(path, skip.expect));
    skip.tests.insert(skip.tests.end(), listed.begin(), listed.end());
    if (skip.tests.size() > kMostPatterns) break;
  }
  return skip;
}

absl::Status ReadSkips(const YamlFields& fields, Platform& platform) {
  size_t patterns = 0;
  for (const YamlFields& entry : fields.Entries(
           "skips",
           {"reason", "issue", "until", "expect", "steps", "archs", "tests", "tests_from"})) {
    ASSIGN_OR_RETURN(platform.skips.emplace_back(), ReadSkip(entry));
    if ((patterns += platform.skips.back().tests.size()) > kMostPatterns) {
      return Error(entry.Where().str(), ": over ", kMostPatterns,
                   " patterns; use * or name whole files");
    }
  }
  return absl::OkStatus();
}

std::string ReadMatching(const YamlFields& fields, const std::string& key, const char* pattern,
                         const char* forms) {
  const std::string text = fields.Text(key);
  if (fields.Has(key) && !RE2::FullMatch(text, pattern))
    fields.Fail(fields.Where(key), Cat(key, " is \"", text, "\"; write ", forms));
  return Lower(text);
}

void ReadSpeedTolerance(const YamlFields& fields, Override& change) {
  if (fields.Has("tolerance")) {
    const absl::StatusOr<double> tolerance = ParsePercentage(fields.Text("tolerance"));
    if (!tolerance.ok()) fields.Fail(fields.Where("tolerance"), MessageOf(tolerance.status()));
    change.tolerance = tolerance.value_or(-1);
  }
  if (!fields.Has("tests")) return;
  if (!fields.Has("tolerance") || fields.size() > (fields.Has("steps") ? 3U : 2U)) {
    fields.Fail(
        fields.Where("tests"),
        "`tests` chooses benchmarks for a `tolerance`; give other keys an entry of their own");
  }
  for (const auto& [pattern, where] : fields.PlacedTexts("tests")) {
    absl::Status checked = CheckPattern(pattern);
    if (checked.ok() && !Contains(pattern, "::") && !RE2::PartialMatch(pattern, "^(re:|[/@*])"))
      checked = Error("write a benchmark's whole id, as in \"//qa:speed::", pattern, "\"");
    if (!checked.ok()) fields.Fail(where, MessageOf(checked));
    change.tests.push_back(pattern);
  }
  if (change.tests.empty()) fields.Fail(fields.Where("tests"), "`tests` is empty; remove it");
}

Override ReadOverride(const YamlFields& fields) {
  const auto tolerance = [&](const std::string& key) {
    return fields.Number(key, 0, -1) < 0 ? "" : fields.Text(key);
  };
  return {ReadSteps(fields),
          fields.Variables("env"),
          fields.Texts("flags"),
          tolerance("atol"),
          tolerance("rtol"),
          fields.Integer("retries", 0, -1),
          fields.Number("case_timeout", 0, -1),
          ReadMatching(fields, "workers", "(?i)auto|[1-9]\\d{0,2}", "a number from 1, or auto"),
          ReadMatching(fields, "devices", "(?i)all|\\d+(-\\d+)?",
                       "a number such as 2, a range such as 2-4, or all")};
}

void ReadVendor(const YamlFields& fields, std::span<const Vendor> vendors, Platform& platform) {
  const std::string name = Lower(fields.Text("vendor"));
  if (const auto vendor = std::ranges::find(vendors, name, &Vendor::name);
      vendor != vendors.end()) {
    platform.vendors = {*vendor};
    return;
  }
  std::vector<std::string> names;
  for (const Vendor& vendor : vendors) names.push_back(vendor.name);
  fields.Fail(fields.Where("vendor"),
              Cat("unknown vendor \"", name, "\"; the vendors are ", absl::StrJoin(names, ", ")));
}

std::vector<std::string> ReadDevices(const YamlFields& fields) {
  if (fields.IsText("devices")) {
    fields.Fail(fields.Where("devices"),
                Cat("`devices: ", fields.Text("devices"), "` could be a count or an id; list the ",
                    "ids, as in [0, 1, 2, 3] or [4], or remove the line to use all"));
  }
  return fields.Texts("devices");
}

bool ReadTooFewDevices(const YamlFields& fields) {
  const std::string verdict = Lower(fields.Text("too_few_devices"));
  if (verdict != "skip" && verdict != "error") {
    fields.Fail(fields.Where("too_few_devices"),
                Cat("\"too_few_devices\" is \"", verdict, "\"; write skip or error"));
  }
  return verdict == "skip";
}

// A script that lies beside the platform file is named from there.
std::vector<std::string> ReadSource(const YamlFields& fields) {
  std::vector<std::string> lines;
  for (auto [line, where] : fields.PlacedTexts("source")) {
    absl::StatusOr<std::vector<std::string>> words = SplitWords(line);
    if (!words.ok() || words->empty()) {
      fields.Fail(where, words.ok() ? "name a script" : MessageOf(words.status()));
      continue;
    }
    const std::string script = Beside(where.file, words->front());
    if (std::error_code ignored; fs::exists(script, ignored)) words->front() = script;
    lines.push_back(QuoteWords(*words));
  }
  return lines;
}

absl::StatusOr<YAML::Node> ParseDocument(const std::string& path, const std::string& text) {
  try {
    std::vector<YAML::Node> documents = YAML::LoadAll(text);
    std::erase_if(documents, [](const YAML::Node& document) { return document.IsNull(); });
    if (documents.size() <= 1) return documents.empty() ? YAML::Node() : documents.front();
    return Error(path, ":", documents[1].Mark().line + 1,
                 ": a second document begins; remove the `---`");
  } catch (const YAML::Exception& error) {
    return Error(path, ":", error.mark.line + 1, ": not valid YAML: ", error.msg,
                 "; indent with spaces, and quote a value that begins with * or holds \": \"");
  }
}

}  // namespace

absl::StatusOr<Platform> ParsePlatformFile(const std::string& path, const std::string& text,
                                           std::span<const Vendor> vendors, BaseLoader load_base) {
  ASSIGN_OR_RETURN(const YAML::Node document, ParseDocument(path, text));
  absl::Status status;
  const YamlFields fields(document,
                          {"title", "extends", "vendor", "devices", "slots_per_device",
                           "too_few_devices", "source", "env", "overrides", "skips"},
                          path, status);
  ASSIGN_OR_RETURN(Platform platform, load_base(fields.Text("extends"), fields.Where("extends")));
  platform.file = path;
  if (fields.Has("title")) platform.title = fields.Text("title");
  if (fields.Has("vendor")) ReadVendor(fields, vendors, platform);
  if (fields.Has("devices")) platform.devices = ReadDevices(fields);
  if (fields.Has("too_few_devices")) platform.skips_for_too_few_devices = ReadTooFewDevices(fields);
  if (fields.Has("source")) platform.source = ReadSource(fields);
  platform.slots_per_device = fields.Integer("slots_per_device", 1, platform.slots_per_device);
  for (auto& variable : fields.Variables("env")) platform.env.push_back(std::move(variable));
  for (const YamlFields& entry :
       fields.Entries("overrides", {"steps", "env", "flags", "atol", "rtol", "retries",
                                    "case_timeout", "workers", "devices", "tolerance", "tests"})) {
    platform.overrides.push_back(ReadOverride(entry));
    ReadSpeedTolerance(entry, platform.overrides.back());
  }
  const absl::Status skips = ReadSkips(fields, platform);
  RETURN_IF_ERROR(status);
  RETURN_IF_ERROR(skips);
  return platform;
}

}  // namespace proctor
