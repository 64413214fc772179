"""The program for --run_under that makes a step of any test target."""

load("@proctor_masks//:values.bzl", "VALUES")
load(":platform.bzl", "SelectedPlatformInfo")

def _adopt_impl(ctx):
    platform = ctx.attr._platform[SelectedPlatformInfo]
    executable = ctx.actions.declare_file(ctx.label.name)
    ctx.actions.symlink(output = executable, target_file = ctx.executable._runner, is_executable = True)
    spec = ctx.actions.declare_file(ctx.label.name + ".step.json")
    ctx.actions.write(spec, json.encode({"env": VALUES.items(), "framework": "command", "run_skipped": platform.run_skipped}))
    compiled = ctx.actions.declare_file(ctx.label.name + ".platform.json")
    ctx.actions.symlink(output = compiled, target_file = platform.file)

    # Bazel adds these to the inputs of every test, so no result outlives a skip or a device.
    files = [spec, compiled] + platform.scripts + ctx.files._devices
    return [DefaultInfo(executable = executable, runfiles = ctx.runfiles(files))]

adopt = rule(
    implementation = _adopt_impl,
    attrs = {
        "_devices": attr.label(default = "//configs:host_key"),
        "_platform": attr.label(default = "//configs:selected"),
        "_runner": attr.label(default = "//runner:step_runner", executable = True, cfg = "exec"),
    },
    executable = True,
)
