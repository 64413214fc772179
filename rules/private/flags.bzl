"""Command-line flags, with no dependency on skylib."""

load("@proctor_defaults//:scope.bzl", "SCOPE")

FlagInfo = provider("A flag's value.", fields = ["value"])

def _flag_impl(ctx):
    return [FlagInfo(value = ctx.build_setting_value)]

_ATTRIBUTES = {"scope": attr.string(doc = "Bazel reads it, if it is given outright.")}

_string_flag = rule(implementation = _flag_impl, attrs = _ATTRIBUTES, build_setting = config.string(flag = True))
_bool_flag = rule(implementation = _flag_impl, attrs = _ATTRIBUTES, build_setting = config.bool(flag = True))

# Bazel 9 builds //rules:adopt as a tool, and may be told to give tools only flags of this scope.
def string_flag(name, **kwargs):
    _string_flag(name = name, **(kwargs | SCOPE))

def bool_flag(name, **kwargs):
    _bool_flag(name = name, **(kwargs | SCOPE))

def label_flag(name, **kwargs):
    native.label_flag(name = name, **(kwargs | SCOPE))
