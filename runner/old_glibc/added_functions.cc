// What glibc added after 2.28, and we or our static libraries use.

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>
#include <iterator>

// Each definition has a name of its own, so that it need not repeat glibc's declaration.
#define DEFINES(name) asm(#name) __attribute__((visibility("hidden")))

// Zero is always safe: libstdc++ then counts references atomically.
char single_threaded DEFINES(__libc_single_threaded) = 0;

int StatAt(int folder, const char* path, struct stat* out, int flags) DEFINES(fstatat);
int StatAt(int folder, const char* path, struct stat* out, int flags) {
  return static_cast<int>(syscall(SYS_newfstatat, folder, path, out, flags));
}

int Stat(const char* path, struct stat* out) DEFINES(stat);
int Stat(const char* path, struct stat* out) { return StatAt(AT_FDCWD, path, out, 0); }

int StatLink(const char* path, struct stat* out) DEFINES(lstat);
int StatLink(const char* path, struct stat* out) {
  return StatAt(AT_FDCWD, path, out, AT_SYMLINK_NOFOLLOW);
}

int StatOpen(int file, struct stat* out) DEFINES(fstat);
int StatOpen(int file, struct stat* out) { return static_cast<int>(syscall(SYS_fstat, file, out)); }

int Stat64(const char* path, struct stat* out) DEFINES(stat64);
int Stat64(const char* path, struct stat* out) { return Stat(path, out); }

int StatLink64(const char* path, struct stat* out) DEFINES(lstat64);
int StatLink64(const char* path, struct stat* out) { return StatLink(path, out); }

int StatOpen64(int file, struct stat* out) DEFINES(fstat64);
int StatOpen64(int file, struct stat* out) { return StatOpen(file, out); }

uint32_t RandomWord() DEFINES(arc4random);
uint32_t RandomWord() {
  uint32_t word = 0;
  if (getrandom(&word, sizeof(word), 0) != sizeof(word)) abort();
  return word;
}

const char* SignalName(int signal) DEFINES(sigabbrev_np);
const char* SignalName(int signal) {
  static constexpr const char* kNames[] = {
      nullptr, "HUP",  "INT",  "QUIT", "ILL",    "TRAP",   "ABRT",  "BUS",  "FPE",  "KILL", "USR1",
      "SEGV",  "USR2", "PIPE", "ALRM", "TERM",   "STKFLT", "CHLD",  "CONT", "STOP", "TSTP", "TTIN",
      "TTOU",  "URG",  "XCPU", "XFSZ", "VTALRM", "PROF",   "WINCH", "POLL", "PWR",  "SYS"};
  return signal >= 0 && signal < std::ssize(kNames) ? kNames[signal] : nullptr;
}

#if __GLIBC_PREREQ(2, 35)
// The unwinder asks this for the exception tables of the object that holds an address.
int FindObject(void* address, struct dl_find_object* result) DEFINES(_dl_find_object);
int FindObject(void* address, struct dl_find_object* result) {
  struct Search {
    uintptr_t address;
    uintptr_t tables;
  } search{reinterpret_cast<uintptr_t>(address), 0};
  const auto holds_address = [](dl_phdr_info* object, size_t, void* data) -> int {
    auto& search = *static_cast<Search*>(data);
    bool holds = false;
    search.tables = 0;
    for (int index = 0; index < object->dlpi_phnum; ++index) {
      const auto& segment = object->dlpi_phdr[index];
      const uintptr_t start = object->dlpi_addr + segment.p_vaddr;
      if (segment.p_type == PT_GNU_EH_FRAME) search.tables = start;
      holds |= segment.p_type == PT_LOAD && search.address - start < segment.p_memsz;
    }
    return holds ? 1 : 0;
  };
  if (dl_iterate_phdr(holds_address, &search) == 0) return -1;
  *result = {};
  result->dlfo_eh_frame = reinterpret_cast<void*>(search.tables);  // NOLINT(*-int-to-ptr)
  return 0;
}
#endif
