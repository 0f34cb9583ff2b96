"""praxino record --on-demand, ps and trigger, on a job in C."""

import contextlib
import json
import os
import signal
import socket
import stat
import subprocess
import time
from pathlib import Path

import pytest

from armed import C_JOB, Host, events, steps, until
from conftest import Praxino


@pytest.fixture
def host(tmp_path):
    with Host(tmp_path) as own:
        yield own


def wall_times(path, name):
    trace = json.loads(path.read_text())
    base = trace["baseTimeNanoseconds"] / 1e9
    return [base + event["ts"] / 1e6 for event in events(path, name=name)]


def first_work(host, job, *words):
    """When a timed trace was asked for, and its first work. A short one may hold none."""
    for _ in range(10):
        asked = time.time()
        if times := wall_times(host.trigger(job, *words)[0], "work"):
            return asked, min(times)
    pytest.fail("no trace has any work")


def sockets_of(pid):
    held = set()
    for link in Path(f"/proc/{pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            held.add(os.readlink(link))
    return {name for name in held if name.startswith("socket:")}


def local_sockets():
    lines = Path("/proc/net/unix").read_text().splitlines()
    return {f"socket:[{line.split()[6]}]" for line in lines}


def test_an_armed_job_records_nothing_and_leaves_nothing(host):
    job = host.c_job(RANK=3)
    row = host.ps()[job.pid]
    assert (row["rank"], row["mode"], row["state"]) == (3, "on-demand", "idle")
    assert row["command"].startswith(str(C_JOB))
    until(lambda: host.ps()[job.pid]["step"] > row["step"])
    assert job.ask("r") == 0
    assert stat.S_IMODE(host.control.stat().st_mode) == 0o700
    until(lambda: not sockets_of(job.pid) - local_sockets())  # That of `ps` may be closing.
    job.stdin.close()
    assert job.wait() == 0
    assert job.log.read_text() == ""
    assert not list(host.control.iterdir()) and not list(host.folder.rglob("*.pxj"))


def test_a_timed_trace_has_its_length_and_metadata(host):
    job = host.c_job()
    words = ["--duration", "50ms", "--metadata", 'note=a="b" #c', "--metadata=lr=0.1"]
    until(lambda: events(host.trigger(job, *words)[0], name="work"))
    trace = json.loads((host.folder / "out.json").read_text())
    assert (trace["note"], trace["lr"]) == ('a="b" #c', "0.1")
    began = time.monotonic()
    host.trigger(job, "--duration", "300ms")
    assert time.monotonic() - began >= 0.3
    assert job.ask("r") == 0 and not host.leftovers()


def test_a_trace_of_steps_has_those_steps_and_nothing_else(host):
    job = host.c_job()
    path, said = host.trigger(job, "--steps", 3, "--round-up", 50, "--warm-up-steps", 5)
    first = steps(path)[0]
    assert steps(path) == [first, first + 1, first + 2] and first % 50 == 0
    assert len(events(path, name="work")) == 3 and said == ""
    folder, _ = host.trigger(job, "--steps", 2, out="new/folder")
    assert len(steps(folder)) == 2
    default = host.run("trigger", "--all", "--steps", 1).stdout.strip()
    assert default.startswith("praxino-") and len(steps(host.folder / default)) == 1


def test_a_named_first_step_is_kept_or_refused(host):
    job = host.c_job()
    assert "at step" in host.trigger(job, "--steps", 1, "--start-step", 0, status=1)[1]
    job.ask("p")
    wanted = host.ps()[job.pid]["step"] + 20
    words = ["trigger", "--all", "--steps", 2, "--start-step", wanted, "-o", "out.json"]
    requester = host.start(Praxino.path, *words)
    host.await_state(job, "waiting")
    job.ask("p")
    assert requester.wait() == 0
    assert steps(host.folder / "out.json") == [wanted, wanted + 1]


def test_nothing_before_the_start_is_kept_and_a_device_warms_up(host):
    job = host.c_job("b")
    asked, first = first_work(host, job, "--warm-up", "600ms", "--duration", "200ms")
    assert job.ask("B") / 1000 < first >= asked + 0.6
    asked, first = first_work(host, job, "--start-at", "+1s", "--warm-up", 0, "--duration", "200ms")
    assert first >= asked + 1
    job.ask("p")
    path = host.folder / "out.json"
    latest = host.ps()[job.pid]["step"]
    requester = host.start(Praxino.path, "trigger", "--all", "--steps", 1, "-o", path)
    host.await_state(job, "warming up")
    job.ask("p")
    assert requester.wait() == 0 and steps(path) == [latest + 2]


def test_nothing_is_kept_of_the_time_that_a_device_takes_to_stop(host):
    path, _ = host.trigger(host.c_job("b"), "--steps", 2)
    assert len(Praxino().table("steps", path)) == len(steps(path)) == 2
    assert len(events(path, name="work")) == 2


def test_a_device_that_never_stops_holds_up_neither_the_job_nor_the_requester(host):
    job = host.c_job("bH")
    path, said = host.trigger(job, "--steps", 2, "--timeout", "3s", status=1)
    assert "cut short: it is not answering" in said and len(events(path, name="work")) == 2
    assert job.ask("?") == 0 and host.ps()[job.pid]["state"] == "finishing"


def test_a_job_that_takes_no_calls_is_not_answering(host, monkeypatch):
    host.control.mkdir(mode=0o700)
    monkeypatch.chdir(host.control)
    name = f"{os.getpid()}-0.sock"
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as deaf:
        deaf.bind(name)
        deaf.listen(0)  # The first call fills its queue.
        assert host.ps()[os.getpid()]["state"] == "not answering"
        assert "no trace: it is not answering" in host.run("trigger", "--all", status=1).stderr


def test_a_job_takes_no_request_from_another_user(host):
    job = host.c_job()
    job.ask("u")
    assert "no such job" in host.trigger(job, status=1)[1]
    assert job.pid not in host.ps() and not host.leftovers()
    job.ask("u")
    assert host.ps()[job.pid]["state"] == "idle"


def test_a_program_arms_and_disarms_itself(host):
    job = host.start(C_JOB)
    job.ask("?")
    assert "no such job" in host.trigger(job, status=1)[1]
    assert job.ask("a") == 0 and job.ask("a") == 0
    requester = host.begin_trigger(job, "--duration", "1h")
    job.ask("d")
    assert requester.wait() == 1 and requester.says("cut short: the job is ending, or was disarmed")
    assert job.pid not in host.ps() and job.ask("r") == 0
    job.ask("a")
    assert len(steps(host.trigger(job, "--steps", 1)[0])) == 1


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ([], "--pid N or --all"),
        (["--all", "--duration", "soon"], "--duration"),
        (["--all", "--duration", "0"], "--duration"),
        (["--all", "--steps", "0"], "--steps"),
        (["--all", "--steps", "2", "--duration", "1s"], "no --duration"),
        (["--all", "--round-up", "10"], "need --steps"),
        (["--all", "--start-at", "1000"], "in the past"),
        (["--all", "--start-at", "25:61"], "--start-at"),
        (["--all", "--metadata", "word"], "KEY=TEXT"),
        (["--all", "--metadata", "a=" + "b" * 9000], "8 KiB"),
        (["--all", "--light", "--shapes"], "--light"),
    ],
)
def test_a_bad_option_is_wrong_usage(host, words, complaint):
    assert complaint in host.run("trigger", *words, status=2).stderr


def test_no_such_job_and_no_such_place(host):
    assert "none of yours is armed" in host.run("trigger", "--all", status=1).stderr
    assert "no process" in host.run("trigger", "--pid", 2**30, status=1).stderr
    if os.geteuid() == 0:
        with subprocess.Popen("cat", stdin=subprocess.PIPE, user=65534, cwd="/") as other:
            assert "another user's" in host.run("trigger", "--pid", other.pid, status=1).stderr
    assert "cannot write" in host.trigger(host.c_job(), out="missing/a.json", status=1)[1]
    assert "--on-demand" in host.run("record", "--on-demand", "--shapes", "true", status=2).stderr
    assert "cannot run" in host.run("record", "--on-demand", "./missing", status=127).stderr


def test_a_job_without_steps_says_so(host):
    job = host.c_job("p")
    path, said = host.trigger(job, "--steps", 1, "--timeout", "100ms", status=1)
    assert "no trace: it is making no steps" in said and not path.exists()
    job.ask("p")
    requester = host.begin_trigger(job, "--steps", 10**9, "--timeout", "5s")
    for command in "??p":  # It takes one in each step, and the trace needs a whole step.
        job.ask(command)
    assert requester.wait() == 1 and requester.says("cut short: it is making no steps")
    assert steps(host.folder / "long.json") and not host.leftovers()


def test_a_second_request_hears_busy_and_a_lost_requester_frees_the_job(host):
    job = host.c_job()
    requester = host.begin_trigger(job, "--duration", "1h")
    assert "busy with another request" in host.trigger(job, status=1)[1]
    assert job.ask("r") == 1
    requester.kill()
    host.await_state(job, "idle")
    assert job.ask("r") == 0 and not host.leftovers()
    assert len(steps(host.trigger(job, "--steps", 2)[0])) == 2


def test_the_programs_own_recording_goes_first(host):
    job = host.c_job()
    requester = host.begin_trigger(job, "--duration", "1h")
    assert job.ask("s") == 0
    assert requester.wait() == 1 and requester.says("a recording of its own")
    assert "busy with a recording of its own" in host.trigger(job, status=1)[1]
    assert job.ask("r") == 1


def test_a_trace_that_is_not_whole_is_not_called_done(host):
    job = host.c_job(PRAXINO_MAX_SIZE=1)
    assert "cut short: it reached --max-size" in host.trigger(job, out="full", status=1)[1]
    job = host.c_job()
    job.ask("p")
    requester = host.start(Praxino.path, "trigger", "--pid", job.pid, "--steps", 20)
    until(lambda: host.ps()[job.pid]["state"] == "warming up")
    job.ask("p?S")  # It takes one command in each step.
    assert requester.wait() == 1 and requester.says("cut short: the program called px_stop()")


@pytest.mark.parametrize("ending", ["exit", "kill"])
def test_a_job_that_ends_in_a_trace_leaves_what_it_had(host, ending):
    job = host.c_job()
    requester = host.begin_trigger(job, "--duration", "1h")
    for _ in range(3):
        job.ask("?")
    job.kill() if ending == "kill" else job.stdin.close()
    assert requester.wait() == 1 and requester.says("cut short: it has ended")
    assert requester.stdout.read() == "long.json\n"
    assert events(host.folder / "long.json", name="work")
    assert job.pid not in host.ps() and not list(host.control.iterdir())


def test_a_stopped_job_is_reported(host):
    job = host.c_job()
    job.send_signal(signal.SIGSTOP)
    host.await_state(job, "stopped")
    assert "it is stopped" in host.trigger(job, status=1)[1]
    job.send_signal(signal.SIGCONT)
    requester = host.begin_trigger(job, "--steps", 10**9, "--timeout", "5s")
    job.send_signal(signal.SIGSTOP)
    assert requester.wait() == 1 and requester.says("cut short: it is stopped")


def test_only_what_is_dead_or_forgotten_is_swept(host):
    job = host.c_job()
    (host.control / "file.sock").write_text("not a socket")
    for name in ("trace-old", "trace-new"):
        (host.control / name).mkdir()
        (host.control / name / "a.pxj").touch()
    os.utime(host.control / "trace-old", (0, 0))
    dead = host.c_job()
    dead.kill()
    dead.wait()
    assert job.pid in host.ps()
    names = {path.name.split("-")[0] for path in host.control.glob("*.sock")}
    assert names == {str(job.pid), "file.sock"} and host.leftovers() == ["trace-new"]


def test_a_folder_that_others_can_enter_is_not_used(host):
    host.control.mkdir(mode=0o755)
    host.control.chmod(0o755)
    assert "0700" in host.run("record", "--on-demand", "true", status=1).stderr
    assert "0700" in host.run("ps", status=1).stderr
    assert host.start(C_JOB).ask("a") == 1 and not list(host.control.iterdir())


def test_junk_on_the_socket_gets_a_refusal(host, monkeypatch):
    job = host.c_job()
    monkeypatch.chdir(host.control)
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as line:
        line.connect(os.listdir()[0])
        line.send(b"ACTIVITIES_DURATION_SECS=1")
        assert b"different versions" in line.recv(1000)
    assert host.ps()[job.pid]["state"] == "idle"


def test_the_job_stays_the_programs_own(host):
    job = host.c_job()
    job.ask("c")  # It closes every descriptor.
    until(lambda: job.pid in host.ps())
    assert len(steps(host.trigger(job, "--steps", 1)[0])) == 1
    job.stdin.write("x")  # Its only thread ends.
    job.stdin.flush()
    assert job.wait(timeout=300) == 0


def test_a_forked_child_that_makes_steps_is_a_job_too(host):
    job = host.c_job()
    child = job.ask("f")
    until(lambda: child in host.ps())
    job.ask("j")
    job.ask("?")  # A step later, it is far ahead of its child.
    folder, said = host.trigger(job, "--steps", 2, out="both")
    assert "far apart" in said
    rows = json.loads(host.run("steps", folder, "--format", "json").stdout)
    assert len({row["worker"] for row in rows}) == 2 and len(rows) == 4


def test_all_jobs_start_at_one_instant(host):
    jobs = [host.c_job(RANK=rank) for rank in range(2)]
    (host.folder / "a.conf").write_text("ACTIVITIES_LOG_FILE=k.pt.trace.json\nWHAT=1\n")
    start = time.time() + 2
    words = ["trigger", "--all", "--duration", "2s"]
    result = host.run(*words, "--config", "a.conf", "--start-at", "+2s")
    assert result.stdout.split() == [f"k_{job.pid}.pt.trace.json" for job in jobs]
    assert "WHAT is not a known key" in result.stderr
    for rank, name in enumerate(result.stdout.split()):
        assert min(wall_times(host.folder / name, "work")) >= start
        assert json.loads((host.folder / name).read_text())["distributedInfo"]["rank"] == rank
    host.run(*words, "-o", "merged.json")
    assert len({event["pid"] for event in events(host.folder / "merged.json", name="work")}) == 2


def test_ps_lists_a_ring_job(host):
    words = ["record", "--ring", "1M", "-o", "ring", "--", C_JOB, "?"]
    launcher = host.start(Praxino.path, *words, PRAXINO_RING_DIR=host.folder)
    launcher.ask("?")
    pid = int(next((host.folder / "ring").iterdir()).name.split("_")[-1].split(".")[0])
    until(lambda: host.ps()[pid]["step"])
    assert (host.ps()[pid]["mode"], host.ps()[pid]["state"]) == ("ring", "recording")
