"""What all commands of `proctor` have in common."""

import pytest
from product import proctor


@pytest.mark.parametrize("words", [("run", "--", "true"), ("report", "in.xml")])
def test_repeated_formats_add_up(words, tmp_path):
    (tmp_path / "in.xml").write_text('<testsuite><testcase name="a"/></testsuite>')
    result = proctor(words[0], "--formats=junit", "--formats=json", *words[1:], cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    written = {path.name for path in (tmp_path / "proctor-out").glob("[!.]*.*")}
    assert written == {"junit.xml", "summary.json"}
