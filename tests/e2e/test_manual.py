"""The manual against the product: nothing is missing from it, and nothing in it is gone."""

import os
import re
import shlex
import shutil
import xml.etree.ElementTree as ET
from urllib.parse import unquote

import pytest
from manual_pages import PAGES, anchors, code_blocks, links, rows, terms
from product import DIST, ROOT, proctor, run
from results import read_cases


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CONTRIBUTING.md"], ids=lambda page: page.name)
def test_links_resolve(page):
    broken = []
    for link in links(page):
        if "://" in link:
            continue
        path, _, anchor = unquote(link).partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    assert broken == []


def test_the_readme_leads_to_every_page():
    linked = {link.partition("#")[0] for link in links(PAGES[0])}
    assert {f"docs/{page.name}" for page in PAGES[1:]} - linked == set()


def test_the_command_reference_has_each_command_and_option():
    commands = re.findall(r"^  (\w[\w-]*)  +[A-Z]", proctor("--help").stdout, re.M)
    assert terms("commands.md", "The `proctor` command", "Command") == sorted(commands)
    sections = [name for name in anchors("commands.md") if name.startswith("proctor-")]
    assert sorted(sections) == sorted(f"proctor-{command}" for command in commands)
    for command in commands:
        listing = proctor(command, "--help").stdout.partition("\nExample:")[0]
        names = re.findall(r"^  (--[\w-]+|\w+)", listing, re.M)
        expected = sorted(name if name[0] == "-" else name.upper() for name in names)
        assert terms("commands.md", f"proctor {command}", "Option") == expected, command


def test_each_commands_help_has_an_example_with_real_options():
    for command in terms("commands.md", "The `proctor` command", "Command"):
        example = proctor(command, "--help").stdout.partition("\nExample:")[2]
        (words,) = re.findall(rf"proctor {command} ([^\n)]+)", example)
        options = {word for word in shlex.split(words.partition(" -- ")[0]) if word[0] == "-"}
        assert options <= set(terms("commands.md", f"proctor {command}", "Option")), command


@pytest.mark.parametrize(
    "heading, text",
    [("The file", "zzzz: 1"), ("Overrides", "overrides: [zzzz: 1]"), ("Skips", "skips: [zzzz: 1]")],
)
def test_the_platform_reference_has_each_key(heading, text, tmp_path):
    (tmp_path / "lab.yaml").write_text(text)
    refusal = proctor("devices", "--platform=lab", "--platforms", tmp_path).stderr
    keys = refusal.strip().partition("the keys are ")[2].split(", ")
    assert terms("platforms.md", heading, "Key") == sorted(keys), refusal


def test_the_platform_reference_names_the_shipped_platforms():
    text = (ROOT / "docs/platforms.md").read_text()
    named = re.findall(r"`(\w+)`", re.search(r"The shipped platforms.*?\n\n", text, re.S)[0])
    assert {*named, "vendors"} == {path.stem for path in (DIST / "configs").glob("*.yaml")}


def test_the_rule_reference_has_each_rule_attribute_and_flag(empty_workspace):
    rules = re.findall(r"^(\w+) = ", (DIST / "rules/defs.bzl").read_text(), re.M)
    assert terms("rules.md", "The rules", "Rule") == sorted(rules)
    rules = [rule for rule in rules if rule.endswith("_test")]
    required = {
        "benchmark_test": 'reference = ["a"], candidate = ["b"]',
        "command_test": 'command = ["a"]',
        "numerics_test": 'reference = "a", candidate = "b"',
        "kernel_manifest_test": 'baseline = "a", target = "b"',
    }
    (empty_workspace.path / "bare.bzl").write_text(
        "def _nothing(ctx):\n    pass\nbare_test = rule(_nothing, test = True)\n"
    )
    (empty_workspace.path / "BUILD").write_text(
        f'load("@rules_proctor//rules:defs.bzl", {str(rules)[1:-1]})\n'
        'load(":bare.bzl", "bare_test")\n'
        + "".join(f'{r}(name = "{r}", {required.get(r, "")})\n' for r in [*rules, "bare_test"])
    )
    expression = "tests(//:all) + kind(_flag, @rules_proctor//configs:all)"
    query = empty_workspace.bazel("query", "--output=xml", "--xml:default_values", expression)
    assert query.returncode == 0, query.stderr
    attributes = {
        rule.get("name").partition(":")[2]: {
            part.get("name") for part in rule if "rule-" not in part.tag
        }
        for rule in ET.fromstring(query.stdout.partition("?>")[2])
    }
    bazels = attributes.pop("bare_test")
    shared = terms("rules.md", "Attributes of every step", "Attribute")
    some = rows("rules.md", "Attributes of some rules", "Attribute")
    assert {rule for row in some for rule in row[1]} == set(rules)
    for rule in rules:
        own = {name for name in attributes.pop(rule) - bazels if name[0] not in "$:_"}
        # The macros make these themselves.
        own -= {"wheel_globs", "run_timeout", "has_default_timeouts"}
        own -= {"is_one_of_many", "pytest_files", "requirement_files"}
        listed = [name for names, owners, _ in some if rule in owners for name in names]
        assert sorted(shared + listed) == sorted(own), rule
    assert terms("rules.md", "Under plain `bazel test`", "Flag") == sorted(attributes)


def test_the_commands_of_getting_started(tmp_path):
    blocks = code_blocks("getting_started.md")
    shutil.copy(DIST.with_suffix(".tar.gz"), tmp_path)
    script, shown = "", []
    for language, text in blocks:
        if language == "sh":
            script += f"{text}echo '(end of block)'\n"
            shown.append([])
        else:
            shown[-1] = text.splitlines()
    script = "exec 2>&1\ntrap 'echo \"(exit $?)\"' ERR\n" + script
    try:
        result = run("bash", "-c", script, cwd=tmp_path, env={"HOME": tmp_path / "home"})
    finally:
        run(os.environ["BAZEL"], "clean", "--expunge", cwd=tmp_path / "demo")
    outputs = result.stdout.split("(end of block)")[:-1]
    assert len(outputs) == len(shown) > 5, result.stdout
    for output, lines in zip(outputs, shown):
        is_red = any(line.startswith("FAILED") for line in lines)
        assert re.findall(r"\(exit (\d+)\)", output) == ["1"] * is_red, output
        for line in lines:
            assert re.search(".*".join(map(re.escape, line.split("..."))), output), (line, output)
    assert len(read_cases(tmp_path / "demo/report/junit.xml")) == 8
