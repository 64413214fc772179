"""The CUDA toolkit, for a build from source. Everything but the device kernel builds without it."""

_BUILD = """load("@rules_cc//cc:defs.bzl", "cc_library")

cc_library(
    name = "runtime",
    srcs = {srcs},
    linkopts = ["-lrt"],
    visibility = ["//visibility:public"],
)
"""

def _candidates(ctx):
    home = ctx.getenv("CUDA_HOME")
    if home != None:
        return [ctx.path(home + "/bin/nvcc")] if home else []
    return [nvcc for nvcc in [ctx.which("nvcc"), ctx.path("/usr/local/cuda/bin/nvcc")] if nvcc]

def _find_toolkit(ctx):
    """Returns nvcc and the static runtime, of a release that has C++20."""
    for nvcc in _candidates(ctx):
        if not nvcc.exists:
            continue
        release = ctx.execute([nvcc, "--version"]).stdout.partition("release ")[2].split(".")[0]
        if not release.isdigit() or int(release) < 12:
            continue
        for folder in ["lib64", "lib", "lib/x86_64-linux-gnu", "lib/aarch64-linux-gnu"]:
            runtime = nvcc.realpath.dirname.dirname.get_child(folder, "libcudart_static.a")
            if runtime.exists:
                return str(nvcc.realpath), runtime
    return "", None

def _cuda_toolkit_impl(ctx):
    nvcc, runtime = _find_toolkit(ctx)
    if runtime:
        ctx.symlink(runtime, runtime.basename)
    ctx.file("toolkit.bzl", "NVCC = %r\n" % nvcc)
    ctx.file("BUILD.bazel", _BUILD.format(srcs = [runtime.basename] if runtime else []))

cuda_toolkit = repository_rule(
    implementation = _cuda_toolkit_impl,
    configure = True,
    doc = "Finds CUDA 12 or later in `$CUDA_HOME` (empty for none), else on `PATH` or in /usr/local/cuda.",
)
