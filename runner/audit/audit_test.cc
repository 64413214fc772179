#include "runner/audit/audit.h"

#include <gtest/gtest.h>

#include <random>
#include <sstream>

#include "runner/audit/rewrite.h"
#include "runner/audit/suggest.h"
#include "runner/base/status.h"
#include "runner/junit/writer.h"
#include "runner/platform/load.h"
#include "runner/platform/matcher.h"
#include "runner/platform/skip_list.h"

namespace proctor {
namespace {

Case Ran(const std::string& id, bool passes, const std::string& message = "broken") {
  if (passes) return {.id = id, .name = id};
  return {.id = id, .name = id, .outcome = Outcome::kFailed, .detail = {"", message}};
}

Case Tried(const std::string& id, std::optional<Outcome> trial) {
  return {.id = id,
          .name = id,
          .outcome = Outcome::kPlatformSkip,
          .skip = SkipRecord{id, "why", "", "", trial}};
}

Suite StepOf(const std::string& label, std::vector<Case> cases,
             const std::string& platform = "npu") {
  return {.name = label,
          .step = {.label = label, .platform = platform, .framework = "pytest"},
          .cases = std::move(cases)};
}

Suite OnArch(const std::string& arch, std::optional<Outcome> trial) {
  Suite suite = StepOf("//:a", {Tried("a.py::x", trial)});
  suite.step.arch = arch;
  return suite;
}

class Audits : public testing::Test {
 protected:
  void Write(const std::string& name, std::string_view text) {
    ASSERT_TRUE(WriteFile(Path(name), text).ok());
  }
  std::string Read(const std::string& name) const { return ReadFile(Path(name)).value(); }
  std::string Path(const std::string& name) const { return folder_.path() / name; }
  void List(std::string_view tests, std::string_view more = "") {
    Write("npu.yaml", Cat("skips:\n  - reason: why\n", more, "    tests: [", tests, "]\n"));
  }

  AuditOptions OptionsFor(const std::vector<Suite>& suites) {
    Write("out/junit.xml", WriteJunit(suites));
    return {.reports = {Path("out")},
            .platform_files = {Path("")},
            .complete = complete_,
            .workspace = workspace_};
  }

  std::string Run(const std::vector<Suite>& suites, bool fix = false) {
    AuditOptions options = OptionsFor(suites);
    options.fix = fix;
    std::ostringstream out;
    const absl::StatusOr<ExitCode> result = Audit(options, out);
    code_ = result.value_or(ExitCode::kCouldNotRun);
    return out.str() + MessageOf(result.status());
  }

  // The pairs of step and case that the platform file now lists, and how.
  std::map<std::pair<std::string, std::string>, Expect> Listed(const std::vector<Suite>& suites) {
    const absl::StatusOr<Platform> platform = LoadPlatform("npu", {{Path("npu.yaml")}});
    EXPECT_TRUE(platform.ok()) << platform.status() << Read("npu.yaml");
    std::map<std::pair<std::string, std::string>, Expect> listed;
    for (const Suite& suite : suites) {
      SkipMatcher matcher(platform->skips);
      std::vector<std::string_view> ids;
      for (const Case& one : suite.cases) ids.push_back(one.id);
      EXPECT_TRUE(matcher.SetCollected(suite.name, ids).ok());
      for (const Case& one : suite.cases) {
        if (const auto match = matcher.Strongest(suite.name, one.id))
          listed[{suite.name, one.id}] = match->skip->expect;
      }
    }
    return listed;
  }

  const TempFolder folder_ = TempFolder::Create().value();
  bool complete_ = true;
  WorkspaceSurvey workspace_;
  ExitCode code_ = ExitCode::kOk;
};

#define EXPECT_HAS(text, part) EXPECT_PRED2(Contains, text, part)

TEST_F(Audits, NamesEachKindWithItsLine) {
  Write("npu.yaml", R"(skips:
  - reason: why
    until: 2001-01-01
    tests:
      - a.py::fixed
      - a.py::gemm
      - a.py::gone
      - b.py
      - b.py::x
)");
  const std::string out = Run({StepOf(
      "//:a", {Tried("a.py::fixed", Outcome::kPassed), Tried("a.py::gemm[1-fp8]", Outcome::kFailed),
               Tried("a.py::gemm[2-fp8]", Outcome::kError),
               Tried("a.py::gemm[1-fp32]", Outcome::kPassed), Tried("b.py", std::nullopt)})});
  EXPECT_HAS(out, "npu.yaml:2: expired: ");
  EXPECT_HAS(out, "npu.yaml:5: stale: a.py::fixed: 1 of 1 case passes\n");
  EXPECT_HAS(out,
             "npu.yaml:6: too wide: a.py::gemm: 1 of 3 cases passes; narrow it to\n    "
             "a.py::gemm[*-fp8]\n");
  EXPECT_HAS(out, "npu.yaml:7: dead: ");
  EXPECT_HAS(out, "npu.yaml:9: shadowed: b.py::x: b.py at ");
  EXPECT_HAS(out, "skips hide 2 passing cases, of 5 skipped; 1 not tried");
  EXPECT_HAS(out, "5 findings");
  EXPECT_EQ(code_, ExitCode::kFailed);
}

TEST_F(Audits, AnEntryThatIsACasesIdStandsForThatCaseAlone) {
  List("'a.py::op[*]', 'a.py::op[-]'");
  const Suite step =
      StepOf("//:a", {Tried("a.py::op[*]", Outcome::kFailed), Ran("a.py::op[+]", true),
                      Tried("a.py::op[-]", Outcome::kFailed)});
  EXPECT_HAS(Run({step}), "0 passing cases, of 2 skipped.\nNo findings");
  std::ostringstream out;
  EXPECT_EQ(*Audit({.platform_files = {Path("")}}, out), ExitCode::kOk) << out.str();
}

TEST_F(Audits, FixKeepsTheRemarksOfAList) {
  Write("npu.yaml", "skips:\n  - reason: why\n    tests_from: waives.txt\n");
  Write("waives.txt", "a.py::gemm SKIP (https://example.org/1)\r\na.py::gone SKIP\r\n");
  Run({StepOf("//:a", {Tried("a.py::gemm[1]", Outcome::kFailed),
                       Tried("a.py::gemm[2]", Outcome::kPassed)})},
      true);
  EXPECT_EQ(Read("waives.txt"), "a.py::gemm[1] SKIP (https://example.org/1)\r\n");
}

TEST_F(Audits, NothingIsDeadOrStaleOnPartialEvidence) {
  List("a.py::fixed, a.py::gone");
  const Suite whole = StepOf("//:a", {Tried("a.py::fixed", Outcome::kPassed)});
  Suite filtered = whole, shard = whole, cancelled = whole;
  filtered.step.partial = true;
  shard.step.shard_count = 2;
  cancelled.cases.push_back({.id = "a.py::next", .name = "next", .outcome = Outcome::kCancelled});
  for (const Suite& suite : {filtered, shard, cancelled}) {
    EXPECT_HAS(Run({suite}), "2 patterns not judged: //:a ran only in part\nNo findings");
  }
  Suite other_shard = StepOf("//:a", {Ran("a.py::other", true)});
  other_shard.step.shard_count = 2;
  other_shard.step.shard_index = 1;
  EXPECT_HAS(Run({shard, other_shard}), "2 findings");

  complete_ = false;
  workspace_.steps = {
      {"//:a", "pytest", {"a.py"}}, {"//:b", "pytest", {"b.py"}}, {"//:c", "gtest"}};
  EXPECT_HAS(Run({whole}), "2 findings");
  workspace_.steps.push_back({"//:a_again", "pytest", {"a.py"}});
  EXPECT_HAS(Run({whole}), "2 patterns not judged: //:a_again is in no report\nNo findings");
}

TEST_F(Audits, WithoutBazelTheFilesOnDiskTellWhatDidNotRun) {
  complete_ = false;
  List("test_a.py::gone, test_b.py::x, test_gone.py, 're:.*fp8.*', GemmTest.Fp8");
  Write("test_a.py", "");
  Write("test_b.py", "");
  Suite suite = StepOf("pytest", {Ran("test_a.py::x", true)});
  const std::string out = Run({suite});
  EXPECT_HAS(out, "dead: test_a.py::gone");
  EXPECT_HAS(out, "dead: test_gone.py");
  EXPECT_HAS(out, "2 findings");
  suite.step.repeat_tail = "-- python -m pytest test_a.py";
  EXPECT_HAS(Run({suite}), "2 findings");
  for (const char* choice : {"-k x", "-vk x", "-xsm slow", "--sw", "--splits 2 --group 1"}) {
    suite.step.repeat_tail = Cat("-- python -m pytest test_a.py ", choice);
    EXPECT_HAS(Run({suite}), "No findings");
  }
}

TEST_F(Audits, APassProvesNothingOfAFlakyEntryOrAnotherArchitecture) {
  for (const char* key : {"    expect: flaky\n", "    archs: ['80']\n"}) {
    List("a.py::x", key);
    EXPECT_HAS(Run({StepOf("//:a", {Ran("a.py::x", true)})}), "No findings");
  }
  EXPECT_HAS(Run({OnArch("80", Outcome::kPassed)}), "stale");
}

TEST_F(Audits, AnEntryNeedsEvidenceFromEachOfItsArchitectures) {
  List("a.py::x, a.py::gone", "    archs: ['sm_80', '90']\n");
  const std::string listed = Read("npu.yaml");
  const Suite passes = OnArch("80", Outcome::kPassed);
  EXPECT_HAS(Run({passes}, true), "2 patterns not judged: no report is from architecture 90");
  EXPECT_EQ(Read("npu.yaml"), listed);
  Suite other_step = OnArch("90", Outcome::kPassed);
  other_step.step.label = "//:b";
  EXPECT_HAS(Run({passes, other_step}), "No findings");
  const std::string untried = Run({passes, OnArch("90", std::nullopt)});
  EXPECT_HAS(untried, "1 pattern not judged: //:a was not tried in full on architecture 90");
  EXPECT_HAS(untried, "dead: a.py::gone");
  EXPECT_HAS(Run({passes, OnArch("90", Outcome::kFailed)}), "1 finding.");
  Run({passes, OnArch("90", Outcome::kPassed)}, true);
  EXPECT_EQ(Read("npu.yaml"), "skips:\n");
}

TEST_F(Audits, ABoundOnArchitecturesIsJudgedOnlyOnReportsVouchedComplete) {
  workspace_.steps = {{"//:a", "pytest"}};
  for (const char* bound : {"    archs: ['>=80']\n", "    archs: ['80-89']\n"}) {
    List("a.py::x", bound);
    for (const bool complete : {false, true}) {
      complete_ = complete;
      EXPECT_HAS(Run({OnArch("80", Outcome::kPassed)}), complete ? "stale" : "see --complete");
    }
  }
}

TEST_F(Audits, ADeselectedCaseKeepsItsSkipUnlessAnotherStepRunsIt) {
  List("a.py::x, a.py::slow, b.py");
  Suite one = StepOf("//:one", {Tried("b.py::fast", Outcome::kPassed)});
  for (const char* id : {"a.py::x", "a.py::slow", "b.py::slow"})
    one.step.absent.push_back({.id = id});
  const std::string out = Run({one, StepOf("//:two", {Tried("a.py::x", Outcome::kPassed)})}, true);
  EXPECT_HAS(out, "skips hide 2 passing cases, of 2 skipped.");
  EXPECT_HAS(out, "2 patterns not judged: the runs left its cases out\nNo findings");
  EXPECT_HAS(Read("npu.yaml"), "tests: [a.py::slow, b.py::slow]");
}

TEST_F(Audits, OnlySkippedSettlesSkipsAndNothingElse) {
  Write("npu.yaml", R"(skips:
  - {reason: why, tests: ['re:a.py::x.[12].*', a.py::newer]}
  - {reason: known, expect: fail, tests: [a.py::fails, b.py]}
)");
  Suite tried = StepOf(
      "//:a",
      {Tried("a.py::x[1-fp8]", Outcome::kFailed), Tried("a.py::x[2-fp8]", Outcome::kFailed),
       Tried("a.py::x[1-fp32]", Outcome::kPassed), Tried("a.py::x[2-fp32]", Outcome::kPassed)});
  for (const char* id : {"a.py::x[3-fp8]", "a.py::newer", "a.py::fails"}) {
    tried.step.absent.push_back({AbsentCase::Why::kNotSkipped, id});
  }
  Suite idle = StepOf("//:b", {});
  idle.step.partial = idle.step.had_no_skips = true;
  Run({tried, idle}, true);
  EXPECT_HAS(Read("npu.yaml"), "tests: ['a.py::x[1-fp8]', 'a.py::x[2-fp8]', a.py::newer]");
  EXPECT_HAS(Read("npu.yaml"), "tests: [a.py::fails, b.py]");
}

TEST_F(Audits, AFileThatWasSkippedWholeHidesItsCasesUntilARunTriesIt) {
  List("a.py");
  const Suite plain = StepOf("//:a", {Tried("a.py", std::nullopt)});
  EXPECT_HAS(Run({plain}), "No findings");
  EXPECT_HAS(Run({plain, StepOf("//:a", {Tried("a.py::x", Outcome::kPassed)})}), "stale");
}

TEST_F(Audits, AnEntryMayNameACaseAsPytestDoes) {
  List("test_a.py::x");
  Case aliased = Tried("lib/test_a.py::x", Outcome::kFailed);
  aliased.classname = "test_a";
  EXPECT_HAS(Run({StepOf("//:a", {aliased})}), "No findings");
}

TEST_F(Audits, ACaseThatFailsInOneStepStaysSkippedThereAlone) {
  List("a.py", "    issue: https://example.org/1\n");
  Run({StepOf("//:jit", {Tried("a.py::x", Outcome::kFailed)}),
       StepOf("//:eager", {Tried("a.py::x", Outcome::kPassed)})},
      /*fix=*/true);
  EXPECT_EQ(Read("npu.yaml"),
            "skips:\n  - reason: why\n    issue: https://example.org/1\n    steps: [//:jit]\n"
            "    tests:\n      - a.py::x\n");
  EXPECT_EQ(code_, ExitCode::kOk);
}

TEST_F(Audits, ALineThatPlatformsShareIsFixedOnlyIfAllAgree) {
  complete_ = false;
  workspace_.steps = {{"//:a", "pytest"}};
  List("a.py::x");
  Write("npu2.yaml", "extends: npu\n");
  const Suite passes = StepOf("//:a", {Tried("a.py::x", Outcome::kPassed)});
  EXPECT_HAS(Run({passes}, true), "left as it is");
  const std::string out =
      Run({passes, StepOf("//:a", {Tried("a.py::x", Outcome::kFailed)}, "npu2")}, true);
  EXPECT_HAS(out, "left as it is");
  EXPECT_HAS(out, "skipped everywhere: all 2 platforms skip 1 case\n    a.py::x");
  Run({passes, StepOf("//:a", passes.cases, "npu2")}, true);
  EXPECT_EQ(Read("npu.yaml"), "skips:\n");
}

TEST_F(Audits, NamesWhatItPassesOverInAFolderAndStopsAtADamagedReport) {
  Write("out/junit.xml", WriteJunit(std::vector{StepOf("//:a", {Ran("a.py::x", true)})}));
  Write("out/coverage.xml", "<coverage/>");
  Write("out/logs/a/cut.xml", "<testsuite");
  fs::create_symlink("nowhere", Path("out/earlier"));
  std::ostringstream warnings;
  const auto error_of = [&](const std::string& path) {
    return MessageOf(ReadEvidence(std::vector{Path(path)}, "", warnings).status());
  };
  EXPECT_EQ(error_of("out"), "");
  EXPECT_HAS(warnings.str(), "coverage.xml was passed over");
  EXPECT_HAS(warnings.str(), "earlier was not searched");
  EXPECT_HAS(error_of("out/coverage.xml"), "not a JUnit report");
  Write("out/other/junit.xml", "<html/>");
  EXPECT_HAS(error_of("out"), "not a JUnit report");
  Write("out/coverage.xml", "<testsuites><testsuite");
  EXPECT_HAS(error_of("out"), "coverage.xml");
}

TEST_F(Audits, NoReportsCannotBeComplete) {
  List("a.py", "    until: 2001-01-01\n");
  std::ostringstream out;
  EXPECT_FALSE(Audit({.platform_files = {Path("")}, .complete = true}, out).ok());
}

TEST_F(Audits, ReadsRunsThatAreKeptInAFolderNamedLogs) {
  List("a.py::x");
  AuditOptions options = OptionsFor({StepOf("//:a", {Tried("a.py::x", Outcome::kPassed)})});
  Write("logs/earlier/junit.xml",
        WriteJunit(std::vector{StepOf("//:a", {Tried("a.py::x", Outcome::kFailed)})}));
  options.reports = {Path("")};
  std::ostringstream out;
  EXPECT_EQ(Audit(options, out).value(), ExitCode::kOk) << out.str();
}

TEST(Rewrite, KeepsCommentsAndEachStyleOfList) {
  const auto rewritten = [](const std::string& tests, const Replacements& replacements) {
    const std::string head = "skips:\n- reason: é # why\n  tests:";
    const auto text = RewritePlatformFile(head + tests, {{0, {replacements}}});
    return text.ok() ? text->substr(head.size()) : "refused";
  };
  EXPECT_EQ(rewritten(" [a, 'b''', \"c\"] # d\n", {{1, {}}}), " [a, \"c\"] # d\n");
  EXPECT_EQ(rewritten(" [a, b, c]", {{0, {"x[1]", "y"}}, {1, {}}, {2, {}}}), " ['x[1]', y]");
  EXPECT_EQ(rewritten(" [\n    a,\n    b, # c\n    d\n  ]\n", {{0, {}}, {1, {}}}),
            " [\n    # c\n    d\n  ]\n");
  EXPECT_EQ(rewritten(" a\n", {{0, {"x", "y"}}}), " [x, y]\n");
  EXPECT_EQ(rewritten("\n  - a  # b\n  - c", {{0, {}}, {1, {"*x", "y"}}}),
            "\n  # b\n  - '*x'\n  - y\n");
  EXPECT_EQ(rewritten(" &all [a, b]\n- {reason: r, tests: *all}\n", {{0, {}}}), "refused");
}

TEST(RegexpLines, MatchTheStartOfTheParametersAsInTritonsLists) {
  const auto matches = [](std::string_view line, std::string_view id) {
    const std::vector<Skip> skips = {{.tests = {ParsePattern(line, {}).value()}}};
    return SkipMatcher(skips).Strongest("//:a", id).has_value();
  };
  EXPECT_TRUE(matches(R"(t/a.py::dot[r".*-int8-.*$"]@regexp)", "t/a.py::dot[1-int8-2]"));
  EXPECT_FALSE(matches(R"(t/a.py::dot[r".*-int8-.*$"]@regexp)", "t/a.py::dot3d[1-int8-2]"));
  EXPECT_TRUE(matches(R"(dot[r"True-"]@regexp)", "t/a.py::dot[True-1]"));
  EXPECT_FALSE(matches(R"(dot[r"True-"]@regexp)", "t/a.py::dot[1-True-1]"));
  EXPECT_TRUE(matches(R"(dot[r"^1$|[2|$]"]@regexp)", "a.py::dot[1]"));
  EXPECT_TRUE(matches(R"(dot[r"^1$|[2|$]"]@regexp)", "a.py::dot[$0]"));
  EXPECT_FALSE(matches(R"(dot[r"^1$|[2|$]"]@regexp)", "a.py::dot[10]"));
  EXPECT_FALSE(ParsePattern("a.py::dot@regexp", {}).ok());
  EXPECT_FALSE(ParsePattern(R"x(dot[r"(a$|b)"]@regexp)x", {}).ok());
}

TEST(Causes, LeaveOutWhatVariesBetweenCases) {
  EXPECT_EQ(CauseOf("assert -1.5e-3 == [1, 2]\nmore"), "assert N == [...]");
  EXPECT_EQ(CauseOf("no kernel for float16 at 0x7f00"), "no kernel for float16 at N");
}

// Steps that share files, awkward ids, and failures that follow a rule or none.
std::vector<Suite> RandomRun(std::mt19937& random) {
  const std::vector<std::string> files = {"t/test_a.py", "t/sub/test_b.py", "u/test_é.py"};
  const std::vector<std::string> names = {"test_add", "test_add_out", "TestMul::test_x",
                                          "TestMul::test_y"};
  const std::vector<std::string> parameters = {"",          "[1-fp8]",  "[2-fp8]",
                                               "[1-fp32]",  "[2-fp32]", "[*-fp8]",
                                               "[a: b #c]", "['\"\\?]", "[x\ny]"};
  const std::string culprit = std::vector{"fp8", "Mul", "sub", "add", "[1"}[random() % 5];
  const unsigned noise = 2 + random() % 30;
  std::vector<Suite> suites;
  for (const std::string label : {"//q:one", "//q:two", "//r:three"}) {
    std::vector<Case> cases;
    const size_t left_out = random() % files.size();
    for (const std::string& file : files) {
      for (const std::string& name : names) {
        for (const std::string& suffix : parameters) {
          if (&file == &files[left_out] || (name == names[3]) != suffix.empty()) continue;
          const std::string id = Cat(file, "::", name, suffix);
          cases.push_back(Ran(id, Contains(id, culprit) == (random() % noise == 0),
                              random() % 9 ? "no fp8" : "crash: #1"));
        }
      }
    }
    suites.push_back(StepOf(label, std::move(cases)));
  }
  return suites;
}

TEST_F(Audits, SuggestionsMatchEachFailingCaseAndNoPassingOne) {
  for (int seed = 0; seed < 60; ++seed) {
    std::mt19937 random(seed);
    std::vector<Suite> suites = RandomRun(random);
    std::map<std::pair<std::string, std::string>, Expect> expected;
    for (const Suite& suite : suites) {
      for (const Case& one : suite.cases) {
        if (IsRed(one.outcome)) expected[{suite.name, one.id}] = Expect::kSkip;
      }
    }
    Suite again = suites.front();
    for (Case& one : again.cases) {
      if (random() % 20 != 0) continue;
      one = Ran(one.id, IsRed(one.outcome));
      expected[{again.name, one.id}] = Expect::kFlaky;
    }
    suites.push_back(again);
    std::ostringstream out;
    ASSERT_TRUE(Suggest(OptionsFor(suites), out).ok());
    Write("npu.yaml", out.str());
    ASSERT_EQ(Listed(suites), expected) << "seed " << seed << "\n" << out.str();
  }
}

TEST_F(Audits, FixSkipsExactlyTheFailingCasesAndTouchesNothingElse) {
  const std::vector<std::string> patterns = {"t",
                                             "t/test_a.py",
                                             "t/sub/test_b.py::TestMul",
                                             "t/*fp8*",
                                             "re:.*add.*",
                                             "re:t/test_a.py::test_add.*",
                                             "//q:one",
                                             "//r/...",
                                             "t/gone.py",
                                             "u/test_é.py::test_add",
                                             "t/test_a.py::TestMul::test_y"};
  for (int seed = 0; seed < 60; ++seed) {
    std::mt19937 random(seed);
    std::vector<Suite> suites = RandomRun(random);
    suites.push_back(StepOf("//z:z", {Ran("z.py::broken", false), Ran("z.py::fine", true)}));
    const auto any = [&] { return patterns[random() % patterns.size()]; };
    const char* const eol = seed % 2 ? "\r\n" : "\n";
    // Those marked as kept must come through byte for byte.
    std::vector<std::pair<std::string, bool>> lines = {
        {"\xEF\xBB\xBF# head", true},
        {"title:   'NPU'  ", true},
        {"skips:", true},
        {"  - reason: one", false},
        {"    tests:", false},
        {"      - " + any(), false},
        {"      # between", true},
        {Cat("      - \"", any(), "\""), false},
        {"", true},
        {"  - reason: two  # note", true},
        {"    tests_from: [list.txt]", true},
        {Cat("    tests: [", any(), ", ", any(), "]"), false},
        {"  - reason: three", true},
        {"    tests:", true},
        {"      - " + any(), false},
        {"      -   z.py::broken   # still", true},
        {"env: {A: b}", true}};
    std::string text;
    for (const auto& [line, is_kept] : lines) Append(text, line, eol);
    Write("npu.yaml", text);
    Write("list.txt", Cat("# top", eol, any(), " # why", eol, eol, any()));

    auto expected = Listed(suites);
    for (const Suite& suite : suites) {
      for (const Case& one : suite.cases) {
        if (!IsRed(one.outcome)) expected.erase({suite.name, one.id});
      }
    }
    const std::string out = Run(suites, /*fix=*/true);
    const std::string fixed = Read("npu.yaml"), fixed_list = Read("list.txt");
    SCOPED_TRACE(Cat("seed ", seed, "\n", text, out, fixed));
    ASSERT_EQ(code_, ExitCode::kOk);
    ASSERT_EQ(Listed(suites), expected);
    size_t at = 0;
    for (const auto& [line, is_kept] : lines) {
      if (is_kept) at = fixed.find(line + eol, at);
      ASSERT_NE(at, fixed.npos) << line;
    }
    ASSERT_TRUE(fixed_list.starts_with(Cat("# top", eol)) &&
                Contains(fixed_list, Cat("# why", eol)));
    EXPECT_HAS(Run(suites, /*fix=*/true), "No findings");
    ASSERT_EQ(Read("npu.yaml"), fixed);
    ASSERT_EQ(Read("list.txt"), fixed_list);
  }
}

}  // namespace
}  // namespace proctor
