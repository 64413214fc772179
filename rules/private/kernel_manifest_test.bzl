"""A step that compares two kernel manifests, and a target that accepts the new one."""

load(":macro.bzl", "step_arguments")
load(":step.bzl", "describe_step", "literal", "step_rule")

def _kernel_manifest_test_impl(ctx):
    command = ["./" + ctx.executable._proctor.short_path, "manifest", "--place=" + ctx.attr.place]
    if ctx.attr.ignore_data_type_changes:
        command.append("--ignore-data-type-changes")
    if ctx.attr.fail_on_removal:
        command.append("--fail-on-removal")
    if ctx.attr.cwd:
        fail("`cwd` has no meaning here: `baseline` and `target` are labels")
    command += ["./" + ctx.file.baseline.short_path, "./" + ctx.file.target.short_path]
    inputs = [ctx.attr._proctor, ctx.attr.baseline, ctx.attr.target]
    return describe_step(ctx, "tool", {"command": [literal(word) for word in command]}, inputs)

proctor_kernel_manifest_test = step_rule(_kernel_manifest_test_impl, {
    "baseline": attr.label(mandatory = True, allow_single_file = True, doc = "The accepted manifest."),
    "fail_on_removal": attr.bool(doc = "Whether removed kernels, support and data types fail too."),
    "ignore_data_type_changes": attr.bool(doc = "Whether a change of data types alone passes."),
    "place": attr.string(default = "gpu", doc = "Only configs whose place contains this count."),
    "target": attr.label(mandatory = True, allow_single_file = True, doc = "The manifest of this build."),
})

# `bazel run` starts it among its runfiles, where the baseline is a link to the source file.
def _manifest_update_impl(ctx):
    baseline = ctx.files.data[0]
    if not baseline.is_source or baseline.owner.workspace_name:
        fail("only a source file of this workspace can be updated, and %s is none" % baseline.short_path)
    executable = ctx.actions.declare_file(ctx.label.name)
    ctx.actions.symlink(output = executable, target_file = ctx.executable._proctor, is_executable = True)
    return [DefaultInfo(executable = executable, runfiles = ctx.runfiles(ctx.files.data))]

_manifest_update = rule(
    implementation = _manifest_update_impl,
    attrs = {
        "data": attr.label_list(allow_files = True, doc = "The baseline, then the target."),
        "_proctor": attr.label(default = "//runner:proctor", executable = True, cfg = "exec"),
    },
    executable = True,
)

def kernel_manifest_test(name, baseline, target, **kwargs):
    """A step with a case for each kernel, and `NAME.update`, which makes `target` the baseline.

    Args:
      name: The step's name.
      baseline: The accepted manifest.
      target: The manifest of this build.
      **kwargs: `place`, `ignore_data_type_changes`, `fail_on_removal`, and those of every step.
    """
    proctor_kernel_manifest_test(baseline = baseline, target = target, **step_arguments(name, kwargs))
    _manifest_update(
        name = name + ".update",
        testonly = True,
        args = ["manifest", "--accept", "./$(rootpath %s)" % baseline, "./$(rootpath %s)" % target],
        data = {baseline: None, target: None}.keys(),
        tags = ["manual"],
        visibility = kwargs.get("visibility"),
    )
