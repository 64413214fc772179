"""240 small cases that check the GPU against the CPU: one step of bench_torch_suite.py."""

import pytest
import torch
from torch.nn import functional

OPERATORS = {
    "add": lambda x: x + x.T,
    "cumsum": lambda x: x.cumsum(-1),
    "gelu": functional.gelu,
    "layer_norm": lambda x: functional.layer_norm(x, x.shape[-1:]),
    "matmul": lambda x: x @ x,
    "mean": lambda x: x.mean(0),
    "softmax": lambda x: x.softmax(-1),
    "sort": lambda x: x.sort().values,
}


@pytest.mark.parametrize("size", range(16, 176, 16))
@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16], ids=str)
@pytest.mark.parametrize("name", OPERATORS)
def test_matches_the_cpu(name, dtype, size):
    torch.manual_seed(size)
    values = torch.rand(size, size).to(dtype)
    result = OPERATORS[name](values.cuda()).cpu().float()
    torch.testing.assert_close(result, OPERATORS[name](values.float()), atol=0.05, rtol=0.05)
