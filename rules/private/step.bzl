"""Describes a step to the runner. It decides nothing."""

load(":attributes.bzl", "SPEC_ATTRIBUTES", "STEP_ATTRIBUTES")
load(":host_key.bzl", "HOST_KEY_ATTRIBUTES", "host_key")
load(":platform.bzl", "SelectedPlatformInfo", "platform_slice")
load(":references.bzl", "PIP_VARIABLES", "inherited_variables", "rootpaths")

# The fields of a spec whose words the runner expands.
_EXPANDED = ["build_dir", "command", "cwd", "flags", "host_inputs", "imports", "junit", "launcher", "paths", "requirements", "root", "setup", "source", "wheels"]

def literal(text):
    """Returns the word that the runner expands to `text`."""
    return text.replace("$", "$$")

def python_fields(ctx):
    """Returns the spec's fields for PYTHON_ATTRIBUTES."""
    return {
        "imports": ctx.attr.imports,
        "interpreter": ctx.executable.interpreter.short_path if ctx.attr.interpreter else "",
        "requirements": ["./" + literal(file.short_path) for file in ctx.files.requirement_files] + ctx.attr.requirements,
        "wheels": [literal(file.short_path) for file in ctx.files.wheels] + ctx.attr.wheel_globs,
    }

def python_inputs(ctx):
    """Returns the targets that PYTHON_ATTRIBUTES name."""
    return ctx.attr.wheels + ctx.attr.requirement_files + ([ctx.attr.interpreter] if ctx.attr.interpreter else [])

def _runfiles(ctx, files, targets):
    infos = [target[DefaultInfo] for target in targets]
    direct = ctx.runfiles(files, transitive_files = depset(transitive = [info.files for info in infos]))
    return direct.merge_all([info.default_runfiles for info in infos])

def describe_step(ctx, framework, fields, inputs = []):
    """Returns the providers of a step.

    Args:
      ctx: The context of a rule made by `step_rule`.
      framework: `pytest`, `unittest`, `gtest`, `ctest`, `command`, `benchmark`, or `tool` for one of our own commands.
      fields: The spec's fields that are particular to the rule; see runner/spec/step_spec.h.
      inputs: Targets that it needs at run time, beside `data`.

    Returns:
      A list for the rule to return.
    """
    if framework in ("benchmark", "command", "tool") and ctx.attr.shard_count > 1:
        fail("`shard_count` splits cases, and this step runs whole; make several steps")
    if ctx.attr.expect_error and ctx.attr.shard_count > 1:
        fail("no shard can tell whether another saw `expect_error`; remove `shard_count`")
    if ctx.attr.retries < 0:
        fail("`retries` is negative; write 0 or more")
    platform = ctx.attr._platform[SelectedPlatformInfo]
    spec = {name: getattr(ctx.attr, name) for name in SPEC_ATTRIBUTES} | fields
    words = []
    for name in _EXPANDED:
        value = spec.get(name, [])
        words += [value] if type(value) == "string" else value
    targets = {target: None for target in ctx.attr.data + inputs}.keys()
    spec.update(
        args = ctx.attr.args,
        build_file = ctx.build_file_path,
        case_timeout = float(ctx.attr.case_timeout or 0),
        env = ctx.attr.env.items(),
        framework = framework,
        label = str(ctx.label) if ctx.label.workspace_name else "//%s:%s" % (ctx.label.package, ctx.label.name),
        package = (("../%s/" % ctx.label.workspace_name) if ctx.label.workspace_name else "") + ctx.label.package,
        rootpaths = rootpaths(ctx, words + ctx.attr.env.values(), targets),
        run_skipped = platform.run_skipped,
    )
    spec_file = ctx.actions.declare_file(ctx.label.name + ".step.json")
    ctx.actions.write(spec_file, json.encode({key: value for key, value in spec.items() if value}))
    slice_file = platform_slice(ctx, spec_file)

    # With the step's own name, it could hide a folder or a module of its package.
    executable = ctx.actions.declare_file(ctx.label.name + ".step")
    ctx.actions.symlink(output = executable, target_file = ctx.executable._runner, is_executable = True)
    inherited = inherited_variables(words, ctx.attr.env, ctx.attr.inherit_env + (PIP_VARIABLES if spec.get("requirements") else []))
    files = [spec_file, slice_file] + platform.scripts
    environment = {"PROCTOR_SLICE": slice_file.short_path, "PROCTOR_SPEC": spec_file.short_path}
    if hasattr(ctx.file, "_compare_library"):
        files.append(ctx.file._compare_library)
        environment["PROCTOR_COMPARE_LIBRARY"] = ctx.file._compare_library.short_path
    runfiles = _runfiles(ctx, files, targets)
    key, key_variables = host_key(ctx, spec["label"], runfiles, inherited)
    return [
        # With no default outputs, Bazel logs two events fewer for each step.
        DefaultInfo(files = depset(), executable = executable, runfiles = runfiles.merge(ctx.runfiles([key]))),
        RunEnvironmentInfo(
            environment = environment | key_variables,
            inherited_environment = inherited + (["PROCTOR_TEST_TIMEOUT"] if ctx.attr.run_timeout else []),
        ),
        # An interrupt then leaves the step time to report what it has finished.
        testing.ExecutionInfo(
            {"supports-graceful-termination": ""},
            exec_group = "device" if ctx.attr.devices else "test",
        ),
    ]

def step_rule(implementation, attrs):
    """Returns a test rule with the attributes of every step, and `attrs`."""
    return rule(
        implementation = implementation,
        attrs = STEP_ATTRIBUTES | HOST_KEY_ATTRIBUTES | attrs,
        exec_groups = {"device": exec_group()},
        test = True,
    )
