#include <gtest/gtest.h>

#include <random>

#include "runner/base/bounded_text.h"
#include "runner/base/file.h"
#include "runner/base/shell_words.h"
#include "runner/base/status.h"

namespace proctor {
namespace {

using Words = std::vector<std::string>;

TEST(ShellWordsTest, KeepsQuotedTextAndReferencesWhole) {
  EXPECT_EQ(*SplitWords(R"( a 'b c' "d \"e\"" f\ g '' ${X:-h i}/$(rootpath j) )"),
            (Words{"a", "b c", "d \"e\"", "f g", "", "${X:-h i}/$(rootpath j)"}));
  EXPECT_FALSE(SplitWords("a 'b").ok());
}

TEST(ShellWordsTest, SplitsWhatItQuoted) {
  std::mt19937 random(1);
  for (int round = 0; round < 500; ++round) {
    Words words(1 + random() % 3);
    for (std::string& word : words) {
      while (random() % 5 != 0) word += "a '\"\\\n;*\xC3"[random() % 9];
    }
    EXPECT_EQ(*SplitWords(QuoteWords(words)), words);
  }
}

TEST(BoundedTextTest, KeepsHeadAndTailHoweverTheTextArrives) {
  BoundedText text(8);
  for (const char letter : std::string("abcdefghijklmnopqrstuvwxyz")) text.Append({&letter, 1});
  EXPECT_EQ(text.str(), "abcd\n[... 18 bytes cut ...]\nwxyz");
  EXPECT_EQ(KeepHeadAndTail("abcdefghijklmnopqrstuvwxyz", 8), text.str());
  EXPECT_EQ(KeepHeadAndTail("abcdefgh", 8), "abcdefgh");
}

TEST(FileTest, RefusesWhatIsTooLargeOrNotUtf8) {
  const TempFolder folder = *TempFolder::Create(testing::TempDir());
  const fs::path path = folder.path() / "new/file";
  ASSERT_TRUE(WriteFile(path, std::string("\xFF\xFEx\0", 4)).ok());
  EXPECT_EQ(ReadFile(path, 4)->size(), 4);
  EXPECT_FALSE(ReadFile(path, 3).ok());
  EXPECT_FALSE(ReadFile("/dev/zero", 1 << 20).ok());
  EXPECT_TRUE(Contains(MessageOf(ReadTextFile(path).status()), "save it as UTF-8"));
}

}  // namespace
}  // namespace proctor
