"""Finds the variables and labels that a step's words refer to. The runner expands them."""

load("@proctor_defaults//:masks.bzl", "MASKS")

_STANDARD = ["PATH", "LD_LIBRARY_PATH", "PYTHONPATH", "VIRTUAL_ENV", "PROCTOR_PYTHON", "PROCTOR_LEASE_DIR"] + MASKS

# They say where pip finds packages, and reach a step that has `requirements`.
PIP_VARIABLES = ["PIP_" + name for name in (
    "CERT CLIENT_CERT CONFIG_FILE CONSTRAINT DEFAULT_TIMEOUT EXTRA_INDEX_URL FIND_LINKS INDEX_URL " +
    "NO_BINARY NO_BUILD_ISOLATION NO_INDEX ONLY_BINARY PRE PREFER_BINARY PROXY RETRIES TIMEOUT TRUSTED_HOST"
).split(" ")] + "HTTPS_PROXY HTTP_PROXY NETRC NO_PROXY REQUESTS_CA_BUNDLE SSL_CERT_FILE XDG_CONFIG_HOME http_proxy https_proxy no_proxy".split(" ")

# Bazel or the runner sets these.
_PROVIDED = ["PROCTOR_CHECKOUT", "PROCTOR_TMP", "PROCTOR_OUT", "PROCTOR_RESULT", "PROCTOR_DEVICE_COUNT", "TEST_TMPDIR", "TEST_SRCDIR", "TEST_WORKSPACE", "TEST_UNDECLARED_OUTPUTS_DIR", "XML_OUTPUT_FILE"]

def _after(word, opening):
    return word.replace("$$", " ").split(opening)[1:]

def _variables_in(word):
    return [rest.partition("}")[0].partition(":")[0] for rest in _after(word, "${")]

def inherited_variables(words, env, inherit_env):
    """Returns the names of the caller's variables that reach a step.

    Args:
      words: All its expanded words, but for those of `env`.
      env: Its `env`. A variable that it has set by then is not the caller's.
      inherit_env: Its `inherit_env`.

    Returns:
      A sorted list.
    """
    names = _STANDARD + inherit_env
    assigned = []
    for name, value in env.items():
        names += [used for used in _variables_in(value) if used not in assigned]
        assigned.append(name)
    for word in words:
        names += _variables_in(word)
    return sorted({name: None for name in names if name.replace("_", "a").isalnum() and name not in _PROVIDED})

def _only_file(info):
    files = info.files.to_list()
    return files[0] if len(files) == 1 else info.files_to_run.executable

def rootpaths(ctx, words, targets):
    """Returns each label in a $(rootpath ...), with its path from the workspace's root.

    Args:
      ctx: The step's context.
      words: All its expanded words.
      targets: The targets that they may name.

    Returns:
      A dict.
    """

    # A rule knows an alias only by its actual label, which `expand_location` refuses.
    by_label = {str(target.label): target[DefaultInfo] for target in targets}
    paths = {}
    for word in words:
        for rest in _after(word, "$(rootpath ") + _after(word, "$(location "):
            label = rest.partition(")")[0].strip()
            if label in by_label and _only_file(by_label[label]):
                paths[label] = _only_file(by_label[label]).short_path
                continue
            path = ctx.expand_location("$(rootpath %s)" % label, targets)

            # Bazel quotes it for a shell.
            paths[label] = path[1:-1].replace("'\\''", "'") if path.startswith("'") else path
    return paths
