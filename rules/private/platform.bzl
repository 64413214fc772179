"""Parses the selected platform once, and cuts each step's slice of it."""

load(":flags.bzl", "FlagInfo")

SelectedPlatformInfo = provider(
    "The platform that the flags select.",
    fields = {
        "file": "It, compiled.",
        "is_none": "Whether no platform is selected.",
        "run_skipped": "Empty, `also` or `only`.",
        "scripts": "The files that its `source` may name.",
    },
)

def _selected_platform_impl(ctx):
    name = ctx.attr._platform[FlagInfo].value.strip().lower()
    compiled = ctx.actions.declare_file(ctx.label.name + ".json")
    arguments = ctx.actions.args().add_all(["compile-platform", "--out", compiled])
    arguments.add(name or "none", format = "--platform=%s")
    arguments.add_all(ctx.files._platforms, before_each = "--project")
    arguments.add_all(ctx.files._shipped, before_each = "--shipped")
    ctx.actions.run(
        executable = ctx.executable._proctor,
        arguments = [arguments],
        inputs = ctx.files._platforms + ctx.files._shipped,
        outputs = [compiled],
        mnemonic = "ProctorPlatform",
        progress_message = "Reading the platform files",
    )
    run_skipped = "also" if ctx.attr._run_skipped[FlagInfo].value else ""

    # `proctor test` checks the labels again when one of these has changed.
    sources = OutputGroupInfo(sources = ctx.files._platforms)
    return [DefaultInfo(files = depset([compiled])), sources, SelectedPlatformInfo(
        file = compiled,
        is_none = name in ("", "none"),
        run_skipped = "only" if ctx.attr._only_skipped[FlagInfo].value else run_skipped,
        scripts = [file for file in ctx.files._platforms if file.extension in ("sh", "bash", "env")],
    )]

selected_platform = rule(
    implementation = _selected_platform_impl,
    attrs = {
        "_only_skipped": attr.label(default = "//configs:only_skipped"),
        "_platform": attr.label(default = "//configs:platform"),
        "_platforms": attr.label(default = "//configs:platforms"),
        "_proctor": attr.label(default = "//runner:proctor", executable = True, cfg = "exec"),
        "_run_skipped": attr.label(default = "//configs:run_skipped"),
        "_shipped": attr.label(default = "//configs:shipped"),
    },
)

def platform_slice(ctx, spec):
    """Returns the file with the part of the platform that can touch the step.

    Args:
      ctx: The step's context.
      spec: The step's spec file.

    Returns:
      A JSON file.
    """
    platform = ctx.attr._platform[SelectedPlatformInfo]
    if platform.is_none:
        return platform.file
    part = ctx.actions.declare_file(ctx.label.name + ".platform.json")
    ctx.actions.run(
        executable = ctx.executable._proctor,
        arguments = ["slice-platform", platform.file.path, spec.path, part.path],
        inputs = [platform.file, spec],
        outputs = [part],
        # Setting up a sandbox takes several times as long as the action.
        execution_requirements = {"no-sandbox": ""},
        mnemonic = "ProctorSlice",
        progress_message = "Choosing the skips of %{label}",
    )
    return part
