#include <random>
#include <set>

#include "gtest/gtest.h"
#include "runner/base/text.h"
#include "runner/junit/characters.h"
#include "runner/junit/reader.h"
#include "runner/junit/text_limits.h"
#include "runner/junit/times.h"
#include "runner/junit/totals.h"
#include "runner/junit/writer.h"

namespace proctor {
namespace {

std::vector<Case> CasesIn(std::string_view xml) {
  std::vector<Case> cases;
  for (const Suite& suite : ParseJunit(xml, "r.xml")) {
    cases.insert(cases.end(), suite.cases.begin(), suite.cases.end());
  }
  return cases;
}

std::string OutcomesIn(std::string_view xml) {
  std::string names;
  for (const Case& result : CasesIn(xml))
    Append(names, names.empty() ? "" : " ", NameOf(result.outcome));
  return names;
}

std::string ComplaintAbout(std::string_view xml) { return CasesIn(xml).back().detail.message; }

class RandomResults {
 public:
  RandomResults(int seed, bool any_bytes) : random_(seed), any_bytes_(any_bytes) {}

  std::vector<Suite> Suites() {
    std::vector<Suite> suites(1 + Below(3));
    for (Suite& suite : suites) {
      suite = {.name = "s" + Text(),
               .started = absl::FromUnixMicros(1'700'000'000'000'000 + Below(1 << 30)),
               .seconds = Below(99999) / 1000.0,
               .hostname = Text(),
               .step = {Text(),
                        Text(),
                        Text(),
                        Text(),
                        {Text(), Text()},
                        Text(),
                        Below(999) / 8.0,
                        Below(3),
                        3,
                        Below(2) == 0,
                        Text(),
                        Text(),
                        Text(),
                        {Text()},
                        Text(),
                        Below(2) == 0,
                        {{static_cast<AbsentCase::Why>(Below(3)), Text(), Text()}, {}}},
               .run = {Text(), Text(), Text(), Text(), Text(), Text()},
               .properties = {{"label", Text()}, {"platform", Text()}, {Text(), Text()}},
               .output = Text(),
               .error_output = Text()};
      for (int i = Below(6); i > 0; --i) suite.cases.push_back(OneCase(i));
      suite.step.hash_seed = Text();
      for (int i = Below(3); i > 0; --i) suite.step.processes.push_back(Process(suite));
      for (Case& result : suite.cases) {
        if (!suite.step.label.empty() && Below(2) == 0) result.carried_from = Cat("run ", Below(2));
      }
    }
    return suites;
  }

 private:
  int Below(int bound) { return static_cast<int>(random_() % bound); }

  std::string Text() {
    static constexpr const char* kPieces[] = {
        "<",     ">",    "&", "\"", "'", "\n",  "\r\n", "\t", "]]>",   " ",
        "&amp;", "<!--", "é", "漢", "😀", "\n ", "a",    ": ", "&#10;", "a longer run of plain text",
        "\\",    ":"};
    std::string text;
    for (int i = Below(8); i > 0; --i) {
      text += kPieces[Below(std::size(kPieces))];
      if (any_bytes_) text += static_cast<char>(Below(256));
    }
    return text;
  }

  ProcessFacts Process(const Suite& suite) {
    ProcessFacts process{Below(9), Below(99) / 8.0, 0.5, Below(99) / 8.0, 7, Below(99) / 8.0};
    for (size_t i = 0; i < suite.cases.size(); ++i)
      process.cases.push_back(Below(2) == 0 ? i : Below(static_cast<int>(suite.cases.size())));
    return process;
  }

  Case OneCase(int number) {
    Case result{.id = Text(),
                .classname = Cat("class", Below(2)),
                .name = Cat(number, Below(2) == 0 ? Text() : ""),
                .seconds = Below(9'999'999) / 1e6,
                .outcome = static_cast<Outcome>(Below(kOutcomeNames.size())),
                .output = Text(),
                .error_output = Text()};
    if (result.outcome != Outcome::kPassed) result.detail = {"", Text(), Text()};
    if (result.outcome == Outcome::kFailed) result.detail.type = Text();
    if (result.outcome == Outcome::kPlatformSkip || result.outcome == Outcome::kExpectedFailure) {
      result.skip = {Text(), Text(), Text(), Text()};
      if (Below(2) == 0) result.skip->trial = static_cast<Outcome>(Below(3));
    }
    for (int i = Below(3); i > 0; --i) {
      result.earlier_attempts.push_back(
          {static_cast<Outcome>(1 + Below(2)), {Text(), Text(), Text()}, Text(), Text()});
    }
    for (int i = Below(3); i > 0; --i) result.properties.emplace_back(Text(), Text());
    result.passes_alone = result.flaky() && Below(2) == 0;
    return result;
  }

  std::mt19937 random_;
  bool any_bytes_;
};

TEST(RoundTrip, KeepsEveryField) {
  for (int seed = 0; seed < 500; ++seed) {
    const std::vector<Suite> suites = RandomResults(seed, /*any_bytes=*/false).Suites();
    const std::string xml = WriteJunit(suites);
    ASSERT_TRUE(ParseJunit(xml, "r.xml") == suites) << "seed " << seed << "\n" << xml;
  }
}

TEST(RoundTrip, KeepsTheOrderOfManyScatteredCases) {
  Suite suite{.name = "s", .step = {.label = "s", .processes = {{}, {}}}};
  for (uint32_t i = 0; i < 100'000; ++i) {
    suite.cases.push_back({.classname = "c", .name = Cat(i), .carried_from = i == 7 ? "" : "run"});
    suite.step.processes[0].cases.push_back(99'999 - i);
    suite.step.processes[1].cases.push_back(i);
  }
  const std::string xml = WriteJunit({&suite, 1});
  EXPECT_TRUE(Contains(xml, R"("0-99999")") && Contains(xml, R"("0-6,8-99999")"));
  EXPECT_TRUE(ParseJunit(xml, "r.xml").at(0) == suite);
}

TEST(Reader, IgnoresPositionsOfNoCase) {
  const std::vector<Suite> suites = ParseJunit(
      R"(<testsuite><properties><property name="cases" value="0"/>
         <property name="process" value="worker=x"/>
         <property name="cases" value="7,x,,-1,0-4000000000"/>
         <property name="proctor_format" value="1"/></properties><testcase name="a"/></testsuite>)",
      "r.xml");
  EXPECT_EQ(suites.at(0).step.processes.at(0).cases, std::vector<uint32_t>{0});
}

TEST(RoundTrip, AnyBytesBecomeValidAndThenStayTheSame) {
  for (int seed = 0; seed < 500; ++seed) {
    const std::string xml = WriteJunit(RandomResults(seed, /*any_bytes=*/true).Suites());
    for (std::string_view rest = xml; !rest.empty(); rest.remove_prefix(PrintableLength(rest))) {
      ASSERT_GT(PrintableLength(rest), 0U) << "seed " << seed;
    }
    ASSERT_EQ(WriteJunit(ParseJunit(xml, "r.xml")), xml) << "seed " << seed;
  }
}

// Texts are escaped and decoded in chunks, whose ends a character or a reference may straddle.
TEST(RoundTrip, KeepsASpecialCharacterAtEveryPlaceOfATextOfAnyLength) {
  for (const char* special : {"\"", "&", "\r\n", "\u00E9", "\U0001F600"}) {
    Suite suite{.name = "s"};
    for (size_t before = 0; before < 150; ++before) {
      for (const size_t after : {0, 1, 15, 16, 17, 63, 64, 65, 80, 4090}) {
        const std::string text =
            Cat(std::string(before, 'a'), special, special, std::string(after, 'b'), "<");
        suite.cases.push_back({.classname = "c", .name = text, .output = text});
      }
    }
    ASSERT_TRUE(CasesIn(WriteJunit({&suite, 1})) == suite.cases) << special;
  }
}

TEST(Reader, DecodesEachReferenceAndLeavesOthersAsText) {
  const std::string references = "&lt;&gt;&amp;&quot;&apos;&#65;&#x42;&nbsp;&ltx;&apo;&am";
  EXPECT_EQ(CasesIn(Cat("<testsuite><testcase name='", references, "'/></testsuite>"))[0].name,
            "<>&\"'AB&nbsp;&ltx;&apo;&am");
}

TEST(Reader, AFileCutAnywhereKeepsItsWholeCasesAndIsRed) {
  const std::string xml =
      "<?xml version='1.0'?><!-- c --><testsuites><testsuite name='s'><testcase name='a'/>"
      "<testcase name='b'><failure message='m'><![CDATA[x]]></failure></testcase>"
      "</testsuite></testsuites>";
  for (size_t size = 0; size < xml.size(); ++size) {
    const std::string cut = xml.substr(0, size);
    const std::string whole =
        Cat(Contains(cut, "'a'/>") ? "passed " : "", Contains(cut, "</testcase>") ? "failed " : "");
    ASSERT_EQ(OutcomesIn(cut), whole + "error") << cut;
    ASSERT_TRUE(ComplaintAbout(cut).starts_with("r.xml:"));
  }
}

TEST(Reader, KeepsNothingOfTheCasesWhoseMemoryItUsesAgain) {
  const TempFolder folder = *TempFolder::Create();
  const fs::path path = folder.path() / "r.xml";
  for (int seed = 0; seed < 100; ++seed) {
    std::vector<Suite> suites = RandomResults(seed, /*any_bytes=*/false).Suites();
    const std::string bare = "<testsuite><testcase/><testcase/><testcase/></testsuite>";
    ASSERT_TRUE(WriteFile(path, WriteJunit(suites) + bare).ok());
    suites.push_back({.name = "r.xml", .cases = std::vector<Case>(3)});
    std::vector<Suite> copies;
    ForEachJunitSuite(path, [&](Suite&& suite) { copies.push_back(suite); });
    ASSERT_TRUE(copies == suites) << "seed " << seed;
  }
}

TEST(Reader, CountsCasesOnceAndIgnoresHeaders) {
  EXPECT_EQ(OutcomesIn("<testsuite tests='9' failures='9'><testsuite><testsuite><testcase/>"
                       "</testsuite></testsuite><error message='no class'/></testsuite>"),
            "passed error");
}

TEST(Reader, TheGravestResultCountsAndTheOthersAreKept) {
  const Case result = CasesIn(
      "<testsuite><testcase><skipped/><failure message='one'/><error message='two'>trace</error>"
      "</testcase></testsuite>")[0];
  EXPECT_EQ(result.outcome, Outcome::kError);
  EXPECT_EQ(result.detail.message, "two");
  EXPECT_EQ(result.detail.text, "trace\n\none");
}

TEST(Reader, KnowsStatusAttributes) {
  EXPECT_EQ(OutcomesIn("<testsuite><testcase status='notrun'/><testcase status='Ignored'/>"
                       "<testcase status='run' result='suppressed'/><testcase status='FAILED'/>"
                       "<testcase status=' '/></testsuite>"),
            "skipped skipped skipped failed passed");
}

TEST(Reader, ARedStatusIsNeverGreen) {
  EXPECT_EQ(OutcomesIn("<testsuite><testcase status='timeout'/><testcase result='Aborted'/>"
                       "<testcase status='failed'><skipped/></testcase></testsuite>"),
            "error error failed");
}

TEST(Reader, AnUnknownStatusIsNoPass) {
  EXPECT_EQ(
      OutcomesIn("<testsuite><testcase status='segfault'/><testcase result='?'/>"
                 "<testcase status='run' result='hung'/><testcase status='notrun' result='x'/>"
                 "<testcase status='untested'><skipped/></testcase></testsuite>"),
      "error error error error skipped");
}

TEST(Reader, KeepsThePropertiesOfCasesAndOfTheSuitesAround) {
  const std::vector<Suite> suites = ParseJunit(
      "<testsuites name='AllTests' tests='1' driver='535'>"
      "<properties><property name='build' value='7'/></properties>"
      "<testsuite name='Gemm' disabled='0' tile='128'><testcase name='a'>"
      "<properties><property name='tflops'>612.5</property></properties>"
      "</testcase></testsuite></testsuites>",
      "r.xml");
  ASSERT_EQ(suites.size(), 1U);
  EXPECT_EQ(suites[0].properties, (Properties{{"driver", "535"}, {"build", "7"}, {"tile", "128"}}));
  EXPECT_EQ(suites[0].cases.at(0).properties, (Properties{{"tflops", "612.5"}}));
}

TEST(Reader, AStatusMayHaveSeveralWords) {
  EXPECT_EQ(OutcomesIn("<testsuite><testcase status='Timed out'/><testcase status='NOT_RUN'/>"
                       "<testcase status='broken'/><testcase status='cancelled'/></testsuite>"),
            "error skipped error skipped");
}

TEST(Reader, ACaseInsideAnotherCanFailIt) {
  EXPECT_EQ(OutcomesIn("<testsuite><testcase><testcase><failure/></testcase></testcase>"
                       "<testcase><testcase><skipped/></testcase></testcase></testsuite>"),
            "failed passed");
}

TEST(Reader, RerunsAreAttemptsAndNotFailures) {
  const std::vector<Case> cases = CasesIn(
      "<testsuite><testcase><flakyError type='t'> <stackTrace>s</stackTrace> </flakyError>"
      "</testcase><testcase><failure/><rerunFailure>r</rerunFailure></testcase></testsuite>");
  ASSERT_EQ(cases.size(), 2U);
  EXPECT_TRUE(cases[0].flaky());
  EXPECT_EQ(cases[0].earlier_attempts[0].detail.text, "s");
  EXPECT_EQ(cases[1].earlier_attempts.at(0).detail.text, "r");
}

TEST(Reader, ARerunElementAloneMeansThatNoTryPassed) {
  const std::vector<Case> cases = CasesIn(
      "<testsuite><testcase><rerunFailure message='1'/><rerunFailure message='2'/></testcase>"
      "<testcase><rerunError/></testcase></testsuite>");
  EXPECT_EQ(cases.at(0).outcome, Outcome::kFailed);
  EXPECT_EQ(cases[0].detail.message, "2");
  EXPECT_EQ(cases[0].earlier_attempts.size(), 1U);
  EXPECT_EQ(cases.at(1).outcome, Outcome::kError);
}

TEST(Reader, NamesMayBeInAnyLetterCase) {
  const std::string xml =
      "<testsuites><testsuite name='s' time='9'><properties><property name='p' value='v'/>"
      "</properties><testcase classname='c' name='a' time='1'><failure message='m' type='t'/>"
      "<system-out>o</system-out></testcase><testcase><error/></testcase><testcase><skipped/>"
      "</testcase><testcase status='fail'/><testcase><flakyError><system-err>e</system-err>"
      "</flakyError></testcase><error/></testsuite></testsuites>";
  std::string upper = xml;
  bool in_tag = false, in_value = false;
  for (char& letter : upper) {
    in_tag ^= letter == '<' || letter == '>';
    in_value ^= letter == '\'';
    if (in_tag && !in_value) letter = static_cast<char>(std::toupper(letter));
  }
  EXPECT_EQ(OutcomesIn(upper), "failed error skipped failed passed error");
  EXPECT_TRUE(ParseJunit(upper, "r.xml") == ParseJunit(xml, "r.xml"));
}

TEST(Reader, AResultCountsWithAPrefixOrInAWrapper) {
  EXPECT_EQ(OutcomesIn("<testsuite><testcase><j:failure/></testcase>"
                       "<testcase><errors><error/></errors></testcase>"
                       "<testcase><errors/></testcase></testsuite>"),
            "failed error passed");
}

TEST(Reader, TakesAnIdOnlyFromOurOwnSuites) {
  EXPECT_EQ(CasesIn("<testsuite><testcase group='fast'/></testsuite>")[0].id, "");
}

TEST(Reader, FollowsTheEncoding) {
  const std::string latin = "<testsuite><testcase name='caf\xE9'/></testsuite>";
  std::string little = "\xFF\xFE";
  std::string big;
  for (const char c : latin) {
    little += {c, '\0'};
    big += {'\0', c};
  }
  const std::string utf8 = "<testsuite><testcase name='café'/></testsuite>";
  for (const std::string& xml : {"<?xml version='1.0' encoding='ISO-8859-1'?>" + latin, little, big,
                                 "\xEF\xBB\xBF" + utf8, "<?xml encoding='utf-16'?>" + utf8}) {
    EXPECT_EQ(OutcomesIn(xml), "passed");
    EXPECT_EQ(CasesIn(xml)[0].name, "café");
  }
}

TEST(Reader, ReadsOnPastBytesThatTheEncodingLacks) {
  std::string xml = "<?xml version='1.0' encoding='windows-1252'?><testsuite>";
  for (int i = 0; i < 3000; ++i) xml += "<testcase name='\x80\x81'/>";
  const std::vector<Case> cases = CasesIn(xml + "<testcase><failure/></testcase></testsuite>");
  ASSERT_EQ(cases.size(), 3001U);
  EXPECT_EQ(cases[2999].name, "€");
  EXPECT_EQ(cases.back().outcome, Outcome::kFailed);
}

TEST(Reader, ForeignFilesAreErrors) {
  for (const char* xml : {"<project/>", "{}", "<testsuites><suite><test/></suite></testsuites>"}) {
    EXPECT_EQ(OutcomesIn(xml), "error");
    EXPECT_TRUE(Contains(ComplaintAbout(xml), "not a JUnit report")) << xml;
  }
  EXPECT_EQ(ReadJunitFile("absent.xml")[0].cases[0].outcome, Outcome::kError);
}

TEST(Reader, ExpandsNoEntity) {
  const std::vector<Case> cases = CasesIn(
      "<!DOCTYPE t [<!ENTITY a 'x>'><!ENTITY b '&a;&a;'><!ENTITY c SYSTEM 'other.txt'>]>"
      "<testsuite><testcase name='&b;&c;'/></testsuite>");
  ASSERT_EQ(cases.size(), 2U);
  EXPECT_EQ(cases[0].name, "&b;&c;");
  EXPECT_TRUE(Contains(cases[1].detail.message, "declares entities"));
}

TEST(Reader, RefusesNestingPastTheLimit) {
  for (const char* element : {"<testsuite>", "<testcase>", "<x>"}) {
    std::string xml = "<testsuites>";
    for (int i = 0; i < 100'000; ++i) xml += element;
    EXPECT_TRUE(Contains(ComplaintAbout(xml), "deeper than the limit of 200"));
  }
}

TEST(Times, ReadsEverySpelling) {
  const std::pair<const char*, double> kSpellings[] = {{"1.5", 1.5},
                                                       {"0.129", 0.129},
                                                       {"1.5e2", 150},
                                                       {"14,029.255", 14029.255},
                                                       {"0,160", 0.16},
                                                       {"1.234,5", 1234.5},
                                                       {"1,234,567", 1234567},
                                                       {"1.7e-05", 1.7e-05},
                                                       {"1e+2", 100},
                                                       {" 2 ", 2},
                                                       {"250ms", 0.25},
                                                       {"1.5s", 1.5},
                                                       {"00:01:02.5", 62.5},
                                                       {"NaN", 0},
                                                       {"inf", 0},
                                                       {"-3", 0},
                                                       {"", 0}};
  for (const auto& [text, seconds] : kSpellings) EXPECT_EQ(ParseSeconds(text), seconds) << text;
  EXPECT_EQ(FormatSeconds(2), "2.000");
  EXPECT_EQ(FormatSeconds(0.9996), "1.000");
}

TEST(Writer, MakesNamesDistinct) {
  Suite suite{.name = "//a:b", .cases = {{.name = "t"}, {.name = "t"}, {.name = "t #2"}, {}}};
  std::vector<Suite> suites(4, suite);
  suites[3].step.platform = "metax";
  const std::string xml = WriteJunit(suites);
  std::set<std::string_view> tags;
  for (const std::string_view line : Split(xml, '\n')) {
    if (line.starts_with("<testcase")) tags.insert(line);
  }
  EXPECT_EQ(tags.size(), 16U);
  EXPECT_TRUE(Contains(xml, "classname=\"//a:b\" name=\"t\""));
  EXPECT_TRUE(Contains(xml, "classname=\"//a:b [metax]\" name=\"t\""));
}

TEST(Writer, CutsOutputBeforeFailuresToFitADashboard) {
  std::string output;
  while (output.size() < 400'000) output += "é&<plain text";
  const Case loud{.name = "t",
                  .outcome = Outcome::kFailed,
                  .detail = {.text = std::string(100'000, 'f')},
                  .output = "first" + output + "last",
                  .properties = {{"tflops", "612.5"}}};
  const Suite suite{.name = "s", .cases = std::vector(60, loud)};
  const std::string xml = WriteJunit({&suite, 1});
  EXPECT_LE(xml.size(), kDashboardFileLimit);
  EXPECT_GT(xml.size(), kDashboardFileLimit * 0.99);
  const std::vector<Case> cases = CasesIn(xml);
  ASSERT_EQ(cases.size(), 60U);
  EXPECT_TRUE(cases[59].detail.text == loud.detail.text);
  EXPECT_EQ(cases[59].properties, loud.properties);
  EXPECT_TRUE(cases[59].output.starts_with("first") && cases[59].output.ends_with("last"));
}

TEST(Characters, NothingCanSteerATerminal) {
  EXPECT_EQ(Printable("\x1B[31mred\x1B[0m \x1B]0;x\a \xC2\x9B\x80\r\né"),
            "red #x1B]0;x#x07 #x9B#x80\né");
  EXPECT_EQ(FirstLine("\n ééé\nmore", 3), "é...");
}

}  // namespace
}  // namespace proctor
