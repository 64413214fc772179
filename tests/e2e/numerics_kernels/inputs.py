import torch


def draw():
    """Logits and two factors, whose sizes no tile divides."""
    return (
        torch.randn(2000, 781, device="cuda") * 4,
        torch.randn(1000, 520, device="cuda", dtype=torch.float16),
        torch.randn(520, 1100, device="cuda", dtype=torch.float16),
    )
