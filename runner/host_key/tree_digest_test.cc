#include "runner/host_key/tree_digest.h"

#include <gtest/gtest.h>

#include <chrono>
#include <fstream>

namespace proctor {
namespace {

class Tree : public testing::Test {
 protected:
  void Put(const std::string& name, const std::string& contents) {
    ASSERT_TRUE(WriteFile(top_ / name, contents).ok());
  }

  std::string Digest(Scope scope) {
    return *TreeDigester(folder_.path() / "memo", {top_ / "pkg/metax.yaml"}).Digest(top_, scope);
  }

  bool Counts(const std::string& name, Scope scope) {
    const std::string before = Digest(scope);
    Put(name, "new");
    const bool differs = Digest(scope) != before;
    fs::remove(top_ / name);
    return differs;
  }

  TempFolder folder_ = *TempFolder::Create();
  fs::path top_ = fs::canonical(folder_.path()) / "top";
};

TEST_F(Tree, FollowsContentsAndNamesButNotTimes) {
  EXPECT_EQ(Digest(Scope::kEverything), "absent");
  Put("a/b", "one");
  const std::string first = Digest(Scope::kEverything);
  const fs::file_time_type written = fs::last_write_time(top_ / "a/b");
  std::ofstream(top_ / "a/b") << "two";
  fs::last_write_time(top_ / "a/b", written);
  EXPECT_NE(Digest(Scope::kEverything), first);
  Put("a/b", "one");
  EXPECT_EQ(Digest(Scope::kEverything), first);
  fs::rename(top_ / "a/b", top_ / "a/c");
  EXPECT_NE(Digest(Scope::kEverything), first);
}

TEST_F(Tree, FollowsLinksAndSurvivesACircle) {
  Put("../elsewhere/file", "one");
  Put("a/file", "");
  fs::create_directory_symlink("../elsewhere", top_ / "link");
  fs::create_directory_symlink("..", top_ / "a/circle");
  EXPECT_TRUE(Counts("../elsewhere/other", Scope::kEverything));
}

TEST_F(Tree, AnImportRootCountsWhatCanBeImported) {
  Put("pkg/__init__.py", "");
  Put("venv/pyvenv.cfg", "");
  for (const char* name : {"module.py", "pkg/kernel.cu", "pkg/lib/_c.so", "namespace/a/b.py"}) {
    EXPECT_TRUE(Counts(name, Scope::kImportable)) << name;
  }
  for (const char* name : {"run.log", "out/junit.xml", "pkg/BUILD.bazel", "pkg/metax.yaml",
                           "venv/a.py", "pkg/__pycache__/a.pyc", ".git/index", "bazel-bin/a.py"}) {
    EXPECT_FALSE(Counts(name, Scope::kImportable)) << name;
  }
}

TEST_F(Tree, ALibraryFolderCountsItsSharedLibraries) {
  Put("README", "");
  EXPECT_TRUE(Counts("libops.so.1", Scope::kLibraries));
  EXPECT_FALSE(Counts("libops.a", Scope::kLibraries));
}

TEST_F(Tree, ARecordVouchesOnlyForFilesThatAreNoNewer) {
  Put("ops/_c.so", "one");
  Put("ops-1.dist-info/RECORD", "ops/_c.so,sha256=A,3\r\n");
  const std::string first = Digest(Scope::kInstalled);
  Put("ops-1.dist-info/RECORD", "ops/_c.so,sha256=B,3\r\n");
  const std::string second = Digest(Scope::kInstalled);
  EXPECT_NE(second, first);
  Put("ops/_c.so", "two");
  fs::last_write_time(top_ / "ops/_c.so",
                      fs::file_time_type::clock::now() + std::chrono::seconds(1));
  EXPECT_NE(Digest(Scope::kInstalled), second);
}

}  // namespace
}  // namespace proctor
