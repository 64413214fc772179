"""`requirements`, with real pip and a folder of small wheels in place of an index."""

import shutil
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version

import pytest
from cached_runs import bazel_test, host_folder
from outside import write
from results import run_step


def make_wheel(folder, name, number, needs=(), files=None, scripts=""):
    info = f"{name}-{number}.dist-info"
    metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {number}\n"
    members = {
        f"{name}.py": f"VERSION = {number!r}\ndef main(): print('{name} is', VERSION)",
        f"{info}/METADATA": metadata + "".join(f"Requires-Dist: {need}\n" for need in needs),
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{info}/entry_points.txt": f"[console_scripts]\n{scripts}",
        f"{info}/RECORD": "",
    } | (files or {})
    folder.mkdir(exist_ok=True)
    with zipfile.ZipFile(folder / f"{name}-{number}-py3-none-any.whl", "w") as wheel:
        for path, text in members.items():
            wheel.writestr(path, text)


def offline(folder):
    return {
        "PIP_NO_INDEX": "1",
        "PIP_FIND_LINKS": folder / "wheels",
        "PROCTOR_CACHE": folder / "cache",
    }


def check(folder, code, *requirements, out=None, env=None):
    words = [f"--requirements={entry}" for entry in requirements]
    words += ["--", sys.executable, "-c", code]
    return run_step(out or folder, *words, env=offline(folder) | (env or {}))


def test_a_pin_hides_the_interpreters_package_and_a_satisfied_one_is_not_fetched(tmp_path):
    installed = version("sortedcontainers")
    make_wheel(tmp_path / "wheels", "sortedcontainers", "0.1")
    hook = {"kern.pth": "import sys; sys.saw_the_pth = True"}
    needs = ["numpy", "sortedcontainers<1"]
    make_wheel(tmp_path / "wheels", "kern", "1", needs, hook, "kern = kern:main")
    cases = """
        import subprocess, sys, numpy, sortedcontainers
        def test_pin(): assert sortedcontainers.VERSION == "0.1" and sys.saw_the_pth
        def test_own(): assert numpy.__file__.startswith(sys.prefix)
        def test_script(): assert subprocess.check_output("kern") == b"kern is 1\\n"
    """
    write(tmp_path, {"test_a.py": cases})
    words = ["--requirements=kern", "--", sys.executable, "-m", "pytest", "-pno:hypothesispytest"]
    first = run_step(tmp_path, *words, env=offline(tmp_path))
    assert set(first.outcomes.values()) == {"passed"} and len(first.cases) == 3, first.log
    assert version("sortedcontainers") == installed
    shutil.rmtree(tmp_path / "wheels")
    second = run_step(tmp_path, *words, env=offline(tmp_path))
    assert second.code == 0 and "Requirements: kern==1, sortedcontainers==0.1" in second.log


def test_steps_that_start_at_once_install_once(tmp_path):
    make_wheel(tmp_path / "wheels", "kern", "1")

    def step(number):
        (out := tmp_path / str(number)).mkdir()
        return check(tmp_path, "import kern", "kern", out=out)

    with ThreadPoolExecutor(4) as pool:
        runs = list(pool.map(step, range(4)))
    assert [run.code for run in runs] == [0] * 4
    assert sum("Successfully installed" in run.log for run in runs) == 1


def test_an_edit_to_an_included_list_counts_and_a_new_way_of_saving_does_not(tmp_path):
    for number in "12":
        make_wheel(tmp_path / "wheels", "kern", number)
    write(tmp_path, {"ci/all.txt": "-r pins.txt  # shared\n", "ci/pins.txt": "kern==1\n"})
    assert check(tmp_path, "import kern; assert kern.VERSION == '1'", "ci/all.txt").code == 0
    (tmp_path / "ci/pins.txt").write_text("\ufeff# pins\r\n\r\nkern==1\r\n", "utf-16-le")
    assert "Successfully" not in check(tmp_path, "import kern", "ci/all.txt").log
    write(tmp_path, {"ci/pins.txt": "kern==2\n", "src/kern.py": "VERSION = 'source'"})
    assert check(tmp_path, "import kern; assert kern.VERSION == '2'", "ci/all.txt").code == 0
    code = "import kern; assert kern.VERSION == 'source'"
    assert check(tmp_path, code, "ci/all.txt", env={"PYTHONPATH": tmp_path / "src"}).code == 0


@pytest.mark.parametrize(
    ("entry", "reason"),
    [
        ("kern==9", "No matching distribution found for kern==9"),
        ("gone.txt", "Could not open requirements file"),
        ("--target elsewhere", "outside the step's overlay"),
    ],
)
def test_a_failure_is_an_error_with_the_reason(tmp_path, entry, reason):
    result = check(tmp_path, "open('ran', 'w')", entry)
    (case,) = result.cases
    assert (result.code, case.outcome) == (1, "error") and reason in case.message, result.log
    assert not (tmp_path / "ran").exists()


def test_pips_settings_cannot_send_the_packages_elsewhere(tmp_path):
    make_wheel(tmp_path / "wheels", "kern", "1")
    write(tmp_path, {"pip.conf": f"[install]\nprefix = {tmp_path}/else\nroot = {tmp_path}/else"})
    result = check(tmp_path, "import kern", "kern", env={"PIP_CONFIG_FILE": tmp_path / "pip.conf"})
    assert result.code == 0 and not (tmp_path / "else").exists(), result.log


def test_a_password_in_a_list_reaches_no_report(tmp_path):
    write(tmp_path, {"pins.txt": "two words @ https://lab:opensesame@mirror.invalid/kern.whl"})
    result = check(tmp_path, "pass", "pins.txt")
    assert "***@mirror.invalid" in result.cases[0].message, result.log
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert [path.name for path in files if b"opensesame" in path.read_bytes()] == ["pins.txt"]


def test_what_was_resolved_is_in_the_cache_key(empty_workspace):
    build = """
        command_test(
            name = "kern",
            command = ["python3", "-c", "import kern; assert kern.VERSION == '1'"],
            requirements = [":requirements.txt"],
        )
    """
    empty_workspace.write({"BUILD": build, "requirements.txt": "kern\n"})
    with host_folder() as folder:
        (folder / "cache").mkdir()
        make_wheel(folder / "wheels", "kern", "1")
        flags = ["--test_env=PROCTOR_CACHE", f"--sandbox_writable_path={folder}/cache"]

        def verdict():
            return bazel_test(empty_workspace, "//:kern", *flags, env=offline(folder))["kern"]

        assert [verdict(), verdict()] == ["ran", "cached"]
        (resolved,) = folder.glob("cache/requirements/*.txt")
        resolved.write_text("kern==0\n")
        assert verdict() == "ran"
        shutil.rmtree(folder / "cache/requirements")
        make_wheel(folder / "wheels", "kern", "2")
        assert verdict() == "failed"


def test_a_shim_is_asked_for_its_python_only_once(tmp_path):
    make_wheel(tmp_path / "wheels", "kern", "1")
    shim = f'#!/bin/sh\necho >>{tmp_path}/calls\nexec {sys.executable} "$@"\n'
    write(tmp_path, {"shims/python3": shim})
    env = offline(tmp_path) | {"PATH": f"{tmp_path}/shims:/usr/bin:/bin"}
    result = run_step(
        tmp_path, "--requirements=kern", "--", "python3", "-c", "import kern", env=env
    )
    assert (result.code, (tmp_path / "calls").read_text()) == (0, "\n"), result.log
