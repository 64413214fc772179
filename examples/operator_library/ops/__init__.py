"""A stand-in for an operator library: its devices are lists in memory."""

from __future__ import annotations

import os

if "OPS_HOME" not in os.environ:
    raise ImportError("source sdk/set_env.sh first")


def device_count() -> int:
    return len(os.environ["ASCEND_RT_VISIBLE_DEVICES"].split(","))


def add(left: list[float], right: list[float]) -> list[float]:
    return [a + b for a, b in zip(left, right)]


def multiply(left: list[float], right: list[float]) -> list[float]:
    return [a * b for a, b in zip(left, right)]


def all_reduce(shards: list[list[float]]) -> list[list[float]]:
    """Gives each device the sum of all devices' shards."""
    if len(shards) != device_count():
        raise ValueError(f"{len(shards)} shards for {device_count()} devices")
    return [[sum(column) for column in zip(*shards)] for _ in shards]


def parallel_linear(weights: list[list[float]], inputs: list[float]) -> list[float]:
    """Each device takes a share of the columns."""
    count = device_count()
    shards = [
        [sum(multiply(row[rank::count], inputs[rank::count])) for row in weights]
        for rank in range(count)
    ]
    return all_reduce(shards)[0]


def fast_exp(value: float) -> float:
    return (1 + value / 256) ** 256
