"""What loading needs to know of the caller's environment and of the vendors."""

def _masks(vendors):
    names = {}
    for line in vendors.splitlines():
        key, _, value = line.partition(":")
        if key.strip() in ("masks", "stacked_masks", "numbering"):
            names.update({name.strip(): None for name in value.strip(" []").split(",")})
    return sorted(names)

def _defaults_impl(ctx):
    ctx.file("BUILD.bazel", "")
    ctx.file("platform.bzl", "PLATFORM = %r\n" % ctx.getenv("PLATFORM", ""))
    has_scopes = not native.bazel_version.startswith(("7.", "8."))
    ctx.file("scope.bzl", "SCOPE = %r\n" % ({"scope": "universal"} if has_scopes else {}))
    ctx.file("masks.bzl", "MASKS = %r\n" % _masks(ctx.read(Label("//configs:vendors.yaml"))))

defaults = repository_rule(
    implementation = _defaults_impl,
    doc = "Holds $PLATFORM, the default of the platform flag, the variables that choose devices, and what this Bazel's flags take.",
)

def _mask_values_impl(ctx):
    names = _masks(ctx.read(Label("//configs:vendors.yaml"))) + ["PROCTOR_LEASE_DIR"]
    ctx.file("BUILD.bazel", "")
    ctx.file("values.bzl", "VALUES = %r\n" % {name: ctx.getenv(name) for name in names if ctx.getenv(name) != None})

mask_values = repository_rule(
    implementation = _mask_values_impl,
    doc = "Holds the caller's choice of devices for adopted tests, which inherit no variable.",
)
