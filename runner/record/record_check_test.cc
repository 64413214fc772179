#include "runner/record/record_check.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "runner/base/text.h"
#include "runner/record/rows.h"

namespace proctor {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class RecordCheckTest : public testing::Test {
 protected:
  // An input as it is at `place` now.
  Input Now(const std::string& path, const fs::path& place) {
    Input input{path};
    input.fact = FactOf(input, place, FileStamp::Of(place.c_str()), digests_);
    return input;
  }
  void Put(const std::string& name, const std::string& text) {
    ASSERT_TRUE(WriteFile(top_ / name, text).ok());
  }
  void Save(RunRecord run, const std::vector<Input>& inputs = {}) {
    ASSERT_TRUE(CreateFolder(host_.store.records).ok());
    if (run.workspace.empty()) run.workspace = host_.workspace;
    ASSERT_TRUE(RecordStore(host_.store).Save("step", "token", run, inputs).ok());
  }
  std::string WhyNot() { return RecordCheck(host_, digests_).WhyNotReusable("step", "token"); }

  const TempFolder folder_ = *TempFolder::Create();
  const fs::path top_ = folder_.path();
  const HostState host_{.workspace = top_ / "b/ws", .store = {top_ / "records"}, .devices = "H100"};
  FileDigests digests_{{}};
};

TEST_F(RecordCheckTest, NeedsARecordFromEachShard) {
  EXPECT_THAT(WhyNot(), HasSubstr("no record"));
  Save({.shard = 1, .shard_count = 2});
  EXPECT_THAT(WhyNot(), HasSubstr("one of its shards"));
  Save({.shard = 0, .shard_count = 2});
  EXPECT_EQ(WhyNot(), "");
}

TEST_F(RecordCheckTest, HoldsEveryRunUnderAToken) {
  Put("file", "1");
  Save({}, {Now(top_ / "file", top_ / "file")});
  Save({});
  EXPECT_EQ(WhyNot(), "");
  Put("file", "2");
  EXPECT_THAT(WhyNot(), HasSubstr("/file changed"));
}

TEST_F(RecordCheckTest, HoldsAFileThatThereWasNoTimeToReadByItsStamp) {
  const std::string large(1 << 20, 'x');
  Put("file", large);
  FileDigests late({});
  late.set_deadline(absl::InfinitePast());
  Input input{top_ / "file"};
  input.fact = FactOf(input, input.path, FileStamp::Of(input.path.c_str()), late);
  Save({}, {input});
  EXPECT_EQ(WhyNot(), "");
  Put("file", large);
  EXPECT_THAT(WhyNot(), HasSubstr("/file changed"));
}

TEST_F(RecordCheckTest, RefusesADeviceThatTheKeyDoesNotDescribe) {
  Save({.device_model = "H100, A100"});
  EXPECT_THAT(WhyNot(), HasSubstr("A100, was not found"));
}

TEST_F(RecordCheckTest, LooksBesideThisCheckoutForWhatLayBesideAnother) {
  Put("a/data", "1");
  Save({.workspace = top_ / "a/ws"}, {Now(top_ / "a/data", top_ / "a/data")});
  Put("b/data", "1");
  EXPECT_EQ(WhyNot(), "");
  Put("b/data", "2");
  EXPECT_THAT(WhyNot(), HasSubstr("/b/data changed"));
}

TEST_F(RecordCheckTest, RefusesADamagedRecord) {
  Save({}, {Now("/no/such/file", "/no/such/file")});
  for (const char* pattern : {"records/inputs/*", "records/steps/step/*"}) {
    const std::string path = Glob(top_ / pattern).at(0);
    const std::string whole = *ReadFile(path);
    Put(path, whole.substr(0, whole.size() / 2));
    EXPECT_THAT(WhyNot(), HasSubstr("damaged"));
    Put(path, whole);
    EXPECT_EQ(WhyNot(), "");
  }
}

TEST_F(RecordCheckTest, TrimmingKeepsOnlyWhatAStepInUseNeeds) {
  const RecordStore store(host_.store);
  Save({}, {Now("/a", "/a")});
  ASSERT_TRUE(store.Save("unused", "token", {}, {Now("/b", "/b")}).ok());
  const timespec long_ago[] = {{1, 0}, {1, 0}};
  for (const std::string& path : Glob(top_ / "records/*/*"))
    utimensat(AT_FDCWD, path.c_str(), long_ago, 0);
  store.Refresh("step");
  store.Trim();
  EXPECT_EQ(WhyNot(), "");
  EXPECT_EQ(Glob(top_ / "records/*/*").size(), 2);
}

TEST(RowsTest, AFieldMayHoldAnyBytes) {
  std::string text;
  AppendRow(text, {"a\tb\n", "\\n\\", ""});
  EXPECT_THAT(ParseRows(text, 4), ElementsAre(Row{"a\tb\n", "\\n\\", "", ""}));
}

}  // namespace
}  // namespace proctor
