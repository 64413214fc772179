#include "runner/record/early_digester.h"

#include <gtest/gtest.h>
#include <sys/mman.h>

#include "absl/time/clock.h"

namespace proctor {
namespace {

TEST(EarlyDigesterTest, DigestsALargeLibraryThatWasReadAndNoOtherFile) {
  const TempFolder folder = *TempFolder::Create();
  auto* log = static_cast<PathLog*>(
      mmap(nullptr, sizeof(PathLog), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  for (const auto& [name, uses] :
       {std::pair("data.bin", kReads), {"libseen.so", kLooksAt}, {"libread.so.12", kReads}}) {
    ASSERT_TRUE(WriteFile(folder.path() / name, std::string(5 << 20, 'x')).ok());
    PathBuffer path;
    path.Append((folder.path() / name).c_str());
    log->Add(uses, path);
  }
  // The digest of a file that has only just changed is not kept.
  absl::SleepFor(absl::Seconds(2));
  FileDigests digests({});
  const auto is_known = [&](const char* name) {
    const FileStamp stamp = FileStamp::Of((folder.path() / name).c_str());
    return digests.Of("/no such file", stamp) != DigestOfStamp(stamp);
  };
  {
    const EarlyDigester digester(*log, digests);
    for (int tries = 0; tries < 3000 && !is_known("libread.so.12"); ++tries)
      absl::SleepFor(absl::Milliseconds(10));
  }
  EXPECT_TRUE(is_known("libread.so.12"));
  EXPECT_FALSE(is_known("libseen.so"));
  EXPECT_FALSE(is_known("data.bin"));
  munmap(log, sizeof(PathLog));
}

}  // namespace
}  // namespace proctor
