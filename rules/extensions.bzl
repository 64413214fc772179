"""Set-up for MODULE.bazel. Users need only `bazel_dep`."""

load(":repositories.bzl", "proctor_repositories")

def _proctor_impl(_ctx):
    proctor_repositories()

proctor = module_extension(
    implementation = _proctor_impl,
    doc = "Declares the repositories that rules_proctor needs.",
)
