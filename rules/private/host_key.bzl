"""Puts what a step depends on outside Bazel's graph into its cache key.

One action looks at the host on every command. Each step has an action that writes its key, which
runs only when the step's own inputs or its bucket have changed. runner/host_key explains both.
"""

load(":flags.bzl", "FlagInfo")
load(":host_repositories.bzl", "fingerprint")
load(":platform.bzl", "SelectedPlatformInfo")

# More of them cost time on every command; fewer make more steps' keys again when one is stale.
_BUCKETS = 32

_HostInfo = provider(
    "What the action that looks at the host leaves.",
    fields = {
        "buckets": "Files, each of which changes when the key of one of its steps no longer holds.",
        "devices": "A file that describes the devices and the driver.",
        "is_trusted": "Whether the host's files are taken never to change.",
        "state": "The path of a folder that the key actions and the steps share.",
    },
)

_KEY_TOOL = {"_key_tool": attr.label(default = "//runner:proctor", executable = True, cfg = "exec")}
_ON_THIS_HOST = {"local": "", "no-cache": ""}

HOST_KEY_ATTRIBUTES = _KEY_TOOL | {
    "_execution_platform": attr.label(default = "//configs:execution_platform", cfg = "exec", allow_single_file = True),
    "_host": attr.label(default = "//configs:host_key"),
}

def _platform_name_impl(ctx):
    file = ctx.actions.declare_file(ctx.label.name + ".txt")
    ctx.actions.write(file, str(ctx.fragments.platform.platform))
    return [DefaultInfo(files = depset([file]))]

platform_name = rule(
    implementation = _platform_name_impl,
    doc = "As a tool, it names the execution platform. The record of a pass here says nothing of a farm.",
    fragments = ["platform"],
)

def _steady_copy(ctx, fresh):
    # Bazel checks each user of a file that was written again, even to the same bytes. This copy is
    # the file's one user, and stays as it is.
    copy = ctx.actions.declare_file(fresh.basename.removesuffix(".fresh"))
    ctx.actions.expand_template(template = fresh, output = copy)
    return copy

def _shared_host_key_impl(ctx):
    platform = ctx.attr._platform[SelectedPlatformInfo]
    devices = ctx.actions.declare_file(ctx.label.name + ".devices.fresh")
    buckets = [ctx.actions.declare_file("%s.%d.fresh" % (ctx.label.name, i)) for i in range(_BUCKETS)]
    state = "%s/%s.state" % (devices.dirname, ctx.label.name)
    arguments = ctx.actions.args().add_all(["host-key", "--caller", ctx.file._caller, "--platform", platform.file])
    arguments.add_all(["--state", state, "--devices", devices])
    arguments.add_all(buckets, format_each = "--bucket=%s")
    ctx.actions.run(
        executable = ctx.executable._key_tool,
        arguments = [arguments],
        inputs = [ctx.file._caller, platform.file] + platform.scripts,
        outputs = [devices] + buckets,
        execution_requirements = _ON_THIS_HOST,
        mnemonic = "ProctorHostKey",
        progress_message = "Looking at the host",
    )
    host = _HostInfo(
        buckets = [_steady_copy(ctx, bucket) for bucket in buckets],
        devices = _steady_copy(ctx, devices),
        is_trusted = ctx.attr._trust_host[FlagInfo].value,
        state = state,
    )
    return [DefaultInfo(files = depset([host.devices])), host]

shared_host_key = rule(
    implementation = _shared_host_key_impl,
    doc = "Describes the devices, and finds the steps whose keys no longer hold.",
    attrs = _KEY_TOOL | {
        "_caller": attr.label(default = "@proctor_host//:caller.env", allow_single_file = True),
        "_platform": attr.label(default = "//configs:selected"),
        "_trust_host": attr.label(default = "//configs:trust_host"),
    },
)

def _file_option(file):
    return "--file=%s\t%s" % (file.short_path, file.path)

def host_key(ctx, label, runfiles, inherited):
    """Keys a step.

    Args:
      ctx: The step's context, with HOST_KEY_ATTRIBUTES.
      label: Its label, as its spec has it.
      runfiles: All else that it needs at run time.
      inherited: The names of the caller's variables that reach it.

    Returns:
      The file that stands for the host among its inputs, and the variables that tell the runner.
    """
    host = ctx.attr._host[_HostInfo]

    # Bazel runs an `external` test every time, so there is nothing to watch for.
    if host.is_trusted or "external" in ctx.attr.tags:
        return host.devices, {}

    key = ctx.actions.declare_file(ctx.label.name + ".host")
    bucket = hash(label) % _BUCKETS
    arguments = ctx.actions.args().add_all(["step-key", "--label", label, "--state", host.state, "--bucket", bucket, "--out", key])
    arguments.add_all(inherited, format_each = "--inherit=%s")
    arguments.add_all(ctx.attr.covers, format_each = "--covers=%s")
    arguments.add_all(["--test-env=%s=%s" % (name, fingerprint(value)) for name, value in ctx.configuration.test_env.items()])
    linked = [link.target_file for link in runfiles.symlinks.to_list() + runfiles.root_symlinks.to_list()]
    files = depset([ctx.executable._runner, ctx.file._execution_platform] + linked, transitive = [runfiles.files])
    listed = ctx.actions.args().add_all(files, map_each = _file_option)
    listed.use_param_file("--file-list=%s").set_param_file_format("multiline")
    ctx.actions.run(
        executable = ctx.executable._key_tool,
        arguments = [arguments, listed],
        inputs = depset([host.devices, host.buckets[bucket]], transitive = [files]),
        outputs = [key],
        execution_requirements = _ON_THIS_HOST,
        mnemonic = "ProctorStepKey",
        progress_message = "Checking what %{label} read",
    )
    return key, {"PROCTOR_STEP_HOST": key.short_path}
