"""Cases of one group run in one of a step's `workers`, in their order."""

from __future__ import annotations

from typing import Hashable, Sequence


def groups_from(ties: Sequence[Sequence[Hashable]]) -> list[str]:
    """Names each case's group, or none. Cases that share a tie are in one, as are their fellows."""
    leaders: dict[Hashable, Hashable] = {}

    def leader(tie: Hashable) -> Hashable:
        while (above := leaders.setdefault(tie, tie)) != tie:
            leaders[tie] = leaders[above]
            tie = above
        return tie

    for own in ties:
        for tie in own[1:]:
            leaders[leader(tie)] = leader(own[0])
    names: dict[Hashable, str] = {}
    return [names.setdefault(leader(own[0]), str(len(names) + 1)) if own else "" for own in ties]
