"""What all commands of `proctor` have in common."""

import pytest
from product import PROCTOR, proctor, run
from sample_reports import case, failure, step, write


@pytest.mark.parametrize("words", [("run", "--", "true"), ("report", "in.xml")])
def test_repeated_formats_add_up(words, tmp_path):
    write(tmp_path / "in.xml", step("//:t", [case("a")]))
    result = proctor(words[0], "--formats=junit", "--formats=json", *words[1:], cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    written = {path.name for path in (tmp_path / "proctor-out").glob("[!.]*.*")}
    assert written == {"junit.xml", "summary.json"}


@pytest.mark.parametrize(
    "command, code",
    [("completion bash", 2), ("audit --suggest --platform=cpu red.xml", 2), ("report red.xml", 1)],
)
def test_a_lost_output_is_an_error_where_it_is_the_result(command, code, tmp_path):
    write(tmp_path / "red.xml", step("//:t", [case("a", failure("no"), case_id="t.py::a")]))
    result = run("sh", "-c", f'"$0" {command} >/dev/full', PROCTOR, cwd=tmp_path)
    assert result.returncode == code
    assert ("cannot write to standard output" in result.stderr) == (code == 2), result.stderr


@pytest.mark.parametrize(
    "words",
    [
        ("run", "--min-passed", "", "--", "true"),
        ("run", "--timeout", "", "--", "true"),
        ("compare", "--atol", "", "ref.npy", "out.npy"),
    ],
)
def test_an_empty_number_is_refused(words, tmp_path):
    result = proctor(*words, cwd=tmp_path)
    assert result.returncode == 2 and f"{words[1]}: it needs a number" in result.stderr
