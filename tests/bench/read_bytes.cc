// The floor for `proctor compare`: maps two files and reads every byte, on all cores.

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cstdint>
#include <cstdio>
#include <thread>
#include <vector>

int main(int /*argc*/, char** argv) {
  const int ref_fd = open(argv[1], O_RDONLY), out_fd = open(argv[2], O_RDONLY);
  const size_t size = lseek(ref_fd, 0, SEEK_END), words = size / 8;
  const auto map = [&](int fd) {
    return static_cast<const uint64_t*>(mmap(nullptr, size, PROT_READ, MAP_SHARED, fd, 0));
  };
  const uint64_t *ref = map(ref_fd), *out = map(out_fd);
  const size_t count = std::thread::hardware_concurrency();
  std::atomic<uint64_t> total = 0;
  std::vector<std::jthread> threads;
  for (size_t part = 0; part < count; ++part) {
    threads.emplace_back([&, begin = words * part / count, end = words * (part + 1) / count] {
      uint64_t sum = 0;
      for (size_t i = begin; i < end; ++i) sum += ref[i] ^ out[i];
      total += sum;
    });
  }
  threads.clear();
  std::printf("%lu\n", total.load());
}
