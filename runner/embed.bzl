"""Puts files inside a binary."""

_SOURCE = """#include "runner/base/embedded_file.h"
namespace proctor {{
std::span<const EmbeddedFile> {function}() {{
  using namespace std::literals;
  static constexpr EmbeddedFile kFiles[] = {{"""

_SCRIPT = r"""
out=$1 head=$2; shift 2
{
  echo "$head"
  while (($#)); do
    echo "{\"$1\"sv, \"\""
    od -An -v -tx1 "$2" | sed 's/ /\\x/g; s/.*/"&"/'
    echo '""sv},'
    shift 2
  done
  echo '}; return kFiles; } }'
} >"$out"
"""

def _embedded_files_impl(ctx):
    out = ctx.actions.declare_file(ctx.label.name + ".cc")
    arguments = [out.path, _SOURCE.format(function = ctx.attr.function)]
    for file in ctx.files.srcs:
        arguments += [file.short_path.split(ctx.attr.relative_to + "/", 1)[1], file.path]
    ctx.actions.run_shell(
        inputs = ctx.files.srcs,
        outputs = [out],
        command = _SCRIPT,
        arguments = arguments,
        mnemonic = "Embed",
        use_default_shell_env = True,
    )
    return [DefaultInfo(files = depset([out]))]

embedded_files = rule(
    implementation = _embedded_files_impl,
    doc = "Writes a C++ file that defines `std::span<const EmbeddedFile> proctor::FUNCTION()`.",
    attrs = {
        "function": attr.string(mandatory = True, doc = "The function's name."),
        "relative_to": attr.string(mandatory = True, doc = "The folder that names start from."),
        "srcs": attr.label_list(allow_files = True, doc = "The files."),
    },
)
