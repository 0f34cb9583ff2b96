"""The sampler, `praxino stacks` and `record --pid`, on real interpreters of each version."""

import collections
import ctypes
import json
import os
import random
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import sampled_jobs
from armed import Host, until
from conftest import ROOT, Praxino
from sampled_jobs import frames_of, is_legal

JOBS = sampled_jobs.__file__
PYTHONS = {
    "3.10": ROOT / ".peers/torch-2.4/bin/python",
    "own": sys.executable,
    **{f"3.{minor}": ROOT / f".peers/python-3.{minor}/bin/python" for minor in (12, 13, 14)},
}


@pytest.fixture
def host(tmp_path):
    with Host(tmp_path) as host:
        yield host


@pytest.fixture(params=PYTHONS)
def python(request):
    if not os.path.exists(PYTHONS[request.param]):
        pytest.skip(f"needs Python {request.param}, which `make test` installs with micromamba")
    return PYTHONS[request.param]


def start(host, *words, python=sys.executable, under=()):
    job = host.start(*under, python, JOBS, *words)
    job.python = int(job.stdout.readline())
    return job


def record(host, flags, *words):
    return start(host, *words, under=[Praxino.path, "record", "-o", "run", *flags.split(), "--"])


def stacks(host, job):
    return json.loads(host.run("stacks", "--pid", job.pid, "--format", "json").stdout)


def samples(path, *words):
    result = Praxino()("samples", path, *words, "--format", "json", status=None)
    rows = json.loads(result.stdout or "[]")
    return [row for row in rows if "end_with_input" not in (row["stack"] or "")]


def sample(host, job, out="run", duration="300ms"):
    words = ["--pid", job.pid, "--no-inject", "--sample-rate", 2000, "--duration", duration]
    host.run("record", *words, "-o", out)
    return samples(host.folder / out)


def innermost(rows):
    return {(frames_of(row["stack"])[-1][0], row["state"]) for row in rows if row["stack"]}


def time_in(rows, function):
    return sum(row["total_us"] for row in rows if f": {function};" in f"{row['stack']};") / 1e6


def test_each_state_is_told_and_each_line_is_right(host, python):
    job = start(host, "states", python=python)
    wanted = {("asleep", "sleep"), ("reading", "io"), ("locked", "wait"), ("größe", "sleep")}
    wanted |= {("wants_gil", "gil"), ("collecting", "gc")}
    runs = (sample(host, job, f"run-{number}") for number in range(100))
    rows = next(rows for rows in runs if wanted <= innermost(rows))
    for name in ("asleep", "reading"):
        line = getattr(sampled_jobs, name).__code__.co_firstlineno + 1
        assert any(f"{row['stack']}".endswith(f";sampled_jobs.py({line}): {name}") for row in rows)
    assert {name for name, state in innermost(rows) if state == "gc"} <= {
        "collecting",
        "<listcomp>",
    }


def test_stacks_that_change_during_the_read_are_possible_ones(host, python):
    job = start(host, "calls", python=python)
    counts, seen = collections.Counter(), set()
    # A job that has no core shows one stack many times, so a loaded machine takes more samples.
    for number in range(30):
        for row in sample(host, job, f"run-{number}"):
            frames = frames_of(row["stack"])
            counts[is_legal(frames) if len(frames) > 1 else None] += row["samples"]
            seen |= {name for name, _ in frames}
        enough = counts.total() > 400 and {"leaf", "produce", "deep"} <= seen
        if enough and counts[False] < 0.02 * counts.total() and counts[None] < 0.1 * counts.total():
            return
    pytest.fail(f"legal, impossible and unread: {counts}; functions: {seen}")


def test_shares_of_time_are_those_of_a_stopwatch(host):
    def shares(seconds):
        return {part: it / sum(seconds.values()) for part, it in seconds.items()}

    # A stalled sampler gives its whole gap to one stack. A bias would show in every recording.
    for _ in range(3):
        job = record(host, "--sample-rate 1000", "shares", 2)
        stopwatch = json.loads(job.stdout.readline())
        assert job.wait() == 0
        rows = samples(host.folder / "run")
        sampled = shares({part: time_in(rows, part) for part in stopwatch})
        if sampled == pytest.approx(shares(stopwatch), abs=0.1):
            return
    pytest.fail(f"sampled {sampled}, but timed {shares(stopwatch)}")


def test_equal_ranks_are_folded_and_the_odd_one_leads(host):
    job = start(host, "ranks")

    def mains():
        rows = [row for row in stacks(host, job) if row["ranks"] and row["thread"] == "main"]
        rows = [row for row in rows if row["stack"]]  # Else it is still starting.
        return [(row["ranks"], row["state"], frames_of(row["stack"])[0][0]) for row in rows]

    until(lambda: mains() == [("2", "wait", "locked"), ("0-1,3", "sleep", "asleep")])
    text = host.run("stacks", "--pid", job.pid).stdout
    assert text.startswith("rank 2 (pid ") and "main thread: waiting on a lock\n" in text
    os.killpg(job.pid, signal.SIGSTOP)
    until(lambda: mains() == [("2", "stopped", "locked"), ("0-1,3", "stopped", "asleep")])
    until(lambda: {row["state"] for row in stacks(host, job)} == {"stopped"})


def test_a_worker_belongs_to_its_parents_trace(host):
    job = record(host, "", "with_worker")
    until(lambda: ("reading", "io") in innermost(samples(host.folder / "run", "--children")))
    os.killpg(job.pid, signal.SIGKILL)
    assert not time_in(samples(host.folder / "run"), "reading")
    rows = samples(host.folder / "run", "--children")
    (row,) = [row for row in rows if ("reading", "io") in innermost([row])]
    assert not row["stack"].startswith("sampled_jobs.py"), "the parent's frames are left out"


@pytest.mark.parametrize("victim", ["python", "pid"])
def test_samples_survive_a_kill_of_the_job_or_of_praxino(host, victim):
    job = record(host, "", "steps")
    seen = until(lambda: time_in(samples(host.folder / "run"), "doze"))
    os.kill(getattr(job, victim), signal.SIGKILL)
    job.wait()
    assert time_in(samples(host.folder / "run"), "doze") >= seen
    assert "samples" not in host.run("check", "run", status=None).stdout


def test_a_saved_slow_step_has_its_samples(host):
    job = record(host, "--ring 1M --save-slow-steps 50x", "steps", 40)
    assert job.wait() == 0
    saved = [path for path in (host.folder / "run").iterdir() if path.name != "latest"]
    assert max(time_in(samples(path), "slow_step") for path in saved) > 1


def test_a_trigger_samples_what_it_traces(host):
    job = start(host, "steps", under=[Praxino.path, "record", "--on-demand", "--"])
    until(lambda: job.pid in host.ps())
    path, _ = host.trigger(job, "--duration", "500ms")
    rows = samples(path)
    assert time_in(rows, "doze") > 0.5 * time_in(rows, "steps") > 0
    assert not samples(host.trigger(job, "--duration", "50ms", "--no-samples")[0])


def test_samples_are_thinned_to_cover_the_whole_job(host):
    job = record(host, "--max-size 200K --sample-rate 5000", "wanders")
    assert job.wait() == 0
    files = list((host.folder / "run").glob("*.pxs"))
    assert len(files) > 2 and sum(file.stat().st_size for file in files) <= 200 * 1024 / 4
    rows = samples(host.folder / "run")
    assert time_in(rows, "begins") > 0.75 and time_in(rows, "ends") > 0.75
    assert "warning" not in job.log.read_text()


def without_the_right_to_trace():
    ctypes.CDLL(None).prctl(24, 19)  # PR_CAPBSET_DROP, CAP_SYS_PTRACE; only root has it to drop.


def test_where_the_kernel_forbids_it_one_message_says_so_and_the_rest_is_recorded(host):
    reader, writer = os.pipe()
    words = ["record", "-o", host.folder, "--", sys.executable, JOBS, "unreadable", 1]
    result = Praxino()(*words, stdin=reader, preexec_fn=without_the_right_to_trace)
    os.close(reader), os.close(writer)
    assert result.stderr.count("samples are missing, but the rest is recorded: cannot read") == 1
    assert "CAP_SYS_PTRACE" in result.stderr
    assert len(Praxino().table("steps", host.folder)) >= 4


@pytest.mark.parametrize("command", ["stacks", "record"])
def test_a_pid_that_cannot_be_read_is_refused(host, command):
    other = host.start("cat")
    until(lambda: os.readlink(f"/proc/{other.pid}/exe").endswith("cat"))
    said = host.run(command, "--pid", other.pid, status=1).stderr
    assert f"neither process {other.pid} nor any below it is Python" in said
    other.stdin.close()
    other.wait()
    assert (
        f"there is no process {other.pid}" in host.run(command, "--pid", other.pid, status=1).stderr
    )
    for pid in ("0", "-1", "x", "99999999999"):
        assert "--pid takes" in host.run(command, f"--pid={pid}", status=2).stderr
    assert not list(host.folder.glob("praxino-*"))


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root, to be another user")
@pytest.mark.parametrize("command", ["stacks", "record"])
def test_another_users_job_is_refused(host, command):
    job = start(host, "asleep")
    with open(Praxino.path, "rb") as program:  # That user may not reach its folder.
        way = {"executable": f"/proc/self/fd/{program.fileno()}", "pass_fds": [program.fileno()]}
        result = Praxino()(command, "--pid", job.pid, status=1, user=65534, cwd="/", **way)
    assert "it is another user's; run Praxino as that user, or as root" in result.stderr


def test_samples_of_format_1_keep_opening():
    rows = samples(ROOT / "tests/data/version1.pxs")
    (row,) = [row for row in rows if row["state"] == "gc"]
    assert (row["samples"], row["total_us"]) == (43, 2155922)
    assert frames_of(row["stack"]) == [("<module>", 259), ("states", 160), ("collecting", 154)]


# Arming a job from outside. tests/pytorch has the rest, with a real PyTorch.

only_x86 = pytest.mark.skipif(os.uname().machine != "x86_64", reason="only x86-64 is armed")
HARMONIC = """
typedef double wide __attribute__((vector_size(32)));
double harmonic(void) {
    wide sum = {0}, n = {1, 2, 3, 4};
    for (int i = 0; i < 200000; i++, n += 4) sum += 1 / n;
    return sum[0] + sum[1] + sum[2] + sum[3];
}
"""
# Only our own code inside the job can have found that out.
FROM_INSIDE = "gives samples, but no operators or steps: it is still importing PyTorch"


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    path = tmp_path_factory.mktemp("library") / "libtorch_python.so"
    words = ["cc", "-xc", "-", "-O2", "-march=native", "-shared", "-fPIC", "-o", path]
    subprocess.run(words, input=HARMONIC, text=True, check=True)
    return path


def computing(host, library, **options):
    job = start(host, "computes", library, **options)
    job.stdout.readline()
    return job


def attach(host, job, *words):
    return host.run("record", "--pid", job.pid, "--duration", "50ms", "-o", "run", *words).stderr


def status_of(job):
    lines = Path(f"/proc/{job.pid}/status").read_text().splitlines()
    return dict(line.split(":\t", 1) for line in lines if ":\t" in line)


def assert_unharmed(job, before):
    until(lambda: status_of(job)["Threads"] == before["Threads"])
    after = status_of(job)
    assert after["State"][0] in "RSD" and after["TracerPid"] == "0"
    assert after["SigIgn"] == before["SigIgn"]
    job.stdin.close()
    assert (job.wait(), job.log.read_text()) == (0, "")


@only_x86
def test_our_lines_run_and_the_registers_come_back(host, python, library):
    job = computing(host, library, python=python)
    before = status_of(job)
    for _ in range(4):
        until(lambda: FROM_INSIDE in attach(host, job))
    assert_unharmed(job, before)


@only_x86
def test_praxino_may_be_killed_at_any_moment(host, library):
    job = computing(host, library)
    before, chance = status_of(job), random.Random(1)
    for _ in range(40):
        command = host.start(Praxino.path, "record", "--pid", job.pid, "-o", "run")
        time.sleep(chance.uniform(0, 0.03))
        command.kill()
        command.wait()
        assert status_of(job)["State"][0] not in "Tt"
    until(lambda: FROM_INSIDE in attach(host, job))
    assert_unharmed(job, before)


@only_x86
def test_a_blocked_or_stopped_job_gives_samples_and_is_not_touched(host, library):
    job = start(host, "asleep", under=["env", f"LD_PRELOAD={library}"])
    until(lambda: "main thread: asleep" in host.run("stacks", "--pid", job.pid).stdout)
    switches = status_of(job)["voluntary_ctxt_switches"]
    assert "no operators or steps: its main thread is blocked" in attach(host, job)
    assert ("asleep", "sleep") in innermost(samples(host.folder / "run"))
    assert "warning" not in attach(host, job, "--no-inject")
    assert status_of(job)["voluntary_ctxt_switches"] == switches
    job.send_signal(signal.SIGSTOP)
    assert "no operators or steps: it is stopped" in attach(host, job)
    assert status_of(job)["State"][0] == "T"


@pytest.mark.parametrize(
    "words",
    [
        "--no-inject -- true",
        "--duration 1s -- true",
        "--pid 4194999 -- true",
        "--pid 4194999 --ring 1M",
    ],
)
def test_options_that_do_not_go_together_are_refused(host, words):
    assert "--pid" in host.run("record", *words.split(), status=2).stderr
