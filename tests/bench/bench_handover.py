"""How long a device lies idle between one step's end and the next one's start, beside flock(1)."""

from __future__ import annotations

import os
import signal
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from outside_workspace import PROCTOR

WAITERS = 100
SAMPLES = 40


def gaps_ms(holder_words: list[list[str]], folder: Path, kill_holder: bool) -> list[float]:
    """Queues the holders up, then ends one after another: its command, or the holder itself."""
    news = folder / "news"
    os.mkfifo(news)
    # Each command announces itself and the number of its holder.
    (folder / "step.sh").write_text(
        f"trap 'exit 0' USR1; echo $$ $1 >{news}; read -r _ <{folder}/never"
    )
    os.mkfifo(folder / "never")
    never = os.open(folder / "never", os.O_RDWR)
    env = {**os.environ, "PROCTOR_LEASE_DIR": str(folder)}
    holders = [
        subprocess.Popen(
            [*words, "sh", "step.sh", str(number)],
            cwd=folder,
            env=env,
            stdout=subprocess.DEVNULL,
            process_group=0,
        )
        for number, words in enumerate(holder_words)
    ]
    gaps = []
    try:
        with open(os.open(news, os.O_RDWR)) as announcements:
            command, holder = map(int, announcements.readline().split())
            time.sleep(2)
            for _ in range(SAMPLES):
                time.sleep(0.05)
                start = time.perf_counter()
                if kill_holder:
                    holders[holder].kill()
                else:
                    os.kill(command, signal.SIGUSR1)
                command, holder = map(int, announcements.readline().split())
                gaps.append((time.perf_counter() - start) * 1000)
    finally:
        for process in holders:
            # The whole group, since flock passes no signal on to its command.
            os.killpg(process.pid, signal.SIGTERM)
            process.wait()
        os.close(never)
    return gaps


def main() -> None:
    run = [PROCTOR, "run", "--platform=pool", "--platforms=.", "--devices=1"]
    leasers = [[*run, f"--out=out{number}", "--"] for number in range(WAITERS)]
    print(f"One device, {WAITERS} waiters, {SAMPLES} hand-overs")
    peer = 0.0
    for name, holders, kill_holder in [
        ("flock, step ends", [["flock", "-o", "lock"]] * WAITERS, False),
        ("proctor, step ends", leasers, False),
        ("proctor, holder killed", leasers, True),
    ]:
        with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
            Path(folder, "pool.yaml").write_text("vendor: ascend\ndevices: [0]\n")
            gaps = gaps_ms(holders, Path(folder), kill_holder)
        median = statistics.median(gaps)
        peer = peer or median
        ratio = median / peer
        print(f"{name:24}median {median:5.1f} ms ({ratio:.1f} x flock), worst {max(gaps):.1f} ms")


if __name__ == "__main__":
    main()
