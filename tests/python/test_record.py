"""`praxino record` around any command. What needs PyTorch is in tests/pytorch/test_record.py."""

import os
import re
import signal
import subprocess
import sys

import pytest

PRELUDE = """
import ctypes, os, signal, sys, threading
px = ctypes.CDLL("libpraxino-record.so")
def begin(name): px.px_begin(px.px_intern(name.encode()))
"""


def python(code):
    return [sys.executable, "-c", PRELUDE + code]


def test_input_output_and_exit_status_pass_through(praxino, tmp_path):
    code = "begin('work'); px.px_end(); print(input(), sys.argv[1:]); sys.exit('bye')"
    result = praxino("record", "--", *python(code), "-o", input="hi", status=1, cwd=tmp_path)
    assert result.stdout == "hi ['-o']\n"
    assert result.stderr.startswith("bye\n")
    assert "work" in result.stderr
    (folder,) = tmp_path.iterdir()
    assert re.fullmatch(r"praxino-\d{8}-\d{6}", folder.name)
    assert [row["name"] for row in praxino.table("ops", folder)] == ["work"]


@pytest.mark.parametrize(
    ("command", "status", "message"),
    [
        (["sh", "-c", "exit 42"], 42, "nothing was recorded"),
        ([sys.executable, "-c", ""], 0, "never imported torch"),
        (["sh", "-c", "kill -TERM $$"], -signal.SIGTERM, "ended by signal 15"),
        (["no-such-program"], 127, "cannot run no-such-program"),
    ],
)
def test_a_command_without_events_leaves_no_folder(praxino, tmp_path, command, status, message):
    # The samples of a Python that starts slowly would count as a trace.
    words = ["record", *["--no-samples"] * (command[0] == sys.executable), "--", *command]
    assert message in praxino(*words, status=status, cwd=tmp_path).stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("send", [os.kill, os.killpg], ids=["to praxino", "to the group"])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGUSR1])
def test_a_signal_reaches_the_command_once(praxino, tmp_path, number, send):
    # Real-time signals are taken after all others, so one marks the end of the count.
    code = f"""
awaited = [{int(number)}, signal.SIGRTMIN]
signal.pthread_sigmask(signal.SIG_BLOCK, awaited)
print("ready", flush=True)
while signal.sigwait(awaited) != signal.SIGRTMIN:
    print("caught", flush=True)
sys.exit(7)
"""
    command = [praxino.path, "record", "-o", tmp_path, "--", *python(code)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, process_group=0) as process:
        assert process.stdout.readline() == "ready\n"
        send(process.pid, number)
        assert process.stdout.readline() == "caught\n"
        process.send_signal(signal.SIGRTMIN)
        assert (process.stdout.read(), process.wait()) == ("", 7)


def test_the_users_sitecustomize_and_path_are_kept(praxino, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("MARK = 1\nprint('customised')")
    command = [
        sys.executable,
        "-c",
        "import sitecustomize, sys; print(sitecustomize.MARK, sys.path)",
    ]
    own = {"PYTHONPATH": str(tmp_path)}
    expected = subprocess.check_output(command, env=os.environ | own, text=True)
    assert expected.startswith("customised\n1 ")
    assert praxino("record", "-o", tmp_path / "out", "--", *command, env=own).stdout == expected


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSEGV])
def test_the_summary_after_a_death_names_what_each_thread_was_in(praxino, tmp_path, number):
    code = f"""
import resource
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
inside = threading.Event()
threading.Thread(target=lambda: (begin("prefetch"), inside.set(), signal.pause())).start()
inside.wait()
begin("finished"); px.px_end(); begin("epoch"); begin("checkpoint")
os.kill(os.getpid(), {int(number)})
"""
    result = praxino("record", "-o", tmp_path, "--", *python(code), status=-number)
    assert f"ended by signal {int(number)}" in result.stderr
    assert re.search(r"thread \d+.*epoch.*checkpoint", result.stderr)
    assert re.search(r"thread \d+.*prefetch", result.stderr)
    open_spans = [row["name"] for row in praxino.table("unfinished", tmp_path)]
    assert open_spans == ["epoch", "checkpoint", "prefetch"]


def size_of(folder):
    return sum(path.stat().st_size for path in folder.iterdir())


def test_max_size_bounds_all_processes_together_and_is_told(praxino, tmp_path):
    code = "for _ in range(30_000): begin('tick'); px.px_end()\nprint('done')"
    twice = ["sh", "-c", '"$@" && "$@"', "sh", *python(code)]
    options = ["--max-size", "600K", "--sample-rate", "0"]
    result = praxino("record", "-o", tmp_path, *options, "--", *twice)
    assert result.stdout == "done\ndone\n"
    assert "size limit" in result.stderr
    assert size_of(tmp_path) <= 600 << 10
    kept = sum(row["calls"] for row in praxino.table("ops", tmp_path))
    warnings = praxino("ops", tmp_path).stderr
    dropped = sum(map(int, re.findall(r"maximum size.*count (\d+)", warnings)))
    assert (kept > 30_000, kept + dropped) == (True, 60_000)


LONG_JOB = """
import glob, time
def work(spans):
    for _ in range(spans): begin("tick"); px.px_end()
def helper():
    if not os.fork():
        px.px_set_helper_of(os.getppid()); work(3000); os._exit(0)
    os.wait()
def journals(): return len(glob.glob(os.environ["PRAXINO_OUTPUT"] + "/*.pxj"))
for step in range(1500):
    px.px_step_begin(step); work(100)
px.px_step_end()
time.sleep(4)  # The launcher sees that the beginning is over.
for _ in range(3): helper()
while journals() == 4: time.sleep(0.1)
"""


def test_a_long_job_keeps_every_step_and_says_which_have_detail(praxino, tmp_path):
    options = ["--max-size", "2M", "--sample-rate", "0"]
    said = praxino("record", "-o", tmp_path, *options, "--", *python(LONG_JOB)).stderr
    assert "it keeps the time of every step" in said
    assert size_of(tmp_path) <= 2 << 20
    steps = praxino.table("steps", tmp_path, "--strict")
    assert [row["step"] for row in steps] == list(range(1500))
    gap = [row["step"] for row in steps if row["time_only"]]
    covered = f"steps 0 to {gap[0] - 1} and {gap[-1] + 1} to 1499, of 1,500"
    assert covered in " ".join(said.split())
    assert covered in praxino("ops", tmp_path).stderr
    assert "no rows" in praxino("ops", tmp_path, "--step", gap[5]).stderr
    kinds = {row["kind"] for row in praxino.table("check", tmp_path)}
    assert {"detail-overwritten", "helpers-removed"} <= kinds

    praxino("convert", tmp_path, "-o", tmp_path / "copy.json")
    copied = praxino.table("steps", tmp_path / "copy.json")
    assert [row["step"] for row in copied if row["time_only"]] == gap


SAMPLED_JOB = """
import time
tick = px.px_intern(b"tick")
def work():
    for _ in range(3000): px.px_begin(tick); px.px_end()
for step in range(200):
    px.px_step_begin(step); work()
    if step % 10 == 0: time.sleep(0.02)
"""


def test_samples_read_by_window_give_the_tables_of_the_whole(praxino, tmp_path):
    journal, copy = tmp_path / "journal", tmp_path / "copy.json"
    praxino("record", "-o", journal, "--", *python(SAMPLED_JOB))
    assert size_of(journal) > 8 << 20
    praxino("convert", journal, "-o", copy)
    for table in "causes", "functions", "steps":
        by_window, whole = (praxino.table(table, path) for path in (journal, copy))
        assert len(whole) > 1
        assert by_window == [
            pytest.approx(row | {"worker": by_window[0]["worker"]}) for row in whole
        ]


@pytest.mark.parametrize(
    "words", [["--max-size", "1K"], ["--max-size", "much"], ["--steps", "0"], ["--skip", "-1"]]
)
def test_a_wrong_option_is_refused_before_the_command_runs(praxino, tmp_path, words):
    result = praxino("record", *words, "--", "touch", "ran", status=2, cwd=tmp_path)
    assert words[0] in result.stderr
    assert not list(tmp_path.iterdir())


def test_a_folder_that_cannot_be_made_is_refused(praxino, tmp_path):
    (tmp_path / "file").touch()
    result = praxino("record", "-o", tmp_path / "file" / "out", "--", "true", status=1)
    assert "cannot record into" in result.stderr


def test_files_of_torch_profiler_are_a_recording_if_they_are_new(praxino, write_trace, tmp_path):
    old = write_trace(f"out/{os.uname().nodename}_7.1000.pt.trace.json", [("aten::mm", 1, 5)])
    assert "nothing was recorded" in praxino("record", "-o", old.parent, "--", "true").stderr
    code = "import time; old = sys.argv[1]\n"
    code += "os.rename(old, old.replace('.1000.', f'.{time.time_ns()}.'))"
    result = praxino("record", "-o", old.parent, "--", *python(code), old)
    assert "aten::mm" in result.stderr
    assert result.stderr.endswith(f"the trace is in {old.parent}\n")


@pytest.mark.parametrize(
    ("key", "kind", "word"),
    [
        ("missing_python_calls", "python-calls-missing", "cProfile"),
        ("greenlets", "greenlets", "greenlets took turns"),
    ],
)
def test_what_the_hooks_say_of_python_calls_is_a_finding(praxino, tmp_path, key, kind, word):
    code = f"begin('work'); px.px_end(); px.px_set_metadata_json(b'praxino_{key}', b'1')"
    assert word in praxino("record", "-o", tmp_path, "--", *python(code)).stderr
    assert praxino.table("check", tmp_path)[0]["kind"] == kind
