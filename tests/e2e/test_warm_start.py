"""Workers share a step's imports, and nothing that each must have for itself."""

import sys

import pytest
from outside import write
from results import run_step

HEAVY = "import os, time; time.sleep(0.6); print(os.getpid(), file=open('imports', 'a'))\n"
CASES = """
import pytest
@pytest.mark.parametrize("i", range(6))
def test_a(i):
    check()
"""


def run_suite(folder, *words, framework="pytest", env=None):
    own = {"PROCTOR_CACHE": folder / ".cache", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": 1, **(env or {})}
    result = run_step(folder, *words, "--", sys.executable, "-m", framework, env=own)
    imports = folder / "imports"
    return result, len(imports.read_text().split()) if imports.exists() else 0


@pytest.mark.parametrize("words", [["--workers=3"], ["--isolate"], ["--isolate", "--workers=2"]])
def test_a_slow_import_is_done_once_after_what_the_conftest_sets(words, tmp_path):
    write(
        tmp_path,
        {
            "conftest.py": "import os, sys; os.environ['MODE'] = 'set'; sys.path.insert(0, 'src')",
            "src/heavy.py": HEAVY + "mode = os.environ['MODE']",
            "test_a.py": "import heavy\ndef check(): assert heavy.mode == 'set'" + CASES,
        },
    )
    result, imports = run_suite(tmp_path, *words)
    assert (result.code, len(result.cases), imports) == (0, 6, 1), result.log


def test_unittest_imports_once_too(tmp_path):
    cases = "".join(f"    def test_{i}(self): pass\n" for i in range(4))
    source = "import heavy, unittest\nclass Cases(unittest.TestCase):\n" + cases
    write(tmp_path, {"heavy.py": HEAVY, "test_a.py": source})
    result, imports = run_suite(tmp_path, "--workers=3", framework="unittest")
    assert (result.code, len(result.cases), imports) == (0, 4, 1), result.log


def test_restarts_after_the_first_are_warm(tmp_path):
    write(tmp_path, {"heavy.py": HEAVY, "test_a.py": "import heavy, os\ncheck = os.abort" + CASES})
    result, imports = run_suite(tmp_path)
    assert (list(result.outcomes.values()), imports) == (["error"] * 6, 2)


UNSHAREABLE = {
    "a thread": (
        "own = threading.Thread(target=time.sleep, args=[99], daemon=True); own.start()",
        "own.is_alive()",
    ),
    "an open file": ("own = open(__file__)", "own.read(1) and own.tell() == next(counter)"),
    "a child": ("own = subprocess.Popen(['sleep', '99'])", "os.waitpid(own.pid, os.WNOHANG)"),
    "a folder": ("own = tempfile.mkdtemp()", "own.startswith(os.environ['TMPDIR'])"),
    "a variable": ("own = os.getenv('MASTER_PORT')", "own == os.environ['MASTER_PORT']"),
    "its id": ("own = f'log-{os.getpid()}'", "own == f'log-{os.getpid()}'"),
    "a lock": (
        "own = multiprocessing.Semaphore(6)",
        "own.acquire() and own.get_value() == 6 - next(counter)",
    ),
    "a unique name": ("own = uuid.uuid4().hex", "os.makedirs(f'{own}/{next(counter)}') is None"),
    "a seed": ("random.seed(1); own = random.Random(1)", "own.random() == random.random()"),
}


@pytest.mark.parametrize("kind", UNSHAREABLE)
def test_what_a_process_holds_is_made_again_in_each_worker(kind, tmp_path):
    make, holds = UNSHAREABLE[kind]
    source = f"""
import itertools, multiprocessing, os, random, subprocess, tempfile, threading, time, uuid
import heavy, colorsys
counter = itertools.count(1)
{make}
time.sleep(0.6)
import wave
def check(): assert {holds}
"""
    write(tmp_path, {"heavy.py": HEAVY, "test_a.py": source + CASES})
    result, imports = run_suite(tmp_path, "--workers=3")
    assert (result.code, len(result.cases), imports) == (0, 6, 1), result.log
    assert "could not join" not in result.log


CLEAN_UPS = {
    "conftest.py": """
        import os, shutil
        def pytest_configure(): os.makedirs(f"own/{os.getpid()}")
        def pytest_unconfigure(): shutil.rmtree(f"own/{os.getpid()}")
    """,
    "site-packages/heavy.py": "import tempfile; own = tempfile.TemporaryDirectory()\n" + HEAVY,
}


@pytest.mark.parametrize("file", CLEAN_UPS)
def test_no_worker_cleans_up_what_another_still_needs(file, tmp_path):
    check = "def check(): assert 'own' not in vars(heavy) or os.path.isdir(heavy.own.name)"
    files = {"site-packages/heavy.py": HEAVY, "test_a.py": f"import heavy, os\n{check}{CASES}"}
    write(tmp_path, {**files, file: CLEAN_UPS[file]})
    result, _ = run_suite(tmp_path, "--isolate", env={"PYTHONPATH": tmp_path / "site-packages"})
    assert (result.code, len(result.cases)) == (0, 6), result.log


def test_the_usual_plugins_leave_imports_shared_and_a_conftests_port_stands(tmp_path):
    source = "import heavy, os\ndef check(): assert os.environ['MASTER_PORT'] == '1'" + CASES
    conftest = "import os; os.environ['MASTER_PORT'] = '1'"
    write(tmp_path, {"conftest.py": conftest, "heavy.py": HEAVY, "test_a.py": source})
    result, imports = run_suite(tmp_path, "--workers=3", env={"PYTEST_DISABLE_PLUGIN_AUTOLOAD": ""})
    assert (result.code, imports) == (0, 1), result.log


# Stands in for torch, whose look for a device opens the driver's files.
TORCH = """
import sys, time, types
_C = sys.modules["torch._C"] = types.ModuleType("torch._C")
_C._cuda_init = _C._cuda_getDeviceCount = original = lambda: globals().update(driver=open(__file__))
time.sleep(0.6)
import wave
"""


def test_workers_fork_just_before_torch_looks_for_a_device(tmp_path):
    source = """
import heavy, torch
print("once", file=open("imports", "a"))
torch._C._cuda_getDeviceCount()
def check():
    assert torch._C._cuda_init is torch._C._cuda_getDeviceCount is torch.original
    assert torch.driver.buffer.raw.tell() == len(read)
    read.append(torch.driver.buffer.raw.read(1))
read = []
"""
    write(tmp_path, {"heavy.py": HEAVY, "torch.py": TORCH, "test_a.py": source + CASES})
    result, imports = run_suite(tmp_path, "--workers=3")
    assert (result.code, len(result.cases), imports) == (0, 6, 2), result.log


def test_no_worker_forks_after_torch_has_looked_for_a_device_and_found_none(tmp_path):
    torch = "import os" + TORCH.replace("open(__file__)", "[os.getpid()]")
    source = """
import os, time, torch
torch._C._cuda_getDeviceCount()
time.sleep(0.6)
import colorsys
def check(): assert torch.driver == [os.getpid()]
"""
    write(tmp_path, {"site-packages/torch.py": torch, "test_a.py": source + CASES})
    result, _ = run_suite(tmp_path, "--workers=3", env={"PYTHONPATH": tmp_path / "site-packages"})
    assert (result.code, len(result.cases)) == (0, 6), result.log


def test_what_a_conftest_replaces_during_the_warm_start_stays_replaced(tmp_path):
    conftest = "import random; random.seed = lambda: 'own'"
    source = "import heavy, random\ndef check(): assert random.seed() == 'own'" + CASES
    write(tmp_path, {"conftest.py": conftest, "heavy.py": HEAVY, "test_a.py": source})
    result, imports = run_suite(tmp_path, "--workers=3")
    assert (result.code, len(result.cases), imports) == (0, 6, 1), result.log


# Stands in for Triton, as far as its key goes.
TRITON_CACHE = """
import functools
@functools.lru_cache()
def triton_key():
    print("hashed", file=open("imports", "a"))
    return "3.6.0-abc"
"""


def test_one_worker_hashes_triton_for_all_and_each_run_does_so_anew(tmp_path):
    source = (
        "from triton.runtime import cache\ndef check(): assert cache.triton_key() == '3.6.0-abc'"
    )
    write(tmp_path, {"triton/runtime/cache.py": TRITON_CACHE, "test_a.py": source + CASES})
    for runs in (1, 2):
        result, hashes = run_suite(tmp_path, "--workers=3")
        assert (result.code, len(result.cases), hashes) == (0, 6, runs), result.log


def test_a_case_that_clears_tritons_key_has_it_hashed_again(tmp_path):
    source = """
from triton.runtime import cache
def check(): cache.triton_key.cache_clear(); cache.triton_key()
"""
    write(tmp_path, {"triton/runtime/cache.py": TRITON_CACHE, "test_a.py": source + CASES})
    result, hashes = run_suite(tmp_path, "--workers=3")
    assert (result.code, hashes) == (0, 6), result.log


def test_each_worker_captures_its_own_output(tmp_path):
    source = "import heavy, os, time\ndef check():\n  print(os.getpid()); time.sleep(0.2)\n"
    write(tmp_path, {"heavy.py": HEAVY, "test_a.py": source + "  1 / 0" + CASES})
    result, _ = run_suite(tmp_path, "--workers=3")
    printed = [case.element.findtext("system-out").split() for case in result.cases]
    assert [len(words) for words in printed] == [1] * 6 and len({*map(tuple, printed)}) == 3


@pytest.mark.parametrize(
    "env",
    [
        {"PYTHONDONTWRITEBYTECODE": 1},
        {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": "/dev/null/unwritable"},
    ],
)
def test_bytecode_that_python_cannot_keep_is_kept_by_its_source(env, tmp_path):
    write(tmp_path, {"test_a.py": "from ops import check" + CASES})
    entries = []
    for value, code in [(1, 0), (1, 0), (0, 1)]:
        write(tmp_path, {"ops.py": "#" * 2000 + f"\ndef check(): assert {value}"})
        result, _ = run_suite(tmp_path, env=env)
        assert result.code == code
        entries.append(len(list(tmp_path.glob(".cache/bytecode-0/*"))))
    assert entries[0] > 0 and entries[1:] == [entries[0], entries[2]] and entries[2] > entries[1]
    assert "ops.py:2" in result.cases[0].text


def test_kept_bytecode_hides_no_warning_of_the_compiler(tmp_path):
    source = "#" * 2000 + "\ndef check(): return 1 is 1"
    write(tmp_path, {"test_a.py": "from ops import check" + CASES, "ops.py": source})
    for action, code in [("default", 0), ("error", 1)]:
        env = {"PYTHONDONTWRITEBYTECODE": 1, "PYTEST_ADDOPTS": f"-W {action}::SyntaxWarning"}
        result, _ = run_suite(tmp_path, env=env)
        assert result.code == code, result.log


def test_a_copy_that_falls_due_while_ctypes_is_imported_breaks_nothing(tmp_path):
    # An import inside a function makes no copy, so the first one is due within ctypes.
    conftest = "import time\ndef load(): time.sleep(0.6); import ctypes\nload()"
    write(tmp_path, {"conftest.py": conftest, "test_a.py": "check = int" + CASES})
    result, _ = run_suite(tmp_path, "--workers=2")
    assert (result.code, len(result.cases)) == (0, 6), result.log
