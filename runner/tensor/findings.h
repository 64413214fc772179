#pragma once

// What a comparison finds, in parts that threads gather apart and merge in any order.

#include <bit>
#include <cstdint>

#include "runner/tensor/rule.h"

namespace proctor {

// A tensor seen as a matrix, whose columns are its last axis, under a coarse grid. A cell's sides
// are powers of two, as those of a kernel's tiles are.
struct Grid {
  static constexpr int kRows = 16;
  static constexpr int kColumns = 32;
  static constexpr int kCells = kRows * kColumns;

  int64_t rows = 1;
  int64_t columns = 1;
  int row_shift = 0;
  int column_shift = 0;
  uint64_t columns_inverse = UINT64_MAX;  // Over `columns`, to divide by multiplying.
};

// `mask` is not 0.
PROCTOR_EVERYWHERE int LowestBit(uint32_t mask) {
#ifdef __CUDA_ARCH__
  return __clz(__brev(mask));
#else
  return std::countr_zero(mask);
#endif
}

PROCTOR_EVERYWHERE int HighestBit(uint32_t mask) {
#ifdef __CUDA_ARCH__
  return 31 - __clz(mask);
#else
  return 31 - std::countl_zero(mask);
#endif
}

PROCTOR_EVERYWHERE int CountBits(uint32_t mask) {
#ifdef __CUDA_ARCH__
  return __popc(mask);
#else
  return std::popcount(mask);
#endif
}

// Where along one axis the mismatches lie. A bit that is the same in every position shows a pattern
// that repeats with each tile.
struct AxisSpread {
  int64_t first = INT64_MAX;
  int64_t last = -1;
  int64_t bits_in_any = 0;
  int64_t bits_in_all = -1;

  PROCTOR_EVERYWHERE void Merge(const AxisSpread& other) {
    first = Smaller(first, other.first);
    last = Larger(last, other.last);
    bits_in_any |= other.bits_in_any;
    bits_in_all &= other.bits_in_all;
  }
};

struct Spread {
  int64_t count = 0;
  int64_t first_index = INT64_MAX;
  AxisSpread rows;
  // Its bits leave out the low five; bit k of `column_residues` stands for k, modulo 32.
  AxisSpread columns;
  uint64_t column_residues = 0;

  // Bit k of `mask`, which is not 0, is a mismatch at `index + k`. Calls `add_to_cell(cell,
  // count)`.
  template <typename AddToCell>
  PROCTOR_EVERYWHERE void Add(const Grid& grid, int64_t index, uint32_t mask,
                              AddToCell add_to_cell) {
    count += CountBits(mask);
    first_index = Smaller(first_index, index + LowestBit(mask));
    auto row = static_cast<int64_t>(
        static_cast<__uint128_t>(static_cast<uint64_t>(index)) * grid.columns_inverse >> 64);
    int64_t column = index - row * grid.columns;
    if (column >= grid.columns) {
      column -= grid.columns;
      ++row;
    }
    if ((column & 31) + HighestBit(mask) < 32 && grid.columns % 32 == 0) {
      return AddPiece(grid, row, column & -32, mask << (column & 31), add_to_cell);
    }
    // Each piece lies in one row, and in one aligned group of 32 columns.
    while (mask != 0) {
      const int offset = static_cast<int>(column & 31);
      const int width = static_cast<int>(Smaller<int64_t>(32 - offset, grid.columns - column));
      const uint32_t piece = (mask & (~0U >> (32 - width))) << offset;
      if (piece != 0) AddPiece(grid, row, column - offset, piece, add_to_cell);
      mask = mask >> (width - 1) >> 1;
      column += width;
      if (column == grid.columns) {
        column = 0;
        ++row;
      }
    }
  }

  PROCTOR_EVERYWHERE void Merge(const Spread& other) {
    count += other.count;
    first_index = Smaller(first_index, other.first_index);
    rows.Merge(other.rows);
    columns.Merge(other.columns);
    column_residues |= other.column_residues;
  }

 private:
  template <typename AddToCell>
  PROCTOR_EVERYWHERE void AddPiece(const Grid& grid, int64_t row, int64_t group, uint32_t piece,
                                   AddToCell add_to_cell) {
    rows.Merge({row, row, row, row});
    columns.Merge({group | LowestBit(piece), group | HighestBit(piece), group, group});
    column_residues |= piece;
    int cell = static_cast<int>(row >> grid.row_shift) * Grid::kColumns +
               static_cast<int>(group >> grid.column_shift);
    if (grid.column_shift >= 5) return add_to_cell(cell, CountBits(piece));
    const int width = 1 << grid.column_shift;
    for (; piece != 0; piece >>= width) add_to_cell(cell++, CountBits(piece & ((1U << width) - 1)));
  }
};

struct Findings {
  Spread spread;
  Extremes extremes;
  NonFinite non_finite;

  PROCTOR_EVERYWHERE void Merge(const Findings& other) {
    spread.Merge(other.spread);
    extremes.Merge(other.extremes);
    non_finite.Merge(other.non_finite);
  }
};

struct ElementPair {
  Number ref;
  Number out;
};

// Indices count elements in C order, whatever the order in memory.
struct Comparison {
  Findings findings;
  ElementPair first;
  ElementPair worst_absolute;
  ElementPair worst_relative;
  int64_t cells[Grid::kCells] = {};  // Mismatches in each cell of the grid.

  int64_t mismatches() const { return findings.spread.count; }
};

}  // namespace proctor
