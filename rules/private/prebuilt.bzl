"""Makes a file of the release archive an executable target."""

def _prebuilt_binary_impl(ctx):
    executable = ctx.actions.declare_file(ctx.label.name)
    ctx.actions.symlink(output = executable, target_file = ctx.file.src, is_executable = True)
    return [DefaultInfo(executable = executable)]

prebuilt_binary = rule(
    implementation = _prebuilt_binary_impl,
    attrs = {"src": attr.label(allow_single_file = True, doc = "The program.")},
    executable = True,
)
