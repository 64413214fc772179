"""The distribution's static libraries, for a build from source with no network."""

# Target name: (archives, the Debian package that has them).
_LIBRARIES = {
    "absl": (["libabsl_*.a"], "libabsl-dev"),
    "cli11": ([], "libcli11-dev"),
    "gtest_main": (["libgtest_main.a", "libgmock.a", "libgtest.a"], "libgmock-dev"),
    "json": ([], "nlohmann-json3-dev"),
    "minizip": (["libminizip.a", "libz.a"], "libminizip-dev"),
    "re2": (["libre2.a", "libabsl_*.a"], "libre2-dev"),
    "sqlite": (["libsqlite3.a"], "libsqlite3-dev"),
    "toml": ([], "libtomlplusplus-dev"),
    "utfcpp": ([], "libutfcpp-dev"),
    "xxhash": ([], "libxxhash-dev"),
    "yaml_cpp": (["libyaml-cpp.a"], "libyaml-cpp-dev"),
    "zlib": (["libz.a"], "zlib1g-dev"),
}

_HEAD = """load("@rules_cc//cc:defs.bzl", "cc_library")

package(default_visibility = ["//visibility:public"])

filegroup(
    name = "licenses",
    srcs = glob(["*.license"], allow_empty = True),
)
"""

_TARGET = """
cc_library(
    name = "{name}",
    linkopts = {linkopts},
)
"""

def _usual_folders(ctx):
    triple = ctx.execute([ctx.getenv("CC", "cc"), "-print-multiarch"]).stdout.strip()
    return ["/usr/lib/" + triple, "/usr/lib64", "/usr/local/lib"]

def _archives_in(folders):
    files = [file for folder in folders if folder.exists for file in folder.readdir()]
    return sorted({file.basename: None for file in files if file.basename.endswith(".a")})

def _link_licenses(ctx):
    for package in {package: None for _, package in _LIBRARIES.values() if package != "libgmock-dev"}:
        license = ctx.path("/usr/share/doc/%s/copyright" % package)
        if license.exists:
            ctx.symlink(license, package + ".license")

def _system_libraries_impl(ctx):
    chosen = ctx.getenv("PROCTOR_LIBRARY_DIR")
    installed = _archives_in([ctx.path(path) for path in ([chosen] if chosen else _usual_folders(ctx))])
    build = _HEAD
    for name, (patterns, package) in _LIBRARIES.items():
        archives = []
        for pattern in patterns:
            found = [file for file in installed if file.startswith(pattern.split("*")[0])]
            if not found:
                fail("Building rules_proctor from source needs %s. " % pattern +
                     "Install %s, or use the release archive, which is prebuilt." % package)
            archives += ["-l:" + file for file in found]
        linkopts = (["-L" + chosen] if chosen else []) + ["-Wl,--start-group"] + archives + ["-Wl,--end-group", "-pthread"]
        build += _TARGET.format(name = name, linkopts = linkopts if archives else [])
    ctx.file("BUILD.bazel", build)
    _link_licenses(ctx)

system_libraries = repository_rule(
    implementation = _system_libraries_impl,
    configure = True,
    doc = "Finds the libraries behind `//third_party` in `$PROCTOR_LIBRARY_DIR`, else among the distribution's packages.",
)
