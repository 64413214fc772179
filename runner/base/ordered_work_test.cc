#include "runner/base/ordered_work.h"

#include "gtest/gtest.h"

namespace proctor {
namespace {

TEST(OrderedWork, ConsumesInOrderEvenWhenPiecesMustWaitForRoom) {
  using Piece = std::pair<size_t, size_t>;
  std::vector<Piece> expected;
  for (size_t job = 0; job < 2000; ++job) {
    for (size_t i = 0; i < job % 7; ++i) expected.emplace_back(job, i);
  }
  std::vector<Piece> consumed;
  const auto produce = [](size_t job, const auto& make) {
    for (size_t i = 0; i < job % 7; ++i) {
      make([&](Piece& piece) {
        piece = {job, i};
        return i << 22;
      });
    }
  };
  OrderedWork<Piece>(2000, produce, [&](size_t, Piece& piece) {
    consumed.push_back(piece);
  }).Run(8);
  EXPECT_EQ(consumed, expected);
}

}  // namespace
}  // namespace proctor
