"""The host's shfmt, which the release carries for `proctor import`."""

def _shell_parser_impl(ctx):
    program = ctx.getenv("PROCTOR_SHFMT") or ctx.which("shfmt")
    if not program:
        fail("The release needs shfmt. Install the package shfmt, or go-shfmt from conda-forge.")
    ctx.symlink(program, "shfmt")
    license = ctx.path(program).dirname.dirname.get_child("share/doc/shfmt/copyright")
    ctx.file("shfmt.license", ctx.read(license) if license.exists else "mvdan.cc/sh, under the BSD 3-Clause licence\n")
    ctx.file("BUILD.bazel", 'exports_files(["shfmt", "shfmt.license"])\n')

shell_parser = repository_rule(
    implementation = _shell_parser_impl,
    configure = True,
    doc = "Finds shfmt in `$PROCTOR_SHFMT`, else on `PATH`. Only the release archive uses it.",
)
