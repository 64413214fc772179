"""Two real Triton kernels. `cover` rounds the number of tiles, so a test can plant a missed one."""

import torch
import triton
import triton.language as tl


@triton.jit
def softmax_rows(x, y, columns, BLOCK: tl.constexpr):
    offsets = tl.arange(0, BLOCK)
    inside = offsets < columns
    start = tl.program_id(0) * columns
    row = tl.load(x + start + offsets, mask=inside, other=-float("inf"))
    powers = tl.exp(row - tl.max(row, 0))
    tl.store(y + start + offsets, powers / tl.sum(powers, 0), mask=inside)


@triton.jit
def matmul_tiles(a, b, c, m, n, k, TILE: tl.constexpr):
    rows = (tl.program_id(0) * TILE + tl.arange(0, TILE))[:, None]
    columns = (tl.program_id(1) * TILE + tl.arange(0, TILE))[None, :]
    total = tl.zeros((TILE, TILE), tl.float32)
    for start in range(0, k, TILE):
        inner = start + tl.arange(0, TILE)
        left = tl.load(a + rows * k + inner[None, :], (rows < m) & (inner[None, :] < k), 0.0)
        right = tl.load(b + inner[:, None] * n + columns, (inner[:, None] < k) & (columns < n), 0.0)
        total += tl.dot(left, right)
    tl.store(c + rows * n + columns, total.to(c.dtype.element_ty), (rows < m) & (columns < n))


def softmax(x):
    y = torch.empty_like(x)
    softmax_rows[(x.shape[0],)](x, y, x.shape[1], triton.next_power_of_2(x.shape[1]))
    return y


def matmul(a, b, cover=triton.cdiv):
    (m, k), n = a.shape, b.shape[1]
    c = a.new_zeros(m, n)
    matmul_tiles[(cover(m, 64), triton.cdiv(n, 64))](a, b, c, m, n, k, 64)
    return c
