"""Steps that run pytest or unittest."""

load(":attributes.bzl", "PYTHON_ATTRIBUTES")
load(":macro.bzl", "step_arguments")
load(":step.bzl", "describe_step", "python_fields", "python_inputs", "step_rule")

_ATTRIBUTES = PYTHON_ATTRIBUTES | {
    "allow_empty": attr.bool(doc = "Whether collecting no case is a skip, and no error."),
    "isolate": attr.bool(doc = "Whether each case gets a process of its own."),
    "paths": attr.string_list(doc = "In place of `srcs`, test files or folders outside the workspace."),
    "preload": attr.string_list(doc = "Modules to import once; workers are forked from there."),
    "root": attr.string(doc = "The folder that case ids start from."),
    "srcs": attr.label_list(allow_files = True, doc = "The test files."),
}

_PLAIN_LETTERS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+./"

def _holds_cases(path):
    return path.rpartition("/")[2] not in ("conftest.py", "__init__.py")

def _describe(ctx, framework):
    if not (ctx.attr.srcs or ctx.attr.paths or ctx.attr.flags):
        fail("the step names no tests; give it `srcs`, or `paths` for tests outside the workspace")
    fields = {name: getattr(ctx.attr, name) for name in ("allow_empty", "isolate", "paths", "preload", "root")}
    fields["srcs"] = [file.short_path for file in ctx.files.srcs if _holds_cases(file.path)]
    return describe_step(ctx, framework, fields | python_fields(ctx), ctx.attr.srcs + python_inputs(ctx))

def _pytest_test_impl(ctx):
    return _describe(ctx, "pytest")

def _unittest_test_impl(ctx):
    return _describe(ctx, "unittest")

proctor_pytest_test = step_rule(_pytest_test_impl, _ATTRIBUTES)
proctor_unittest_test = step_rule(_unittest_test_impl, _ATTRIBUTES)

def pytest_test(name, **kwargs):
    proctor_pytest_test(**step_arguments(name, kwargs))

def unittest_test(name, **kwargs):
    proctor_unittest_test(**step_arguments(name, kwargs))

# Bazel 7 cannot start a test whose name has a space, or a letter outside ASCII.
def _plain(path):
    return "".join([letter if letter in _PLAIN_LETTERS else "_" for letter in path.elems()])

def _step_for_each_file(step_macro, name, srcs, kwargs):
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
        step_macro(steps[-1], srcs = [src] + support, **kwargs)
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
