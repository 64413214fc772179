"""The distribution's static libraries, for a build from source with no network."""

# Target name: (archives, the Debian package that has them).
_LIBRARIES = {
    "absl": (["libabsl_*.a"], "libabsl-dev"),
    "cli11": ([], "libcli11-dev"),
    "gtest": (["libgmock.a", "libgtest.a"], "libgmock-dev"),
    "gtest_main": (["libgtest_main.a", "libgmock.a", "libgtest.a"], "libgmock-dev"),
    "json": ([], "nlohmann-json3-dev"),
    "minizip": (["libminizip.a", "libz.a"], "libminizip-dev"),
    "pugixml": (["libpugixml.a"], "libpugixml-dev"),
    "re2": (["libre2.a", "libabsl_*.a"], "libre2-dev"),
    "yaml_cpp": (["libyaml-cpp.a"], "libyaml-cpp-dev"),
    "zlib": (["libz.a"], "zlib1g-dev"),
}

_TARGET = """
cc_library(
    name = "{name}",
    linkopts = {linkopts},
    visibility = ["//visibility:public"],
)
"""

def _installed_archives(ctx):
    triple = ctx.execute([ctx.getenv("CC", "cc"), "-print-multiarch"]).stdout.strip()
    folders = [ctx.path(path) for path in ["/usr/lib/" + triple, "/usr/lib64", "/usr/local/lib"]]
    return {
        file.basename: None
        for folder in folders
        if folder.exists
        for file in folder.readdir()
        if file.basename.endswith(".a")
    }

def _system_libraries_impl(ctx):
    installed = _installed_archives(ctx)
    build = 'load("@rules_cc//cc:defs.bzl", "cc_library")\n'
    for name, (patterns, package) in _LIBRARIES.items():
        archives = []
        for pattern in patterns:
            found = [file for file in sorted(installed) if file.startswith(pattern.split("*")[0])]
            if not found:
                fail("Building rules_proctor from source needs %s. " % pattern +
                     "Install %s, or use the release archive, which is prebuilt." % package)
            archives += ["-l:" + file for file in found]
        linkopts = ["-Wl,--start-group"] + archives + ["-Wl,--end-group", "-pthread"]
        build += _TARGET.format(name = name, linkopts = linkopts if archives else [])
    ctx.file("BUILD.bazel", build)

system_libraries = repository_rule(
    implementation = _system_libraries_impl,
    configure = True,
    doc = "Finds the libraries behind `//third_party` among the distribution's packages.",
)
