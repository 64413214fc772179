#include "runner/device/jit_cache.h"

#include <pwd.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "runner/base/text.h"

namespace proctor {
namespace {

// A container's /dev/shm is often 64 MiB, which NCCL and data loaders need.
constexpr uint64_t kRoomForJitCaches = uint64_t{1} << 30;

// TORCH_EXTENSIONS_DIR is left out: a killed build leaves a lock file there that hangs the next.
constexpr std::pair<const char*, const char*> kJitCaches[] = {
    {"CUDA_CACHE_PATH", "cuda"},
    {"CUPY_CACHE_DIR", "cupy"},
    {"PYTORCH_KERNEL_CACHE_PATH", "torch-kernels"},
    {"TORCHINDUCTOR_CACHE_DIR", "inductor"},
    {"TRITON_CACHE_DIR", "triton"},
};

// Code is loaded from it, so it must be this user's own.
bool IsOwnFolder(const fs::path& path) {
  mkdir(path.parent_path().c_str(), 0700);
  mkdir(path.c_str(), 0700);
  struct stat facts;
  return lstat(path.c_str(), &facts) == 0 && facts.st_uid == geteuid() &&
         access(path.c_str(), W_OK) == 0;
}

bool CanHoldCode(const fs::path& path) {
  struct statvfs disk;
  return statvfs(path.c_str(), &disk) == 0 && (disk.f_flag & (ST_NOEXEC | ST_RDONLY)) == 0 &&
         uint64_t{disk.f_bavail} * disk.f_frsize >= kRoomForJitCaches;
}

// By the account's home: Bazel gives each step another $HOME.
fs::path HomeCacheFolder() {
  const passwd* account = getpwuid(geteuid());
  return account == nullptr ? fs::path() : fs::path(account->pw_dir) / ".cache/proctor";
}

}  // namespace

fs::path ChooseCacheFolder(const fs::path& scratch) {
  // A sandbox may write to /dev/shm with no flag.
  for (const fs::path& path :
       {HomeCacheFolder(), fs::path(Cat("/dev/shm/proctor-cache-", geteuid()))}) {
    if (!path.empty() && IsOwnFolder(path)) return path;
  }
  return scratch;
}

void AddCacheVariables(const fs::path& scratch, Environment& environment) {
  std::string& folder = environment["PROCTOR_CACHE"];
  if (!CreateFolder(folder).ok() || access(folder.c_str(), W_OK) != 0)
    folder = ChooseCacheFolder(scratch);
  if (!CanHoldCode(folder)) return;
  for (const auto& [name, subfolder] : kJitCaches) {
    environment.emplace(name, Cat(folder, "/", subfolder));
  }
}

}  // namespace proctor
