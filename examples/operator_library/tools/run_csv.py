"""run_csv.py FILE: checks each row of operator, left, right, expected."""

from __future__ import annotations

import csv
import sys

import ops


def vector(text: str) -> list[float]:
    return [float(number) for number in text.split()]


def main() -> None:
    with open(sys.argv[1], newline="", encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    if not rows:
        sys.exit(f"{sys.argv[1]} has no rows")
    for line, row in enumerate(rows, start=2):
        result = getattr(ops, row["operator"])(vector(row["left"]), vector(row["right"]))
        if result != vector(row["expected"]):
            sys.exit(f"{sys.argv[1]}:{line}: got {result}, expected {row['expected']}")


if __name__ == "__main__":
    main()
