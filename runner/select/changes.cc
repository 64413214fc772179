#include "runner/select/changes.h"

#include "absl/strings/escaping.h"
#include "absl/strings/str_split.h"
#include "re2/re2.h"
#include "runner/base/status.h"
#include "runner/process/capture.h"

namespace proctor {
namespace {

absl::StatusOr<std::string> Git(const fs::path& folder, std::vector<std::string> words) {
  words.insert(words.begin(), "git");
  ASSIGN_OR_RETURN(Captured git, RunAndCapture({.words = std::move(words), .cwd = folder}));
  if (!git.status.ok()) return Error(Trim(git.err));
  return std::move(git.out);
}

std::vector<std::string> SplitAtNul(const std::string& listing) {
  return absl::StrSplit(listing, '\0', absl::SkipEmpty());
}

// `root` itself if it is in no repository.
fs::path RepositoryAround(const fs::path& root) {
  std::error_code ignored;
  for (fs::path folder = root; folder != folder.root_path(); folder = folder.parent_path()) {
    if (fs::exists(folder / ".git", ignored)) return folder;
  }
  return root;
}

std::string FromRoot(const fs::path& path, const fs::path& root) {
  std::string relative = path.lexically_normal().lexically_relative(root);
  if (relative.ends_with('/')) relative.pop_back();
  return relative;
}

// Resolves the links in an absolute path's folders, as they are resolved in the root's.
fs::path WithRealFolder(const fs::path& path) {
  std::error_code error;
  const fs::path folder = fs::weakly_canonical(path.parent_path(), error);
  return error ? path : folder / path.filename();
}

}  // namespace

absl::StatusOr<std::vector<std::string>> ParseFileList(std::string_view text,
                                                       std::string_view file) {
  static const LazyRE2 kStatus = {R"([ACDMRTU]\d*)"};
  std::vector<std::string> paths;
  for (const absl::string_view line : absl::StrSplit(AbslView(text), absl::ByAnyChar("\r\n"))) {
    // Git quotes a name that has a tab, so a bare one parts two columns.
    std::vector<std::string_view> columns = Split(Trim({line.data(), line.size()}), '\t');
    if (columns.size() > 1 && RE2::FullMatch(std::string(columns[0]), *kStatus)) columns[0] = {};
    for (const std::string_view column : columns) {
      std::string path(Trim(column));
      if (path.starts_with('"') && (path.size() < 2 || !path.ends_with('"') ||
                                    !absl::CUnescape(path.substr(1, path.size() - 2), &path))) {
        return Error(file, ":", std::count(text.data(), line.data(), '\n') + 1, ": ", column,
                     " is not quoted as git would; write one path a line");
      }
      if (!path.empty()) paths.push_back(std::move(path));
    }
  }
  return paths;
}

absl::StatusOr<std::vector<std::string>> ReadFileList(const fs::path& list, const fs::path& root) {
  ASSIGN_OR_RETURN(const std::string text, ReadTextFile(list));
  ASSIGN_OR_RETURN(std::vector<std::string> paths, ParseFileList(text, list.string()));
  const fs::path repository = RepositoryAround(root);
  const std::string workspace_prefix = FromRoot(root, repository) + "/";
  for (std::string& path : paths) {
    path = FromRoot(path.starts_with('/') ? WithRealFolder(path) : root / path, root);
    std::error_code ignored;
    if (repository != root && !fs::exists(root / path, ignored) &&
        (path.starts_with(workspace_prefix) || fs::exists(repository / path, ignored))) {
      path = FromRoot(repository / path, root);
    }
  }
  return paths;
}

absl::StatusOr<Changes> ChangesSince(const std::string& revision, const fs::path& root) {
  const auto base = Git(root, {"merge-base", "--end-of-options", revision, "HEAD"});
  if (!base.ok()) {
    const std::string cause = MessageOf(base.status());
    return Error("cannot find where HEAD left ", revision, ": ",
                 cause.empty() ? "they share no commit" : cause,
                 "\nFetch that revision; a shallow clone needs `git fetch --unshallow`.");
  }
  Changes changes{.base = std::string(Trim(*base))};
  ASSIGN_OR_RETURN(const std::string changed,
                   Git(root, {"diff", "--name-only", "-z", "--no-renames", "--no-relative",
                              "--ignore-submodules=untracked", changes.base, "--"}));
  const fs::path repository = RepositoryAround(root);
  for (const std::string& path : SplitAtNul(changed)) {
    changes.files.push_back(FromRoot(repository / path, root));
  }
  ASSIGN_OR_RETURN(const std::string untracked,
                   Git(root, {"ls-files", "-z", "--others", "--exclude-standard"}));
  changes.untracked_files = SplitAtNul(untracked);
  return changes;
}

absl::StatusOr<std::string> FileAtCommit(const std::string& commit, const std::string& path,
                                         const fs::path& root) {
  return Git(root, {"cat-file", "blob", Cat(commit, ":./", path)});
}

std::vector<std::string> ListWorkspaceFiles(const fs::path& root) {
  std::error_code error;
  std::vector<std::string> paths;
  const auto listing = Git(root, {"ls-files", "-z", "--cached", "--others", "--exclude-standard"});
  if (listing.ok()) paths = SplitAtNul(*listing);
  std::erase_if(paths, [&](const std::string& path) { return !fs::exists(root / path, error); });
  if (!paths.empty()) return paths;
  fs::recursive_directory_iterator entry(root, fs::directory_options::skip_permission_denied,
                                         error);
  for (; entry != fs::end(entry); entry.increment(error)) {
    if (entry->path().filename().string().starts_with('.')) {
      entry.disable_recursion_pending();
    } else if (entry->is_regular_file(error)) {
      paths.push_back(FromRoot(entry->path(), root));
    }
  }
  return paths;
}

}  // namespace proctor
