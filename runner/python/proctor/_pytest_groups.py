"""Finds the pytest cases that must stay together in one worker."""

from __future__ import annotations

import functools
import sys
from types import ModuleType
from typing import Any, Hashable, Iterator

import pytest

from proctor import _pytest_dependency as dependency
from proctor._case_groups import groups_from
from proctor._final_checks import fixture_checks, ties_to_checking

# Of pytest-order and pytest-ordering.
ORDER_MARKS = ("order", "run")
_SCOPES_OF_A_GROUP = ("class", "module")


def _fixtures_of(item: pytest.Item) -> Iterator[Any]:
    named = getattr(getattr(item, "_fixtureinfo", None), "name2fixturedefs", {})
    return (fixture for fixtures in named.values() for fixture in fixtures)


def shares_parameters(item: pytest.Item) -> bool:
    scopes = getattr(getattr(item, "callspec", None), "_arg2scope", {})
    return any(scope.value != "function" for scope in scopes.values())


def _files_with_a_checking_fixture(items: list[pytest.Item]) -> dict[Any, set[Any]]:
    files: dict[Any, set[Any]] = {}
    for item in items:
        for fixture in _fixtures_of(item):
            if fixture.scope in _SCOPES_OF_A_GROUP:
                files.setdefault(fixture, set()).add(item.path)
    return {fixture: paths for fixture, paths in files.items() if fixture_checks(fixture.func)}


def checking_fixture_of_no_group(items: list[pytest.Item]) -> str:
    """The name of one whose cases may be in any file, or ""."""
    manager: Any = items[0].session._fixturemanager
    if hasattr(manager, "_get_all_fixture_defs"):  # From pytest 9.2.
        fixtures = list(manager._get_all_fixture_defs())
    else:
        fixtures = [each for named in manager._arg2fixturedefs.values() for each in named]
    checking = [each for each in fixtures if each.scope != "function" and fixture_checks(each.func)]
    grouped = _files_with_a_checking_fixture(items) if checking else {}
    return next((each.argname for each in checking if each not in grouped), "")


def _named_by_order_marks(items: list[pytest.Item]) -> set[str]:
    """The last part of each label, which is a case's or a class's name."""
    marks = (mark for item in items for mark in item.iter_markers() if mark.name in ORDER_MARKS)
    given = (mark.kwargs.get(key, ()) for mark in marks for key in ("after", "before"))
    labels = (label for each in given for label in ([each] if isinstance(each, str) else each))
    return {str(label).partition("[")[0].rpartition("::")[2] for label in labels}


def _ties_to_checking_owners(parent: pytest.Collector) -> list[int]:
    """Its classes, its module and that module's packages, as far as the case loaded them."""
    nodes = (each for each in parent.listchain() if isinstance(each, (pytest.Class, pytest.Module)))
    owners = [vars(node).get("_obj") for node in nodes]
    name = next((each.__name__ for each in owners if isinstance(each, ModuleType)), "")
    while name := name.rpartition(".")[0]:
        owners.append(sys.modules.get(name))
    return list(ties_to_checking(owners))


def groups_of(config: pytest.Config, items: list[pytest.Item]) -> list[str]:
    mode = getattr(config.known_args_namespace, "dist", "")  # As pytest-xdist would have it.
    may_depend = dependency.is_active(config)
    ordered = _named_by_order_marks(items)
    checked_files = set().union(*_files_with_a_checking_fixture(items).values())

    checking_owners = functools.lru_cache(maxsize=None)(_ties_to_checking_owners)

    def ties(item: pytest.Item) -> Iterator[Hashable]:
        cls = id(getattr(item, "cls", None))
        for mark in item.iter_markers():
            if mark.name == "xdist_group":
                yield f"group {mark.args[0] if mark.args else mark.kwargs.get('name', 'default')}"
            elif mark.name in ORDER_MARKS:
                yield "order"
            elif mark.name == "incremental":  # pytest's own recipe for steps.
                yield mark.name, cls
        if ordered and not ordered.isdisjoint(item.nodeid.partition("[")[0].split("::")):
            yield "order"
        if may_depend and dependency.tracks(item):
            yield "dependency"
        if mode == "loadfile" or item.path in checked_files:
            yield item.path
        if mode == "loadscope":
            yield item.path, cls
        yield from checking_owners(item.parent)

    return groups_from([list(ties(item)) for item in items])
