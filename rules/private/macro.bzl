"""Turns a step's arguments, as users write them, into its rule's attributes."""

load(":step_defaults.bzl", "with_defaults")
load(":timeouts.bzl", "timeout_arguments")

_BAZEL_TAGS = ["manual", "exclusive", "exclusive-if-local", "external", "local", "block-network", "flaky", "small", "medium", "large", "enormous"]

def _check_category(name, category):
    if category in _BAZEL_TAGS or category.startswith(("no-", "requires-", "supports-", "cpu:", "resources:")):
        fail("%s: the category \"%s\" is a tag that changes what Bazel does; choose another word, and put that one in `tags` if you mean it" % (name, category))

def _is_found_at_run_time(wheel):
    return type(wheel) == "string" and ("*" in wheel or "${" in wheel or (wheel.startswith("/") and not wheel.startswith("//")))

def _is_a_label(requirement):
    if type(requirement) != "string" or requirement.startswith((":", "//", "@")):
        return True
    is_a_file = requirement.endswith((".txt", ".in", ".lock", ".whl")) and ":" not in requirement
    return is_a_file and not requirement.startswith(("-", ".")) and not _is_found_at_run_time(requirement)

def step_arguments(name, arguments):
    """Returns the attributes for a step's rule.

    Args:
      name: The step's name.
      arguments: Its other arguments.

    Returns:
      A dict for the rule.
    """
    attributes = {key: value for key, value in with_defaults(arguments).items() if value != None}
    attributes["name"] = name
    if attributes.get("category"):
        _check_category(name, attributes["category"])
        attributes["tags"] = attributes.get("tags", []) + [attributes["category"]]
    if type(attributes.get("workers")) == "int":
        attributes["workers"] = str(attributes["workers"])
    workers = attributes.get("workers", "auto")
    if type(workers) == "string" and workers.lower() != "auto" and not (workers.isdigit() and int(workers) > 0):
        fail("%s: `workers` is %r; write a number from 1, or \"auto\"" % (name, workers))
    for key in ("devices", "case_timeout"):
        if type(attributes.get(key)) in ("int", "float"):
            attributes[key] = str(attributes[key]) if attributes[key] else ""
    for key in ("archs", "expect_error_archs"):
        if type(attributes.get(key)) == "list":
            attributes[key] = [str(arch) for arch in attributes[key]]
    if type(attributes.get("wheels")) == "list":
        attributes["wheel_globs"] = [wheel for wheel in attributes["wheels"] if _is_found_at_run_time(wheel)]
        attributes["wheels"] = [wheel for wheel in attributes["wheels"] if not _is_found_at_run_time(wheel)]
    if type(attributes.get("requirements")) == "list":
        attributes["requirement_files"] = [entry for entry in attributes["requirements"] if _is_a_label(entry)]
        attributes["requirements"] = [entry for entry in attributes["requirements"] if not _is_a_label(entry)]
    return attributes | timeout_arguments(attributes)
