# SPDX-License-Identifier: GPL-2.0-only
"""Running the benchmark's guests."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import cells
from results import Results

BENCH = Path(__file__).resolve().parents[1]
IN_GUEST = "tools/testing/bench"


class Job(NamedTuple):
    """A run of tools/testing/vm/run. It may use the whole host if it is alone."""
    title: str
    arguments: list[str]
    plan: str = ""
    alone: bool = False


def in_one_guest(provider: str, wanted: dict[str, list[cells.Cell]], brief: bool) -> list[Job]:
    """Return the jobs for these cells: wall time needs a guest of its own."""
    command = ["--", f"{IN_GUEST}/guest", provider, "/out/plan"]
    counted = {meter: some for meter, some in wanted.items() if meter != "latency" and some}
    jobs = []
    if counted:
        jobs.append(Job(f"{provider}: {', '.join(counted)}", ["--icount", *command],
                        "".join(cells.plan(counted, brief))))
    if wanted.get("latency"):
        # CPUs that take turns would distort it. A brief run is a test, and cannot risk an oops.
        threads = "--take-turns" if brief else "--parallel"
        jobs.append(Job(f"{provider}: wall time", ["--cpus", "2", threads, *command],
                        "".join(cells.plan({"latency": wanted["latency"]}, brief)), alone=True))
    return jobs


def memory(provider: str) -> Job:
    return Job(f"{provider}: memory", ["--cpus", "1", "--memory", "1024",
                                       "--peer", f"{IN_GUEST}/memory server {provider}",
                                       "--", f"{IN_GUEST}/memory", "client", provider])


def two_hosts(provider: str) -> Job:
    return Job(f"{provider}: two hosts", ["--cpus", "1",
                                          "--peer", f"{IN_GUEST}/two-hosts server {provider}",
                                          "--", f"{IN_GUEST}/two-hosts", "client", provider])


class Guests:
    def __init__(self, at_once: int) -> None:
        self.at_once = at_once
        self.module = Path(subprocess.run([BENCH / "build"], stdout=subprocess.PIPE, text=True,
                                          check=True).stdout.strip())

    def about(self) -> dict[str, str]:
        def output(*command: str) -> list[str]:
            return subprocess.check_output(command, text=True).split()

        return {"kernel": output("modinfo", "-F", "vermagic", str(self.module))[0],
                "qemu": output("qemu-system-x86_64", "--version")[3]}

    def run_job(self, job: Job) -> list[str]:
        start = time.monotonic()
        environment = os.environ | {"RCHUNK_BENCH_MODULE": "/out/rchunk_bench.ko"}
        with tempfile.TemporaryDirectory() as out:
            shutil.copy(self.module, f"{out}/rchunk_bench.ko")
            Path(out, "plan").write_text(job.plan)
            guest = subprocess.run(
                [BENCH / "../vm/run", "--no-build", "--kernel", "stock", "--out", out,
                 "--timeout", os.environ.get("RCHUNK_TIMEOUT", "3000"), *job.arguments],
                stdout=subprocess.PIPE, text=True, env=environment, check=False)
        lines = guest.stdout.splitlines()
        if guest.returncode:
            sys.exit("\n".join([*(line[:200] for line in lines[-8:]), f"{job.title} failed"]))
        print(f"rchunk: {job.title}: done in {time.monotonic() - start:.0f} s", file=sys.stderr)
        return [line for line in lines if line.startswith("provider=")]

    def run(self, jobs: list[Job], results: Results) -> None:
        for job in jobs:
            print(f"rchunk: measuring {job.title}", file=sys.stderr)
        with ThreadPoolExecutor(self.at_once) as pool:
            for lines in pool.map(self.run_job, [job for job in jobs if not job.alone]):
                results.add_lines(lines)
        for job in jobs:
            if job.alone:
                results.add_lines(self.run_job(job))
