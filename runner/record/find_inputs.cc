#include "runner/record/find_inputs.h"

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "runner/base/cores.h"
#include "runner/base/parallel.h"
#include "runner/base/path.h"
#include "runner/base/sort_distinct.h"
#include "runner/base/status.h"
#include "runner/record/real_paths.h"

namespace proctor {
namespace {

// Python and `make` only look at a source, and then trust what was made from it, so a look counts
// as a read. Past this size it counts as what it is, since a listing may look at a whole data set.
constexpr int64_t kLargestFileLookedInto = 16 << 20;

struct Access {
  std::string_view path;
  uint32_t uses;
  FileStamp before;
  const RealPaths::Resolved* now;
};

// What all accesses did to one file.
struct FileHistory {
  bool is_written = false;  // With effect: a sandbox refuses many a write.
  bool is_touched = false;
  bool is_emptied = false;
  bool is_read = false;
  bool is_read_as_found = false;
};

bool IsWithinAny(std::string_view path, const std::vector<std::string>& folders) {
  return std::ranges::any_of(folders, [&](auto& folder) { return IsWithinKnown(path, folder); });
}

class InputFinder {
 public:
  InputFinder(const PathLog& log, StepFolders folders, int64_t started_ns)
      : folders_(std::move(folders)), started_ns_(started_ns) {
    for (auto* list : {&folders_.runfiles, &folders_.own, &folders_.temporary}) {
      for (std::string& folder : *list) folder = paths_.Resolve(folder).target;
    }
    for (std::string* folder : {&folders_.workspace, &folders_.output_base}) {
      *folder = paths_.Resolve(*folder).target;
      MarkAsProvided(*folder);
    }
    folders_.own.insert(folders_.own.end(), {"/proc", "/sys", "/dev"});
    // A folder that is named as a cache may not hide the project.
    std::erase_if(folders_.own, [&](auto& own) { return IsWithinKnown(folders_.workspace, own); });
    log.ForEach([&](const PathLog::Entry& entry) {
      Learn(accesses_.emplace_back(
          Access{entry.path(), entry.uses, entry.before, &paths_.Resolve(entry.path())}));
    });
  }

  absl::StatusOr<std::vector<Input>> Find(FileDigests& digests) {
    for (const Access& access : accesses_) RETURN_IF_ERROR(Consider(access));
    std::vector<Input> inputs(found_.size());
    constexpr size_t kMostThreads = 8, kInputsWorthAThread = 64;
    const size_t threads =
        std::min({UsableCores(), kMostThreads, found_.size() / kInputsWorthAThread});
    ForEachInParallel(found_.size(), threads, [&](size_t i) {
      inputs[i] = std::move(found_[i].input);
      inputs[i].fact = FactOf(inputs[i], found_[i].path, found_[i].stamp, digests);
    });
    SortDistinct(inputs);
    return inputs;
  }

 private:
  struct Found {
    Input input;
    std::string path;
    FileStamp stamp;
  };

  void Learn(const Access& access) {
    const RealPaths::Resolved& now = *access.now;
    if (now.stamp.is_file() && IsWithinAny(now.place, folders_.runfiles) &&
        (access.uses & kWrites) == 0 && access.before.exists() && !IsNew(now.place) &&
        !IsMade(now.place)) {
      MarkAsProvided(now.target);
    }
    if ((access.uses & (kReads | kWrites | kTouches)) == 0) return;
    FileHistory& history = histories_[now.target];
    history.is_touched |= (access.uses & kTouches) != 0;
    history.is_read |= (access.uses & kReads) != 0;
    history.is_read_as_found |=
        (access.uses & kReads) != 0 && access.before.is_file() && !history.is_emptied;
    if ((access.uses & kWrites) == 0) return;
    // Making a link does nothing to what it leads to.
    if (now.place == now.target || !IsNew(now.place)) {
      history.is_written |= HasChanged(access, history);
      history.is_emptied |= (access.uses & kReplaces) != 0 || !access.before.exists();
    }
    if (!access.before.exists()) made_.insert(now.place);
    if (IsStepsOwn(now.place)) return;
    written_in_.insert(FolderOf(now.place));
    for (std::string_view path = now.place; !TemporaryTop(path).empty(); path = FolderOf(path))
      scribbled_in_.insert(path);
  }

  // With the folders above it, of which a step learns nothing new by resolving its path.
  void MarkAsProvided(std::string_view path) {
    while (provided_.insert(path).second) path = FolderOf(path);
  }

  bool IsStepsOwn(std::string_view path) const {
    // CTest reads and rewrites its logs and timings there.
    return IsWithinAny(path, folders_.own) || IsWithinAny(path, folders_.runfiles) ||
           Contains(path, "/Testing/Temporary");
  }

  // The links on such a path differ from one sandbox and host to the next. On any other they count,
  // since they may be redirected.
  bool IsBazels(std::string_view path) const {
    return IsWithinKnown(path, folders_.output_base) || IsStepsOwn(path);
  }

  // The nearest of the path and its folders that the step tried to create; else empty.
  std::string_view MadePart(std::string_view path) const {
    while (!made_.empty() && !path.empty() && !made_.contains(path)) path = FolderOf(path);
    return made_.empty() ? "" : path;
  }
  bool IsMade(std::string_view path) const { return !MadePart(path).empty(); }

  // "/tmp/a" for "/tmp/a/b", and "/tmp" for itself. Empty for a path that is not temporary.
  std::string_view TemporaryTop(std::string_view path) const {
    if (IsWithinKnown(path, folders_.workspace) || IsWithinKnown(path, folders_.output_base))
      return "";
    for (const std::string& folder : folders_.temporary) {
      if (IsWithinKnown(path, folder)) return path.substr(0, path.find('/', folder.size() + 1));
    }
    return "";
  }

  // Whether its inode has changed since the step started.
  bool IsNew(const std::string& path) const {
    const FileStamp stamp = FileStamp::Of(path.c_str(), AT_SYMLINK_NOFOLLOW);
    return stamp.exists() && stamp.changed_ns >= started_ns_;
  }

  bool HasChanged(const Access& access, const FileHistory& history) const {
    FileStamp before = access.before;
    const FileStamp& now = access.now->stamp;
    if (before.is_folder() && now.is_folder()) return before.inode != now.inode;
    if (history.is_touched && now.exists() && before.exists()) {
      before.changed_ns = now.changed_ns;
      before.mode = now.mode;
    }
    return before != now;
  }

  // A folder in /tmp may be a build that the step tests, or one that many programs scribble in.
  // In a folder below which the step writes too, only the files that stay as they are count.
  bool IsTemporary(const Access& access, bool has_changed) {
    const std::string_view path = access.now->target;
    const std::string_view top = TemporaryTop(path);
    if (top.empty()) return false;
    // pytest looks at those of its other sessions.
    if (path.ends_with("/.lock")) return true;
    if (access.now->stamp.is_file() && !has_changed) return false;
    return scribbled_in_.contains(path) ||
           (path != top && scribbled_in_.contains(FolderOf(path))) ||
           !paths_.Resolve(top).stamp.exists() || std::ranges::count(folders_.temporary, top) > 0;
  }

  // A link that the step made is one, and the log has a second entry for where it led.
  bool IsOutput(const Access& access, const FileHistory& history) {
    if (const std::string_view made = MadePart(access.now->place); !made.empty()) {
      // Someone else may put it into the folder that the step made.
      if (made != access.now->place && !access.before.exists() && !access.now->stamp.exists() &&
          (access.uses & kWrites) == 0) {
        return false;
      }
      // Where creating it failed, its absence is what the step found.
      return access.before.exists() || paths_.Resolve(made).stamp.exists() ||
             (access.uses & kWrites) != 0;
    }
    if (access.now->stamp.exists() && IsMade(access.now->target)) return true;
    return history.is_written && !history.is_read_as_found;
  }

  absl::Status Consider(const Access& access) {
    const RealPaths::Resolved& now = *access.now;
    const bool is_provided = now.stamp.is_file() && provided_.contains(now.target) &&
                             (IsBazels(access.path) || access.path == now.target);
    const bool is_a_program = now.stamp.is_file() && (now.stamp.mode & S_IXUSR) != 0;
    if (is_provided && is_a_program && IsWithinKnown(now.target, folders_.workspace))
      Add(Input::Kind::kPermissions, now.target, now.stamp);
    if (is_provided ? is_a_program : IsWithinKnown(now.target, "/dev")) AddLinks(now);
    if (is_provided || IsStepsOwn(now.target)) return absl::OkStatus();
    const auto known = histories_.find(now.target);
    const FileHistory history = known == histories_.end() ? FileHistory() : known->second;
    const bool has_changed = HasChanged(access, history);
    if (IsOutput(access, history)) {
      if (IsMadeIfMissing(access, history)) Add(Input::Kind::kMade, now.target, now.stamp);
      return absl::OkStatus();
    }
    if (IsTemporary(access, has_changed)) return absl::OkStatus();
    if (has_changed) {
      return history.is_written ? Error("it reads ", now.target, " and then changes it")
                                : Error(now.target, " changed while it ran");
    }
    if ((access.uses & kReads) != 0 && S_ISFIFO(now.stamp.mode))
      return Error("it reads the pipe ", now.target);
    if (is_a_program || now.stamp.is_folder()) AddLinks(now);
    return AddInputs(access);
  }

  // The step looked for it, made it, read it and left it. Next time it will use what it finds.
  bool IsMadeIfMissing(const Access& access, const FileHistory& history) const {
    const RealPaths::Resolved& now = *access.now;
    return !access.before.exists() && (access.uses & (kLooksAt | kLooksAtLink | kReads)) != 0 &&
           now.place == now.target && now.stamp.is_file() && history.is_read &&
           TemporaryTop(now.target).empty() && !IsWithinKnown(now.target, folders_.output_base) &&
           !Contains(now.target, "/__pycache__/");
  }

  // From a working directory, a folder's descriptor or a program's own place, the kernel gives
  // paths that no longer pass through the links that led there.
  void AddLinks(const RealPaths::Resolved& now) {
    for (const std::string& link : now.links) {
      const RealPaths::Resolved& end = paths_.Resolve(link);
      if (links_.insert(link).second && !IsBazels(link) && !IsNew(link) &&
          !IsWithinKnown(end.target, folders_.output_base)) {
        Add(Input::Kind::kLink, link, end.stamp);
      }
    }
  }

  absl::Status AddInputs(const Access& access) {
    const RealPaths::Resolved& now = *access.now;
    const bool is_bazels = IsBazels(access.path);
    const std::string path(!is_bazels              ? access.path
                           : IsStepsOwn(now.place) ? now.target
                                                   : now.place);
    const bool tells_nothing = now.stamp.is_folder() && (provided_.contains(path) ||
                                                         IsWithinKnown(path, folders_.output_base));
    if ((access.uses & kLooksAtLink) != 0 && !is_bazels && !tells_nothing) {
      if (now.place != now.target && IsNew(now.place))
        return Error(now.place, " changed while it ran");
      Add(Input::Kind::kLink, path, now.stamp);
    }
    if (access.uses == kLooksAtLink) return absl::OkStatus();
    const bool is_read = (access.uses & kReads) != 0;
    if (is_read && now.stamp.is_folder()) return AddNames(access, path);
    if (tells_nothing) return absl::OkStatus();
    Add(!is_read && now.stamp.size > kLargestFileLookedInto ? Input::Kind::kSize
                                                            : Input::Kind::kContents,
        path, now.stamp);
    return absl::OkStatus();
  }

  absl::Status AddNames(const Access& access, const std::string& path) {
    const RealPaths::Resolved& now = *access.now;
    const bool has_changed = access.before.changed_ns != now.stamp.changed_ns;
    std::string own_names;
    if (bool is_explained = written_in_.contains(now.target); has_changed || is_explained) {
      for (const FolderEntry& entry : ListFolder(path)) {
        const std::string child = Cat(now.target, "/", entry.name);
        if (!IsNew(child)) continue;
        if (entry.is_by_product || IsStepsOwn(child)) {
          is_explained = true;
        } else if (const auto history = histories_.find(child);
                   made_.contains(child) ||
                   (history != histories_.end() && history->second.is_emptied)) {
          Append(own_names, "/", entry.name, "/");
        } else if (has_changed && !written_in_.contains(child) && history == histories_.end() &&
                   !IsNew(child + "/__pycache__")) {
          return Error(child, " appeared or changed while it ran");
        }
      }
      if (!is_explained) return Error("the names in ", now.target, " changed while it ran");
    }
    Add(Input::Kind::kNames, path, now.stamp, std::move(own_names));
    return absl::OkStatus();
  }

  void Add(Input::Kind kind, const std::string& path, const FileStamp& stamp,
           std::string own_names = "") {
    std::string portable = path.empty() ? "/" : path;
    if (IsWithinKnown(path, folders_.output_base)) {
      portable.replace(0, folders_.output_base.size(), kInOutputBase);
    } else if (IsWithinKnown(path, folders_.workspace)) {
      portable.replace(0, folders_.workspace.size(), kInWorkspace);
    }
    found_.push_back({{std::move(portable), kind, std::move(own_names)}, path, stamp});
  }

  StepFolders folders_;
  const int64_t started_ns_;
  RealPaths paths_;  // The views below are of its results.
  std::vector<Access> accesses_;
  absl::flat_hash_map<std::string_view, FileHistory> histories_;  // By target.
  absl::flat_hash_set<std::string_view> made_;
  absl::flat_hash_set<std::string_view> links_;
  absl::flat_hash_set<std::string_view> provided_;
  absl::flat_hash_set<std::string_view> scribbled_in_;
  absl::flat_hash_set<std::string_view> written_in_;  // Folders.
  std::vector<Found> found_;
};

}  // namespace

absl::StatusOr<std::vector<Input>> FindInputs(const PathLog& log, StepFolders folders,
                                              int64_t started_ns, FileDigests& digests) {
  if (log.overflowed()) return Error("it uses more paths than can be logged");
  return InputFinder(log, std::move(folders), started_ns).Find(digests);
}

}  // namespace proctor
