"""A step that fails if a candidate command is slower than a reference."""

load(":attributes.bzl", "PYTHON_ATTRIBUTES")
load(":macro.bzl", "step_arguments")
load(":step.bzl", "describe_step", "literal", "python_fields", "python_inputs", "step_rule")
load(":timeouts.bzl", "timeout_arguments")

def _benchmark_test_impl(ctx):
    if ctx.attr.sanitizer:
        fail("a sanitizer's timings mean nothing; remove `sanitizer`")
    command = ["$(rootpath %s)" % ctx.attr._proctor.label, "benchmark-step"]
    for name in ("budget", "tolerance"):
        if getattr(ctx.attr, name):
            command.append(literal("--%s=%s" % (name, getattr(ctx.attr, name))))
    command += ["--reference-words=%d" % len(ctx.attr.reference), "--candidate-words=%d" % len(ctx.attr.candidate)]
    command += ["--"] + ctx.attr.reference + ctx.attr.candidate
    return describe_step(ctx, "benchmark", {"command": command} | python_fields(ctx), [ctx.attr._proctor] + python_inputs(ctx))

proctor_benchmark_test = step_rule(_benchmark_test_impl, PYTHON_ATTRIBUTES | {
    "budget": attr.string(doc = "Seconds for all rounds; by default 120."),
    "candidate": attr.string_list(mandatory = True, allow_empty = False, doc = "The program under test, and its words."),
    "reference": attr.string_list(mandatory = True, allow_empty = False, doc = "The accepted program, and its words."),
    "tolerance": attr.string(doc = "The slowdown allowed; by default `2%`."),
})

def benchmark_test(name, **kwargs):
    """Declares the step. docs/speed_gate.md describes it.

    Args:
      name: The step's name.
      **kwargs: Its attributes.
    """
    if type(kwargs.get("budget")) in ("int", "float"):
        kwargs["budget"] = str(kwargs["budget"])
    if type(kwargs.get("tolerance")) in ("int", "float"):
        fail("%s: write `tolerance` as a string with its sign, such as \"2%%\"" % name)
    attributes = step_arguments(name, kwargs)
    if not any([attributes.get(key) for key in ("device_memory", "devices", "exclusive")]):
        # It waits for the host. Bazel runs it alone, so that no step spends its timeout waiting for it.
        attributes["tags"] = attributes.get("tags", []) + ["exclusive-if-local"]
        if "run_timeout" not in attributes:
            attributes |= timeout_arguments(attributes | {"exclusive": True})
    proctor_benchmark_test(**attributes)
