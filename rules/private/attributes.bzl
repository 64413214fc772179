"""The attributes that steps share."""

load(":timeouts.bzl", "TIMEOUT_ATTRIBUTES")

# They go into the spec as they are.
SPEC_ATTRIBUTES = TIMEOUT_ATTRIBUTES | {
    "archs": attr.string_list(doc = "Device architectures that it runs on, such as `80` or `>=90`."),
    "category": attr.string(doc = "A tag, and a grouping in reports."),
    "cwd": attr.string(doc = "The working directory; by default the workspace's root."),
    "device_memory": attr.string(doc = "Free memory that it needs on each device."),
    "devices": attr.string(doc = "How many devices to lease: `2`, `2-4` or `all`."),
    "exclusive": attr.bool(doc = "Whether it must be alone on its devices."),
    "expect_error": attr.string(doc = "The `Type: message` that it must fail with; `re:` for a pattern."),
    "expect_error_archs": attr.string_list(doc = "Where that error is expected; elsewhere it must pass."),
    "flags": attr.string_list(doc = "Words for the framework, each passed whole."),
    "host_inputs": attr.string_list(doc = "Files or folders that count in the cache though the step does not read them itself."),
    "launcher": attr.string_list(doc = "Words before the command."),
    "locks": attr.string_list(doc = "Names that only one step on the host may hold."),
    "min_passed": attr.int(doc = "Fewer passes is a failure."),
    "retries": attr.int(doc = "Further tries for a failed case."),
    "sanitizer": attr.string(doc = "The tool of compute-sanitizer to run under.", values = ["", "memcheck", "racecheck", "initcheck", "synccheck"]),
    "setup": attr.string_list(doc = "Commands to run first."),
    "soft": attr.bool(doc = "Whether a failure is reported without failing the run."),
    "source": attr.string_list(doc = "Shell scripts, with any arguments, whose exports are taken over."),
    "spread_workers": attr.bool(doc = "Whether each worker sees just one of its devices."),
    "unset_env": attr.string_list(doc = "Variables to remove last."),
    "workers": attr.string(doc = "How many processes run its cases: a number, or `auto`."),
}

STEP_ATTRIBUTES = SPEC_ATTRIBUTES | {
    "case_timeout": attr.string(doc = "Seconds for one case."),
    "covers": attr.string_list(doc = "Sources outside Bazel's graph that it tests."),
    "data": attr.label_list(allow_files = True, doc = "Input files."),
    "env": attr.string_dict(doc = "Variables to set, top to bottom."),
    "inherit_env": attr.string_list(doc = "Variables to pass on from the caller, if set."),
    # Bazel looks for these two by name. Without them `bazel coverage` writes empty reports.
    "_collect_cc_coverage": attr.label(default = "@bazel_tools//tools/test:collect_cc_coverage", executable = True, cfg = "exec"),
    "_lcov_merger": attr.label(default = configuration_field("coverage", "output_generator"), executable = True, cfg = "exec"),
    "_platform": attr.label(default = "//configs:selected"),
    "_proctor": attr.label(default = "//runner:proctor", executable = True, cfg = "exec"),
    "_runner": attr.label(default = "//runner:step_runner", executable = True, cfg = "exec"),
}

ALLOW_EMPTY = attr.bool(doc = "Whether a step that tests nothing is a skip, and no error.")

PYTHON_ATTRIBUTES = {
    "imports": attr.string_list(doc = "Folders to put on the import path, from the package."),
    "interpreter": attr.label(allow_files = True, executable = True, cfg = "target", doc = "The Python to run."),
    "requirement_files": attr.label_list(allow_files = True, doc = "The members of `requirements` that are labels."),
    "requirements": attr.string_list(doc = "Python packages to install for this step alone, as pip takes them."),
    "wheel_globs": attr.string_list(doc = "The members of `wheels` that are found at run time."),
    "wheels": attr.label_list(allow_files = [".whl"], doc = "Wheels to install for this step alone."),
    "_compare_library": attr.label(default = "//runner:compare_library", allow_single_file = True, cfg = "exec"),
}
