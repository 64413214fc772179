"""Steps that run pytest or unittest."""

load(":attributes.bzl", "ALLOW_EMPTY", "PYTHON_ATTRIBUTES")
load(":macro.bzl", "step_arguments")
load(":step.bzl", "describe_step", "python_fields", "python_inputs", "step_rule")
load(":step_defaults.bzl", "with_defaults")

_ATTRIBUTES = PYTHON_ATTRIBUTES | {
    "allow_empty": ALLOW_EMPTY,
    "is_one_of_many": attr.bool(doc = "Whether a macro made it for one of several files."),
    "isolate": attr.bool(doc = "Whether each case gets a process of its own."),
    "paths": attr.string_list(doc = "In place of `srcs`, test files or folders outside the workspace."),
    "preload": attr.string_list(doc = "Modules to import once; workers are forked from there."),
    "pytest_files": attr.label_list(allow_files = True, doc = "What pytest would find above `srcs` in this package."),
    "root": attr.string(doc = "The folder that case ids start from."),
    "srcs": attr.label_list(allow_files = True, doc = "The test files."),
}

_PYTEST_FILES = ["conftest.py", "pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini", "pyproject.toml", "tox.ini", "setup.cfg"]

_PLAIN_LETTERS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+./"

def _holds_cases(path):
    return path.rpartition("/")[2] not in ("conftest.py", "__init__.py")

def _describe(ctx, framework, own_fields = {}):
    if not (ctx.attr.srcs or ctx.attr.paths or ctx.attr.flags):
        fail("the step names no tests; give it `srcs`, or `paths` for tests outside the workspace")
    fields = {name: getattr(ctx.attr, name) for name in ("allow_empty", "is_one_of_many", "isolate", "paths", "preload", "root")}
    fields["srcs"] = [file.short_path for file in ctx.files.srcs if _holds_cases(file.path)]
    return describe_step(ctx, framework, fields | own_fields | python_fields(ctx), ctx.attr.srcs + ctx.attr.pytest_files + python_inputs(ctx))

def _pytest_test_impl(ctx):
    return _describe(ctx, "pytest")

def _unittest_test_impl(ctx):
    return _describe(ctx, "unittest", {"pytest_when_needed": ctx.attr.pytest_when_needed})

proctor_pytest_test = step_rule(_pytest_test_impl, _ATTRIBUTES)
proctor_unittest_test = step_rule(_unittest_test_impl, _ATTRIBUTES | {
    "pytest_when_needed": attr.bool(doc = "Whether pytest runs it once a file has a case that unittest would pass over."),
})

def _pytest_files(srcs):
    """The conftest.py files and settings of this package, in the folders of `srcs` and above."""
    if not srcs or type(srcs) != "list":
        return []
    folders = {"": None}
    for src in srcs:
        if type(src) == "string" and not src.startswith(("//", "@")) and "*" not in src and "?" not in src:
            parts = src.removeprefix(":").split("/")
            folders.update({"/".join(parts[:count]) + "/": None for count in range(1, len(parts))})
    return native.glob([folder + name for folder in folders for name in _PYTEST_FILES], allow_empty = True)

def pytest_test(name, **kwargs):
    proctor_pytest_test(pytest_files = _pytest_files(kwargs.get("srcs")), **step_arguments(name, kwargs))

def unittest_test(name, **kwargs):
    kwargs = with_defaults(kwargs)
    pytest_files = _pytest_files(kwargs.get("srcs")) if kwargs.get("pytest_when_needed") else []
    proctor_unittest_test(pytest_files = pytest_files, **step_arguments(name, kwargs))

# Bazel 7 cannot start a test whose name has a space, or a letter outside ASCII.
def _plain(path):
    return "".join([letter if letter in _PLAIN_LETTERS else "_" for letter in path.elems()])

def _step_for_each_file(step_macro, name, srcs, kwargs):
    kwargs = with_defaults(kwargs)
    files = {src: src.rpartition(":")[2].removesuffix(".py") for src in srcs}
    support = [src for src in srcs if not _holds_cases(src.rpartition(":")[2])]
    taken = {path: None for path in files.values()}
    steps = []
    for src, path in files.items():
        if src in support:
            continue
        plain = _plain(path)
        if plain != path and plain in taken:
            plain += "_%d" % abs(hash(path))
        taken[plain] = None
        steps.append("%s/%s" % (name, plain))
        step_macro(steps[-1], srcs = [src] + support, is_one_of_many = True, **kwargs)
    if not steps:
        fail("%s: `srcs` has no test file; check its glob" % name)
    native.test_suite(
        name = name,
        tags = [tag for tag in kwargs.get("tags", []) if tag == "manual"],
        tests = steps,
        visibility = kwargs.get("visibility"),
    )

def pytest_tests(name, srcs, **kwargs):
    """One step for each file, named `NAME/FILE` without `.py`, and a suite `NAME` of them.

    Args:
      name: The suite's name.
      srcs: The test files. A conftest.py or __init__.py among them goes to every step.
      **kwargs: Passed to each `pytest_test`.
    """
    _step_for_each_file(pytest_test, name, srcs, kwargs)

def unittest_tests(name, srcs, **kwargs):
    """As `pytest_tests`, with a `unittest_test` for each file."""
    _step_for_each_file(unittest_test, name, srcs, kwargs)
