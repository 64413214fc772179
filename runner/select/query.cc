#include "runner/select/query.h"

#include <algorithm>
#include <cstdint>
#include <stdexcept>

#include "re2/re2.h"
#include "runner/base/file.h"
#include "runner/base/status.h"
#include "runner/process/bazel_program.h"
#include "runner/process/capture.h"

namespace proctor {
namespace {

// Field numbers of Bazel's build.proto. Each message has its name first.
constexpr int kNameField = 1;
constexpr int kTargetRule = 2, kTargetSourceFile = 3, kTargetGeneratedFile = 4;
constexpr int kRuleClass = 2, kRuleAttribute = 4, kRuleInput = 5;
constexpr int kAttributeString = 5, kAttributeStrings = 6;
constexpr int kGeneratingRule = 2;

// These take from the front of a protocol buffer, and throw std::out_of_range if it is malformed.
uint64_t TakeVarint(std::string_view& bytes) {
  uint64_t number = 0;
  for (int shift = 0; shift < 64; shift += 7) {
    const uint64_t byte = static_cast<uint8_t>(bytes.at(0));
    bytes.remove_prefix(1);
    number |= (byte & 0x7f) << shift;
    if (byte < 0x80) return number;
  }
  throw std::out_of_range("varint");
}

std::string_view TakeDelimited(std::string_view& bytes) {
  const uint64_t size = TakeVarint(bytes);
  return std::exchange(bytes, bytes.substr(size)).substr(0, size);
}

// Calls `visit(field, value)` for the strings and nested messages, and passes over the numbers.
template <typename Visit>
void ForEachField(std::string_view message, Visit visit) {
  while (!message.empty()) {
    const uint64_t tag = TakeVarint(message), type = tag & 7;
    if (type != 0 && type != 2) throw std::out_of_range("wire type");
    if (type == 0) TakeVarint(message);
    if (type == 2) visit(static_cast<int>(tag >> 3), TakeDelimited(message));
  }
}

// Bazel 7 reads UTF-8 as Latin-1 and encodes it again, so `é` arrives as `Ã©`. Later versions do
// not.
std::string UndoDoubleEncoding(std::string_view text) {
  std::string bytes;
  bytes.reserve(text.size());
  for (size_t i = 0; i < text.size(); ++i) {
    const uint8_t lead = text[i];
    if (lead >= 0x80 && (lead > 0xC3 || ++i == text.size())) return std::string(text);
    bytes.push_back(static_cast<char>(lead < 0x80 ? lead : lead << 6 | (text[i] & 0x3f)));
  }
  return IsValidUtf8(bytes) ? bytes : std::string(text);
}

void ReadAttribute(std::string_view attribute, QueriedTarget& target) {
  std::string name;
  ForEachField(attribute, [&](int field, std::string_view value) {
    if (field == kNameField) name = value;
    if (field == kAttributeString || field == kAttributeStrings) {
      target.attributes[name].push_back(UndoDoubleEncoding(value));
    }
  });
}

QueriedTarget ReadTarget(int kind, std::string_view message) {
  QueriedTarget target{.is_source = kind == kTargetSourceFile};
  ForEachField(message, [&](int field, std::string_view value) {
    if (field == kNameField) {
      target.label = UndoDoubleEncoding(value);
    } else if ((kind == kTargetRule && field == kRuleInput) ||
               (kind == kTargetGeneratedFile && field == kGeneratingRule)) {
      target.inputs.push_back(UndoDoubleEncoding(value));
    } else if (kind == kTargetRule && field == kRuleClass) {
      target.is_test = value.ends_with("_test");
      if (target.is_test) target.kind = value;
    } else if (target.is_test && field == kRuleAttribute) {
      ReadAttribute(value, target);
    }
  });
  return target;
}

bool SaysWhereRepositoriesAre(std::string_view flag) {
  static const LazyRE2 kFlag = {
      "--(no)?enable_(bzlmod|workspace)(=.*)?|--(override_repository|override_module|registry|"
      "repo_env|repository_cache|distdir|vendor_dir|deleted_packages)=.*"};
  return RE2::FullMatch(std::string(flag), *kFlag);
}

}  // namespace

absl::StatusOr<std::string> TestsExpression(std::span<const std::string> patterns) {
  static const LazyRE2 kWildcard = {R"((.*/)?\.\.\.|.*:(all|\*|all-targets))"};
  std::string expression = "set()";
  for (const std::string& word : patterns) {
    const bool subtracts = word.starts_with('-');
    const std::string pattern = word.substr(subtracts);
    const char* const quote = Contains(pattern, "\"") ? "'" : "\"";
    if (Contains(pattern, quote)) return Error("Bazel cannot query ", word, ": it has both quotes");
    std::string targets = Cat(quote, pattern, quote);
    if (!subtracts && RE2::FullMatch(pattern, *kWildcard)) {
      targets = Cat(targets, R"( - attr(tags, "[\[ ]manual[,\]]", )", targets, ")");
    }
    Append(expression, subtracts ? " - " : " + ", "tests(", targets, ")");
  }
  return expression;
}

absl::StatusOr<std::vector<QueriedTarget>> ParseQueryOutput(std::string_view bytes) {
  std::vector<QueriedTarget> targets;
  try {
    while (!bytes.empty()) {
      ForEachField(TakeDelimited(bytes), [&](int kind, std::string_view message) {
        targets.push_back(ReadTarget(kind, message));
      });
    }
  } catch (const std::out_of_range&) {
    return Error("cannot read what `bazel query` printed; if Bazel is wrapped in a script, ",
                 "make that print its own messages to stderr");
  }
  return targets;
}

absl::StatusOr<std::vector<QueriedTarget>> Query(const std::string& expression,
                                                 const QuerySettings& settings) {
  Launch launch{.cwd = settings.cwd};
  launch.words = {BazelProgram(),
                  "query",
                  "--output=streamed_proto",
                  "--order_output=no",
                  "--implicit_deps",
                  "--tool_deps",
                  "--nokeep_going",
                  "--proto:output_rule_attrs=" + settings.attributes,
                  "--noproto:default_values",
                  "--noproto:locations",
                  "--noshow_progress"};
  std::ranges::copy_if(settings.bazel_flags, std::back_inserter(launch.words),
                       SaysWhereRepositoriesAre);
  // In a file, since one word of a command line holds only 128 KiB.
  ASSIGN_OR_RETURN(const TempFolder folder, TempFolder::Create());
  RETURN_IF_ERROR(WriteFile(folder.path() / "query", expression));
  launch.words.push_back(Cat("--query_file=", (folder.path() / "query").string()));
  ASSIGN_OR_RETURN(const Captured query, RunAndCapture(std::move(launch)));
  if (!query.status.ok()) {
    return Error("`bazel query` ", query.status.Describe(), ":\n", Trim(query.err));
  }
  return ParseQueryOutput(query.out);
}

}  // namespace proctor
