"""Packs the release archive."""

_SCRIPT = """
set -eu
out=$1; shift
top=$(mktemp -d)
trap 'rm -rf "$top"' EXIT
while (($#)); do
  case $2 in bin/* | lib/*) mode=755 ;; *) mode=644 ;; esac
  install -D -m $mode "$1" "$top/rules_proctor/$2"
  shift 2
done
tar -C "$top" --sort=name --mtime=2020-01-01 --owner=0 --group=0 -c rules_proctor | gzip -n >"$out"
"""

def _release_archive_impl(ctx):
    placed = [(file, file.short_path) for file in ctx.files.srcs]
    placed += [(target.files.to_list()[0], path) for target, path in ctx.attr.renamed.items()]
    arguments = [ctx.outputs.out.path]
    for file, path in placed:
        arguments += [file.path, path]
    ctx.actions.run_shell(
        inputs = [file for file, _ in placed],
        outputs = [ctx.outputs.out],
        command = _SCRIPT,
        arguments = arguments,
        mnemonic = "ReleaseArchive",
        use_default_shell_env = True,
    )

release_archive = rule(
    implementation = _release_archive_impl,
    doc = "A reproducible .tar.gz whose top folder is `rules_proctor`.",
    attrs = {
        "out": attr.output(doc = "The archive."),
        "renamed": attr.label_keyed_string_dict(allow_files = True, doc = "Files, to their paths."),
        "srcs": attr.label_list(allow_files = True, doc = "Files that keep their paths."),
    },
)
