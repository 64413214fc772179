"""Command-line flags, with no dependency on skylib."""

FlagInfo = provider("A flag's value.", fields = ["value"])

def _flag_impl(ctx):
    return [FlagInfo(value = ctx.build_setting_value)]

string_flag = rule(implementation = _flag_impl, build_setting = config.string(flag = True))
bool_flag = rule(implementation = _flag_impl, build_setting = config.bool(flag = True))
