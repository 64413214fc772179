"""How each package under runner/ is built."""

load("@rules_cc//cc:defs.bzl", "cc_library", "cc_test")
load(":one_unit.bzl", "one_unit")

COPTS = [
    "-std=c++20",
    "-Wall",
    "-Wextra",
    "-Wno-missing-field-initializers",
]

# Binaries need only libc at run time. Bazel adds -lstdc++ last, where --as-needed drops it.
LINKOPTS = [
    "-Wl,--as-needed",
    "-l:libstdc++.a",
    "-static-libgcc",
    "-Wl,--gc-sections",
    "-ldl",
]

# A package may use only those in earlier rows.
_LAYERS = [
    ["base"],
    ["spec", "platform", "junit", "tensor", "manifest", "process"],
    ["masking", "select"],
    ["framework", "report", "bep", "device", "watch"],
    ["record", "history"],
    ["step", "aggregate", "numerics", "audit"],
    ["bazel_run", "benchmark", "direct_run", "host_key", "init"],
    ["importer", "why"],
    ["cli"],
]

def layer_visibility():
    """Returns the packages that may use the current one: those in later rows, and the tests.

    Returns:
      A list for `visibility`.
    """
    package = native.package_name().split("/")[1]
    row = [index for index, layer in enumerate(_LAYERS) if package in layer][0]
    users = [name for layer in _LAYERS[row + 1:] for name in layer] + [package]
    return ["//runner/%s:__subpackages__" % name for name in users] + ["//tests:__subpackages__"]

def runner_package(name, deps = [], srcs = [], exclude = [], copts = [], test_deps = []):
    """A library of the package's C++ files, and one test of its `*_test.cc` files.

    Args:
      name: The library; the test is `<name>_test`.
      deps: What the library needs.
      srcs: Generated sources.
      exclude: Files that belong to other targets.
      copts: Further compiler options.
      test_deps: What only the test needs.
    """
    one_unit(name = name + "_unit", srcs = native.glob(["*.cc"], exclude = exclude + ["*_test.cc"]))
    cc_library(
        name = name,
        srcs = [name + "_unit"] + srcs,
        hdrs = native.glob(["*.h"], exclude = exclude, allow_empty = True),
        copts = COPTS + copts,
        linkstatic = True,
        visibility = layer_visibility(),
        deps = deps,
    )
    tests = native.glob(["*_test.cc"], exclude = exclude, allow_empty = True)
    if tests:
        one_unit(name = name + "_test_unit", srcs = tests)
        cc_test(
            name = name + "_test",
            size = "small",
            srcs = [name + "_test_unit"],
            # Optimising GoogleTest's macros would triple the time to build the tests.
            copts = COPTS + ["-O0"],
            linkstatic = True,
            deps = [name, "//third_party:gtest_main"] + test_deps,
        )
