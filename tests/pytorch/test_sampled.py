"""Samples of real training, by the ways that only PyTorch has: attaching, and praxino.profiler."""

import json
import os
import platform
import signal
import subprocess
import sys

import dozing
import pytest
from commands import command, record

import praxino
from praxino import _files
from praxino.profiler import profile


def state_of(job):
    """Other tests' ring jobs are listed too."""
    rows = json.loads(command("ps", "--format", "json").stdout)
    return {row["pid"]: row["state"] for row in rows}.get(job.pid)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="only x86-64 is armed")
def test_attaching_gives_operators_steps_and_samples_and_changes_no_loss(tmp_path, monkeypatch):
    monkeypatch.setenv("PRAXINO_CONTROL_DIR", str(tmp_path / "control"))
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    with subprocess.Popen([sys.executable, dozing.__file__], text=True, env=env, **pipes) as job:
        assert job.stdout.readline() == "ready\n"
        attach = ["record", "--pid", str(job.pid), "-o"]
        for name, flags in {"plain": [], "details": ["--shapes", "--stacks"]}.items():
            for seconds in (0.5, 2, 8, 32):  # A loaded machine takes longer to make some steps.
                folder = tmp_path / f"{name}-{seconds}"
                said = command(*attach, folder, "--duration", seconds, *flags).stderr
                run = praxino.open(folder)
                if "no operators or steps" not in said and len(run.table("steps")) > 20:
                    break
            assert "no operators or steps" not in said
            assert next(iter(run.table("ops", name="aten::addmm")))["calls"] > 4
            assert any(row["place"].endswith("dozing.py(11): doze") for row in run.table("causes"))
        assert "python_function" in {row["category"] for row in run.table("categories")}
        for number, status in ((signal.SIGKILL, -9), (signal.SIGINT, 0)):
            words = [_files.command(), *attach, tmp_path / "cut", "--duration", "1h"]
            with subprocess.Popen(words, stderr=subprocess.DEVNULL) as attached:
                while state_of(job) != "recording":
                    assert attached.poll() is None
                attached.send_signal(number)
                assert attached.wait() == status
            while state_of(job):
                pass
        command("check", "--strict", tmp_path / "cut")  # It may be too short to hold a step.
        printed, complaints = job.communicate()
    flag, hook, *seen = printed.split()
    assert (flag, hook, complaints) == ("False", "None", "")
    monkeypatch.setattr(dozing, "doze", lambda: None)
    assert seen == [loss for _, loss in zip(seen, dozing.losses(), strict=False)]


def test_a_profile_takes_samples_if_it_is_asked_to(export):
    steps = dozing.losses()
    with profile(sample_rate=1000) as sampled:
        for _ in range(40):
            next(steps)
            sampled.step()
    assert "doze" in {row["function"] for row in sampled.table("functions")}
    assert "praxino_samples" in export(sampled)
    with profile() as plain:
        next(steps)
    assert "praxino_samples" not in export(plain)
    with pytest.raises(ValueError, match="sample_rate"):
        profile(sample_rate=-1)


@pytest.mark.parametrize("flags", ["--minimal", "--minimal --ring 1M"])
def test_the_minimal_level_has_steps_and_samples_and_no_callback(tmp_path, flags):
    program = (
        "import ctypes, dozing, itertools, torch\n"
        "list(itertools.islice(dozing.losses(), 60))\n"
        "library = ctypes.CDLL(f'{torch.__path__[0]}/lib/libtorch_cpu.so')\n"
        "print(library._ZN2at18hasGlobalCallbacksEv() & 1)"
    )
    result = record(tmp_path / "run", flags, "-c", program)
    assert result.stdout == "0\n" and "warning" not in result.stderr
    run = praxino.open(result.folder)
    steps = [row["step"] for row in run.table("steps") if not row["incomplete"]]
    assert steps[-59:] == list(range(1, 60))
    assert not len(run.table("ops"))
    assert any(row["place"].endswith("dozing.py(11): doze") for row in run.table("causes"))
