"""Attributes that several steps share."""

def _joined(shared, own):
    if type(shared) == "dict" and type(own) == "dict":
        return shared | own
    if type(shared) in ("list", "select") and type(own) in ("list", "select"):
        return shared + own
    return own

def _merged(defaults, arguments):
    if defaults == None:
        return dict(arguments)
    if not hasattr(defaults, "step_attributes"):
        fail("`defaults` takes what `step_defaults(...)` returns")
    merged = dict(defaults.step_attributes)
    for key, value in arguments.items():
        merged[key] = _joined(merged.get(key), value)
    return merged

def step_defaults(defaults = None, **kwargs):
    """Returns a value for the `defaults` of steps.

    Args:
      defaults: Other defaults to start from.
      **kwargs: Attributes of the steps. A step's own lists and dicts add to these.

    Returns:
      An opaque value.
    """
    for key in ("name", "srcs"):
        if key in kwargs:
            fail("steps cannot share `%s`; write it in each step" % key)
    return struct(step_attributes = _merged(defaults, kwargs))

def with_defaults(arguments):
    """Returns a step's arguments, with its `defaults` and `paths_prefix` worked in.

    Args:
      arguments: As the user wrote them.

    Returns:
      A dict.
    """
    own = dict(arguments)
    merged = _merged(own.pop("defaults", None), own)
    prefix = merged.pop("paths_prefix", None)
    if prefix and merged.get("paths"):
        merged["paths"] = [prefix.removesuffix("/") + "/" + path for path in merged["paths"]]
    return merged
