#include "runner/host_key/tree_walk.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <atomic>
#include <memory>
#include <set>
#include <thread>

#include "runner/base/cores.h"
#include "runner/base/status.h"

namespace proctor {
namespace {

constexpr size_t kMostThreads = 16;
constexpr size_t kJobsWorthAThread = 8;

struct TreeFolder {
  std::string prefix;              // "", or its name and a slash.
  std::vector<uint64_t> ancestry;  // Itself too; a link to one of them is a circle.
};

struct FolderListing {
  std::vector<TreeFile> files;
  std::vector<TreeFolder> folders;
};

uint64_t Identity(const struct stat& facts) { return facts.st_ino ^ (facts.st_dev << 40); }

int64_t Nanoseconds(const timespec& time) { return time.tv_sec * 1'000'000'000 + time.tv_nsec; }

TreeFile DescribeFile(std::string name, const struct stat& facts) {
  return {std::move(name),
          Identity(facts),
          facts.st_size,
          Nanoseconds(facts.st_mtim),
          Nanoseconds(facts.st_ctim),
          (facts.st_mode & S_IXUSR) != 0};
}

bool IsModule(std::string_view name) {
  return name.ends_with(".py") || name.ends_with(".so") || name.ends_with(".pyc");
}

bool IsBazels(std::string_view name) {
  return name == "BUILD" || name.starts_with("WORKSPACE") || name.ends_with(".bazel") ||
         name.ends_with(".bzl") || name.ends_with(".bazel.lock") || name.starts_with("bazel-") ||
         name == "proctor-out";
}

bool NameIsInScope(std::string_view name, Scope scope, bool at_top) {
  if (name == "." || name == ".." || name == "__pycache__" || name == ".git") return false;
  switch (scope) {
    case Scope::kLibraries:
      return name.ends_with(".so") || Contains(name, ".so.");
    case Scope::kImportable:
      if (at_top && !IsModule(name) && name.find_first_of(".- ") != name.npos) return false;
      [[fallthrough]];
    case Scope::kSources:
      return !name.starts_with('.') && !IsBazels(name);
    default:
      return true;
  }
}

bool FolderIsInScope(int parent, const char* name, Scope scope) {
  if (scope == Scope::kPrograms || scope == Scope::kLibraries) return false;
  if (scope != Scope::kSources && scope != Scope::kImportable) return true;
  return faccessat(parent, Cat(name, "/pyvenv.cfg").c_str(), F_OK, 0) != 0 &&
         faccessat(parent, Cat(name, "/conda-meta").c_str(), F_OK, 0) != 0;
}

// What cannot be listed here, a step cannot list either.
FolderListing ListFolder(const fs::path& top, const TreeFolder& folder, Scope scope) {
  FolderListing listing;
  const auto close_folder = [](DIR* open) { closedir(open); };
  const std::unique_ptr<DIR, decltype(close_folder)> entries(
      opendir((top / folder.prefix).c_str()));
  if (!entries) return listing;
  const int fd = dirfd(entries.get());
  while (const dirent* entry = readdir(entries.get())) {
    struct stat facts;
    if (!NameIsInScope(entry->d_name, scope, folder.prefix.empty()) ||
        fstatat(fd, entry->d_name, &facts, 0) != 0) {
      continue;
    }
    if (S_ISREG(facts.st_mode) && (scope != Scope::kPrograms || (facts.st_mode & S_IXUSR) != 0)) {
      listing.files.push_back(DescribeFile(folder.prefix + entry->d_name, facts));
    } else if (S_ISDIR(facts.st_mode) && FolderIsInScope(fd, entry->d_name, scope) &&
               std::ranges::count(folder.ancestry, Identity(facts)) == 0) {
      listing.folders.push_back({Cat(folder.prefix, entry->d_name, "/"), folder.ancestry});
      listing.folders.back().ancestry.push_back(Identity(facts));
    }
  }
  return listing;
}

// Logs and reports beside a project's packages would otherwise change its digest on every run.
void KeepImportable(std::vector<TreeFile>& files) {
  const auto first_part = [](const TreeFile& file) {
    return file.name.substr(0, file.name.find('/'));
  };
  std::set<std::string> importable;
  for (const TreeFile& file : files) {
    if (IsModule(file.name)) importable.insert(first_part(file));
  }
  std::erase_if(files,
                [&](const TreeFile& file) { return !importable.contains(first_part(file)); });
}

}  // namespace

absl::StatusOr<std::vector<TreeFile>> WalkTree(const fs::path& top, Scope scope) {
  std::vector<TreeFile> files;
  struct stat facts;
  if (stat(top.c_str(), &facts) != 0) return files;
  if (S_ISREG(facts.st_mode)) files.push_back(DescribeFile("", facts));
  std::vector<TreeFolder> level = {{"", {Identity(facts)}}};
  for (size_t folders = 0; !level.empty(); folders += level.size()) {
    if (files.size() + folders > kMostFilesInDigest) {
      return Error(top.string(), " holds over ", kMostFilesInDigest, " files; name less of it");
    }
    std::vector<FolderListing> listings(level.size());
    ForEachInParallel(level.size(),
                      [&](size_t i) { listings[i] = ListFolder(top, level[i], scope); });
    level.clear();
    for (FolderListing& listing : listings) {
      std::ranges::move(listing.files, std::back_inserter(files));
      std::ranges::move(listing.folders, std::back_inserter(level));
    }
  }
  if (scope == Scope::kImportable && S_ISDIR(facts.st_mode)) KeepImportable(files);
  std::ranges::sort(files, {}, &TreeFile::name);
  return files;
}

void ForEachInParallel(size_t count, const std::function<void(size_t)>& job) {
  std::atomic<size_t> next = 0;
  const auto work = [&] {
    for (size_t i; (i = next++) < count;) job(i);
  };
  const size_t threads = std::min<size_t>({UsableCores(), kMostThreads, count / kJobsWorthAThread});
  std::vector<std::jthread> others;
  for (size_t i = 1; i < threads; ++i) others.emplace_back(work);
  work();
}

}  // namespace proctor
