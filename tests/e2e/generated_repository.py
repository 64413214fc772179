"""A seeded git repository whose steps really fail when one of their sources is broken."""

import random

from product import run

PACKAGES = 4
STRUCTS = ["AddParam", "MulParam", "FusedParam"]
HEADER = """\
#pragma once
constexpr int kRank = 4;
struct AddParam {
  int add_shape[kRank];
};
struct MulParam {
  int mul_shape[kRank];
};
struct FusedParam {
  MulParam inner;
  int fused_shape[kRank];
};
"""
SIZES = {"AddParam": 16, "MulParam": 16, "FusedParam": 32}
# The first word is how many inputs it must find, unless that is `any`.
CHECK = """\
#!/bin/sh
count=$1; shift
[ "$count" = any ] || [ "$(find -L "$@" -name '*.txt' | wc -l)" = "$count" ] || exit 1
[ "$SETTING" != BROKEN ] && ! grep -R --include='*.txt' BROKEN "$@"
"""


def git(folder, *words):
    identity = ("-c", "user.name=test", "-c", "user.email=test@example.org")
    result = run("git", *identity, *words, cwd=folder)
    assert result.returncode == 0, result.stderr
    return result.stdout


def package_build(rng, index, root):
    earlier = [f"//p{i}:lib" for i in range(index) if rng.random() < 0.4]
    branch = f'select({{"//conditions:default": {earlier}}})'
    covered = f"src/op{rng.randrange(3)}"
    struct = STRUCTS[index % len(STRUCTS)]
    # Steps that read outside Bazel's graph see the real tree, and are never cached.
    outside = 'tags = ["external", "local"]'
    return f"""
load("//tools:value{rng.randrange(2)}.bzl", "VALUE")
package(default_visibility = ["//visibility:public"])
filegroup(name = "lib", srcs = ["lib.txt", ":made.txt"] + {branch})
genrule(name = "make", srcs = ["seed.txt"], outs = ["made.txt"], cmd = "cp $< $@")
command_test(name = "linked", command = ["tools/check.sh", "any", "."],
             data = ["//tools:check.sh", ":lib"])
command_test(name = "globbed", command = ["tools/check.sh", "2", "p{index}"],
             data = ["//tools:check.sh"] + glob(["data/**/*.txt"]))
command_test(name = "loaded", command = ["test", VALUE, "=", "fine"])
command_test(name = "covering", command = ["tools/check.sh", "2", "{root}/{covered}"],
             data = ["//tools:check.sh"], covers = ["{covered}/**", "p{index}/data"], {outside})
command_test(name = "compiled", command = ["g++", "-fsyntax-only", "-I{root}", "p{index}/size.cc"],
             data = ["size.cc"], covers = ["include/params.h#{struct}"], {outside})
"""


def generate(workspace, seed):
    """Commits the repository. Returns, for each kind of source, a function that breaks one."""
    rng = random.Random(seed)
    root = workspace.path
    files = {
        ".gitignore": "bazel-*\nproctor-out\n",
        ".bazelrc": "build --@rules_proctor//configs:platforms=//ci:platforms\n",
        "ci/BUILD": """
            filegroup(name = "platforms", srcs = ["lab.yaml"], visibility = ["//visibility:public"])
            command_test(name = "lint", command = ["true"], data = ["lab.yaml"])
        """,
        "ci/lab.yaml": "env: {SETTING: fine}\n",
        "include/params.h": HEADER,
        "tools/BUILD": 'exports_files(["check.sh"])',
        "tools/check.sh": CHECK,
    }
    for i in range(2):
        files[f"tools/value{i}.bzl"] = f'load(":inner{i}.bzl", "INNER")\nVALUE = INNER\n'
        files[f"tools/inner{i}.bzl"] = 'INNER = "fine"\n'
    for i in range(3):
        files.update({f"src/op{i}/{name}.txt": f"fine {i} {name}" for name in ["a", "deep/é b"]})
    for i in range(PACKAGES):
        files[f"p{i}/BUILD"] = package_build(rng, i, root)
        struct = STRUCTS[i % len(STRUCTS)]
        files[f"p{i}/size.cc"] = (
            f'#include "include/params.h"\nstatic_assert(sizeof({struct}) == {SIZES[struct]});\n'
        )
        for name in ["lib", "seed", "data/a", "data/deep/b"]:
            files[f"p{i}/{name}.txt"] = f"fine {i} {name}"
    workspace.write(files)
    git(root, "init", "-q")
    git(root, "add", "-A")
    git(root, "commit", "-qm", f"Seed {seed}")

    builds = "".join(text for name, text in files.items() if name.endswith("BUILD"))
    covered = [name for name in files if name.startswith("src/") and name[:7] in builds]
    loaded = [f"tools/inner{i}.bzl" for i in range(2) if f"value{i}.bzl" in builds]

    def edit(name, old="fine", new="BROKEN"):
        (root / name).write_text((root / name).read_text().replace(old, new))

    def package():
        return f"p{rng.randrange(PACKAGES)}"

    def widen():
        member = rng.choice(["add_shape", "mul_shape", "fused_shape"])
        edit("include/params.h", f"int {member}", f"long {member}")

    return {
        "input": lambda: edit(f"{package()}/{rng.choice(['lib', 'seed'])}.txt"),
        "covered file": lambda: edit(rng.choice(covered)),
        "rename": lambda: git(root, "mv", rng.choice(covered), "p0/data/moved.md"),
        "deletion": lambda: (root / package() / "data/deep/b.txt").unlink(),
        "new package": lambda: (root / package() / "data/deep/BUILD").touch(),
        "BUILD": lambda: edit(f"{package()}/BUILD"),
        "bzl": lambda: edit(rng.choice(loaded)),
        "struct": widen,
        "header": lambda: edit("include/params.h", "kRank = 4", "kRank = 5"),
        "platform": lambda: edit("ci/lab.yaml"),
    }
