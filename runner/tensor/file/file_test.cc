#include "runner/base/file.h"

#include <gtest/gtest.h>
#include <minizip/zip.h>

#include <random>

#include "runner/base/status.h"
#include "runner/tensor/compare.h"
#include "runner/tensor/file/npy.h"
#include "runner/tensor/file/safetensors.h"
#include "runner/tensor/file/tensor_file.h"

namespace proctor {
namespace {

std::string WithLength(const std::string& header, size_t length_size) {
  const uint64_t length = header.size();
  return std::string(reinterpret_cast<const char*>(&length), length_size) + header;
}

std::string NpyOf(const std::string& descr, const std::string& shape, size_t size) {
  return Cat(
      kNpyMagic, std::string("\1\0", 2),
      WithLength(Cat("{'descr': ", descr, ", 'fortran_order': False, 'shape': ", shape, ", }  \n"),
                 2),
      std::string(size, 'x'));
}

std::string SafetensorsOf(const std::string& header, size_t size) {
  return WithLength(header, 8) + std::string(size, 'x');
}

std::string EntryOf(const std::string& name, const std::string& shape, const std::string& offsets) {
  return Cat("\"", name, R"(":{"dtype":"F32","shape":)", shape, R"(,"data_offsets":)", offsets,
             "}");
}

template <typename Value>
void ExpectError(const absl::StatusOr<Value>& result, std::string_view cause) {
  EXPECT_TRUE(Contains(MessageOf(result.status()), cause)) << result.status() << " for " << cause;
}

// Reads every element, so that a sanitizer would see a view that leaves `bytes`.
void ExpectInside(const TensorView& view, std::string_view bytes) {
  const auto* data = reinterpret_cast<const char*>(view.data);
  ASSERT_GE(data, bytes.data());
  ASSERT_LE(data + view.elements() * SizeOf(view.dtype), bytes.data() + bytes.size());
  EXPECT_EQ(Compare(view, view, {.equal_nan = true}).mismatches(), 0);
}

// Calls `check` on many damaged copies of `sound`, each in memory of exactly its size.
template <typename Check>
void Fuzz(const std::string& sound, int rounds, Check check) {
  const char* tokens[] = {"-1",
                          "0",
                          "9223372036854775807",
                          "4294967296",
                          "[",
                          "]",
                          "{",
                          "}",
                          "(",
                          ")",
                          ",",
                          "\"",
                          "'",
                          ":",
                          "null",
                          "1e9",
                          "\xff\xff\xff\xff",
                          "True"};
  std::mt19937 random(1);
  for (int round = 0; round < rounds; ++round) {
    std::string text = sound;
    for (int edits = 1 + random() % 3; edits > 0 && !text.empty(); --edits) {
      const size_t at = random() % text.size();
      const std::string token = tokens[random() % std::size(tokens)];
      switch (random() % 8) {
        case 0:
          text.resize(at);
          break;
        case 1:
          text.erase(at, random() % 4).insert(at, token);
          break;
        case 2:
        case 3:
          text.replace(at, token.size(), token);
          break;
        default:
          text[at] = static_cast<char>(random() % 2 == 0 ? random() : text[at] ^ 1 << random() % 8);
      }
    }
    const std::vector<char> exact(text.begin(), text.end());
    check(std::string_view(exact.data(), exact.size()));
  }
}

TEST(NpyTest, ReadsTheHeadersOfOtherWriters) {
  const std::string bytes = NpyOf("\">i2\"", "( 2L,3L )", 12);
  const absl::StatusOr<TensorView> view = ParseNpy(bytes);
  ASSERT_TRUE(view.ok()) << view.status();
  EXPECT_EQ(view->shape, (std::vector<int64_t>{2, 3}));
  EXPECT_EQ(view->dtype, Dtype::kInt16);
  EXPECT_TRUE(view->byte_swapped);
}

TEST(NpyTest, NamesWhatIsWrong) {
  ExpectError(ParseNpy(NpyOf("'<f4'", "(3,)", 11)), "cut off");
  ExpectError(ParseNpy(NpyOf("'<f4'", "(3,)", 13)), "longer than its header says");
  ExpectError(ParseNpy(NpyOf("'<f4'", "(-3,)", 12)), "impossible shape");
  ExpectError(ParseNpy(NpyOf("'<f4'", "(4294967296, 4294967296)", 0)), "impossible shape");
  ExpectError(ParseNpy(NpyOf("'<f4'", "(3,), 'shape': (0,)", 12)), "repeated key");
  ExpectError(ParseNpy(NpyOf("'|O'", "(3,)", 12)), "pickled");
  ExpectError(ParseNpy(NpyOf("[('a', '<f4')]", "(3,)", 12)), "structured");
  ExpectError(ParseNpy(NpyOf("'<V2'", "(3,)", 6)), "bfloat16");
}

TEST(NpyTest, SurvivesFuzzing) {
  int accepted = 0;
  Fuzz(NpyOf("'<f4'", "(2, 3, 1)", 24), 50000, [&](std::string_view bytes) {
    if (const absl::StatusOr<TensorView> view = ParseNpy(bytes); view.ok()) {
      ExpectInside(*view, bytes);
      ++accepted;
    }
  });
  EXPECT_GT(accepted, 1000);
}

TEST(SafetensorsTest, NamesWhatIsWrong) {
  const auto parse = [](const std::string& entries, size_t size) {
    return ParseSafetensors(SafetensorsOf("{" + entries + "}", size));
  };
  const std::string a = EntryOf("a", "[2]", "[0,8]");
  EXPECT_TRUE(parse(a, 8).ok());
  ExpectError(parse(a, 7), "cut off");
  ExpectError(parse(a, 9), "leave a gap at byte 8");
  ExpectError(parse(a + "," + a, 8), "repeats \"a\"");
  ExpectError(parse(a + "," + EntryOf("b", "[2]", "[4,12]"), 12), "overlap at byte 4");
  ExpectError(parse(EntryOf("a", "[3]", "[0,8]"), 8), "takes 12 bytes");
  ExpectError(parse(EntryOf("a", "[-2]", "[0,8]"), 8), "the number -2");
  ExpectError(parse(EntryOf("a", std::string(100000, '['), ""), 8), "a list has no place");
  ExpectError(parse(R"("a":{})", 0), "lacks");
}

TEST(SafetensorsTest, SurvivesFuzzing) {
  const std::string header = Cat(R"({"__metadata__":{"k":"v"},)", EntryOf("a", "[2,1]", "[0,8]"),
                                 ",", EntryOf("b", "[]", "[8,12]"), "}");
  int accepted = 0;
  Fuzz(SafetensorsOf(header, 12), 50000, [&](std::string_view bytes) {
    if (const absl::StatusOr<Safetensors> file = ParseSafetensors(bytes); file.ok()) {
      for (const auto& [name, view] : file->tensors) ExpectInside(view, bytes);
      ++accepted;
    }
  });
  EXPECT_GT(accepted, 500);
}

TEST(NpzTest, SurvivesFuzzingAndNeverLosesAMember) {
  const absl::StatusOr<TempFolder> folder = TempFolder::Create(::testing::TempDir());
  ASSERT_TRUE(folder.ok());
  const std::string path = folder->path() / "a.npz", member = NpyOf("'<f4'", "(6,)", 24);
  zipFile archive = zipOpen64(path.c_str(), APPEND_STATUS_CREATE);
  for (const int method : {0, Z_DEFLATED}) {
    zipOpenNewFileInZip64(archive, Cat(method, ".npy").c_str(), nullptr, nullptr, 0, nullptr, 0,
                          nullptr, method, Z_DEFAULT_COMPRESSION, method == 0);
    zipWriteInFileInZip(archive, member.data(), member.size());
    zipCloseFileInZip(archive);
  }
  zipClose(archive, nullptr);
  int loaded = 0;
  Fuzz(*ReadFile(path), 4000, [&](std::string_view bytes) {
    fs::remove(path);  // Replacing a file would wait for the disk.
    ASSERT_TRUE(WriteFile(path, bytes).ok());
    const absl::StatusOr<TensorFile> file = OpenTensorFile(path);
    if (!file.ok()) return;
    EXPECT_EQ(file->tensors.size(), 2);
    for (const StoredTensor& tensor : file->tensors) {
      if (const absl::StatusOr<LoadedTensor> result = tensor.load(); result.ok()) {
        ExpectInside(result->view, result->memory.bytes());
        ++loaded;
      }
    }
  });
  EXPECT_GT(loaded, 1000);
}

}  // namespace
}  // namespace proctor
