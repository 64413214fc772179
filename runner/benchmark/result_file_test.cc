#include "runner/benchmark/result_file.h"

#include <gtest/gtest.h>

#include "runner/base/status.h"

namespace proctor {
namespace {

// "name=value unit", "name skipped: why" or "name error: why" for each; or the refusal.
std::string Read(std::string_view text) {
  const absl::StatusOr<std::vector<Figure>> figures = ParseResultFile(text);
  if (!figures.ok()) return MessageOf(figures.status());
  std::string words;
  for (const Figure& figure : *figures) {
    Append(words, words.empty() ? "" : "; ", figure.name);
    if (figure.state == Figure::State::kMeasured) {
      Append(words, "=", figure.value, figure.unit, figure.higher_is_better ? " up" : "");
    } else {
      Append(words,
             figure.state == Figure::State::kError ? " error: " : " skipped: ", figure.reason);
    }
  }
  return words;
}

TEST(ResultFile, OfGoogleBenchmarkGivesOneFigureForAllRepetitions) {
  EXPECT_EQ(Read(R"({"context": {}, "benchmarks": [
    {"name": "A", "run_name": "A", "run_type": "iteration", "real_time": 1, "time_unit": "us",
     "states": NaN, "value": -Infinity, "label": "\"NaN["},
    {"name": "A", "run_name": "A", "run_type": "iteration", "real_time": 9, "time_unit": "us"},
    {"name": "A", "run_name": "A", "run_type": "iteration", "real_time": 2, "time_unit": "us"},
    {"name": "A_mean", "run_name": "A", "run_type": "aggregate", "aggregate_name": "mean",
     "real_time": 4, "time_unit": "us"},
    {"name": "A_BigO", "run_name": "A", "run_type": "aggregate", "aggregate_name": "BigO"},
    {"name": "B_median", "run_name": "B", "run_type": "aggregate", "aggregate_name": "median",
     "real_time": 3, "time_unit": "ms"},
    {"name": "A", "family_index": 2, "real_time": 5, "time_unit": "s"},
    {"name": "C", "error_occurred": true, "error_message": "no memory"},
    {"name": "C", "real_time": 5, "time_unit": "ns"},
    {"name": "D", "skipped": true, "skip_message": "no fp8"}]})"),
            "A=2e-06s; B=0.003s; A #2=5s; C error: no memory; D skipped: no fp8");
}

TEST(ResultFile, OfPytestBenchmarkHasAsLittleOfAPathAsItNeeds) {
  EXPECT_EQ(Read(R"({"machine_info": {}, "benchmarks": [
    {"fullname": "old/test_a.py::TestA::test_x[a/b]", "stats": {"median": 1, "mean": 7}},
    {"fullname": "old/test_a.py::test_y", "stats": {"median": 2}},
    {"fullname": "old/test_b.py::test_y", "stats": {"median": 3}},
    {"fullname": "old/more/test_b.py::test_y", "stats": {"median": 4}}]})"),
            "TestA::test_x[a/b]=1s; test_a.py::test_y=2s; old/test_b.py::test_y=3s; "
            "old/more/test_b.py::test_y=4s");
}

TEST(ResultFile, OfNvbenchTellsAnExceptionFromASkip) {
  EXPECT_EQ(Read(R"({"meta": {}, "benchmarks": [{"name": "copy", "states": [
    {"name": "Device=0 N=2^8", "is_skipped": false, "summaries": [
      {"tag": "nv/batch/time/gpu/mean", "data": [{"name": "value", "value": "1e-06"}]},
      {"tag": "nv/cold/time/gpu/mean", "data": [{"name": "value", "value": "3e-06"}]}]},
    {"name": "Device=0", "is_skipped": false, "summaries": [
      {"tag": "nv/batch/time/gpu/mean", "data": [{"name": "value", "value": "1e-06"}]}]},
    {"name": "Device=0 N=1", "is_skipped": true, "skip_reason": "small", "summaries": null},
    {"name": "Device=1 N=2", "is_skipped": true, "skip_reason": "Unexpected error: oom"},
    {"name": "N=3", "is_skipped": false, "summaries": null}]}]})"),
            "copy/N=2^8=3e-06s; copy=1e-06s; copy/N=1 skipped: small; "
            "copy/Device=1 N=2 error: Unexpected error: oom; "
            "copy/N=3 error: it has no time; does it call state.exec?");
}

TEST(ResultFile, InPlainJsonIsAListOrOneEntry) {
  const std::string entry = R"({"name": "a", "value": 2, "higher_is_better": true, "unit": "B/s"})";
  for (const std::string& text :
       {entry, Cat("\r\n[", entry, "]\r\n"), Cat("{\"benchmarks\": [", entry, "]}")}) {
    EXPECT_EQ(Read(text), "a=2B/s up");
  }
  EXPECT_EQ(Read(R"([{"name": "a", "error": "oom"}, {"name": "b", "value": 1, "error": null}])"),
            "a error: oom; b=1");
}

TEST(ResultFile, HasAnErrorForAValueThatGivesNoRatio) {
  for (const char* value : {"0", "-1", "NaN", "Infinity", "null"}) {
    EXPECT_TRUE(
        Read(Cat(R"({"name": "a", "value": )", value, "}")).starts_with("a error: its value"))
        << value;
  }
}

TEST(ResultFile, IsRefusedWithItsCause) {
  const std::pair<std::string, const char*> samples[] = {
      {" \n", "is empty"},
      {"[]", "holds no benchmark"},
      {R"({"context": {}, "benchmarks": []})", "holds no benchmark"},
      {R"({"benchmarks": [{"name": "a")", "is malformed: parse error at line 1"},
      {R"({"benchmarks": 3})", "has no list"},
      {R"({"a": 1})", "is in no known format"},
      {"1.5", "is in no known format"},
      {"[1]", "has an entry with no \"name\""},
      {R"({"name": "", "value": 1})", "has a benchmark with an empty name"},
      {R"({"name": "a", "value": "1,5"})", "has no number"},
      {R"({"name": "a", "value": 1, "higherIsBetter": true})", "has the key \"higherIsBetter\""},
      {R"({"name": "a", "value": 1, "higher_is_better": "no"})", "has neither true nor false"},
      {R"([{"name": "a", "value": 1}, {"name": "a", "value": 2}])", "has a twice"},
      {R"([{"name": "a", "real_time": 1, "time_unit": "h"}])", "has the unknown time_unit"},
      {std::string(100'000, '['), "nests over 100 deep"}};
  for (const auto& [text, cause] : samples)
    EXPECT_TRUE(Read(text).starts_with(cause)) << Read(text);
}

}  // namespace
}  // namespace proctor
