"""A step that runs the tests of a CMake build."""

load(":attributes.bzl", "ALLOW_EMPTY", "PYTHON_ATTRIBUTES")
load(":macro.bzl", "step_arguments")
load(":step.bzl", "describe_step", "python_fields", "python_inputs", "step_rule")

def _ctest_test_impl(ctx):
    fields = {"allow_empty": ctx.attr.allow_empty, "build_dir": ctx.attr.build_dir, "command": [ctx.attr.ctest]}
    return describe_step(ctx, "ctest", fields | python_fields(ctx), python_inputs(ctx))

proctor_ctest_test = step_rule(_ctest_test_impl, PYTHON_ATTRIBUTES | {
    "allow_empty": ALLOW_EMPTY,
    "build_dir": attr.string(doc = "The folder of the build, which was made outside Bazel."),
    "ctest": attr.string(default = "ctest", doc = "The program."),
})

def ctest_test(name, tags = [], **kwargs):
    # CTest and its tests write in the build's folder.
    proctor_ctest_test(**step_arguments(name, kwargs | {"tags": (tags or []) + ["no-sandbox"]}))
