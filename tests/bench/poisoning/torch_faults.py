import os

import pytest
import torch


@pytest.mark.parametrize("number", range(200))
def test_gather(number):
    values = torch.arange(1 << 20, device="cuda")
    if number == int(os.environ["BAD_CASE"]):
        values[torch.tensor([1 << 21], device="cuda")]  # Never waited for.
        return
    assert values[torch.tensor([number], device="cuda")].item() == number
