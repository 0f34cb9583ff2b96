"""The checks. Each returns what it has shown, or raises."""

import json
import shutil
from collections.abc import Callable, Iterable
from pathlib import Path

from praxino import _files
from praxino._gpu_check import audit
from praxino._gpu_check.audit import CYCLES, STEPS, Trace
from praxino._gpu_check.trial import CannotRunError, CheckFailedError, Trial, python

_LAUNCHES = 200
_RING_STEPS = 600


def _require_none(faults: Iterable[str], trace: Trace | None = None) -> None:
    if found := [f"{trace.name}: {fault}" if trace else fault for fault in faults]:
        raise CheckFailedError("\n".join(found))


def _job(trial: Trial, name: str, *words: object) -> list[object]:
    return python("jobs", name, trial.folder, *words)


def _saving_buffers(trial: Trial) -> dict[str, str]:
    return {"PRAXINO_CUDA_DUMP": str(trial.folder)}


def _whole_steps(path: Path, steps: int | None = STEPS, *, is_ours: bool = True) -> Trace:
    trace = Trace(path)
    _require_none(audit.faults_of_steps(trace, steps, is_ours=is_ours), trace)
    return trace


def _profiled(trial: Trial, name: str, cycles: int = 1) -> list[Trace]:
    trial.run(*_job(trial, name), **_saving_buffers(trial))
    return [_whole_steps(trial.folder / f"praxino-{cycle}.json") for cycle in range(cycles)]


def _recorded(trial: Trial, options: list[object], command: list[object], **settings: str) -> Path:
    praxino, run, exported = _files.command(), trial.folder / "run", trial.folder / "trace.json"
    trial.run(praxino, "record", *options, "-o", run, "--", *command, **settings)
    trial.run(praxino, "convert", run, "-o", exported)
    shutil.rmtree(run)
    return exported


def stress(trial: Trial) -> str:
    program = _files.library("praxino-gpu-stress")
    output = trial.run(program, 8, 6, 10_000)
    trial.run(program, 8, 2, 10_000, PRAXINO_CUDA_BUFFERS="4")
    cost = next(line for line in output.splitlines() if line.startswith("a launch"))
    return f"8 threads' launches are all recorded or counted; {cost.partition(';')[0]}"


def injection(trial: Trial) -> str:
    program: list[object] = [_files.library("praxino-gpu-stress"), "--untraced", _LAUNCHES]
    trace = Trace(_recorded(trial, [], program, **_saving_buffers(trial)))
    kernels = trace.spans("kernel")
    if len(kernels) != _LAUNCHES:
        reason = trace.content.get("praxino_failure_of_cuda")
        raise CheckFailedError(reason or f"{len(kernels)} of {_LAUNCHES} kernels were recorded")
    if "est. achieved occupancy %" not in kernels[0]["args"]:
        raise CheckFailedError("the driver did not describe the device as the program ended")
    # With this, the folder's buffers are a fixture for tests/gpu/fixtures.
    (trial.folder / "kernels.json").write_text(json.dumps({kernels[0]["name"]: _LAUNCHES}) + "\n")
    return f"`praxino record` has all {_LAUNCHES} kernels of an unchanged CUDA program"


def same_trace(trial: Trial) -> str:
    remark = trial.run(*_job(trial, "compare"), **_saving_buffers(trial)).splitlines()[-1]
    ours = _whole_steps(trial.folder / "praxino-0.json")
    _require_none(audit.differences(ours, Trace(trial.folder / "torch-0.json")))
    return f"{len(ours.work)} kernels and copies are as torch.profiler has them, {remark}"


def record(trial: Trial) -> str:
    options: list[object] = ["--skip", 2, "--steps", STEPS]
    job = _job(trial, "train", STEPS + 4)
    _whole_steps(_recorded(trial, options, job, **_saving_buffers(trial)))
    return f"`praxino record --skip 2 --steps {STEPS}` has the kernels of just those steps"


def schedule(trial: Trial) -> str:
    first, *later = _profiled(trial, "schedule", CYCLES)
    for trace in later:
        _require_none(audit.differences(trace, first), trace)
    return f"each of {CYCLES} cycles has the same {len(first.work)} kernels and copies"


def on_demand(trial: Trial) -> str:
    praxino = _files.command()
    with trial.started(praxino, "record", "--on-demand", "--", *_job(trial, "serve")) as job:
        trial.wait_until(job, "running")
        for name, extent, steps in [("steps", STEPS, STEPS), ("duration", "2s", None)]:
            path = trial.folder / f"{name}.json"
            trial.run(praxino, "trigger", "--pid", job.child.pid, f"--{name}", extent, "-o", path)
            _whole_steps(path, steps)
    return "a running job gave a trace by steps, and one by time"


def ring(trial: Trial) -> str:
    path = _recorded(trial, ["--ring", "2M"], _job(trial, "train", _RING_STEPS))
    kernels = _whole_steps(path, None).spans("kernel")
    path.unlink()  # It is large.
    return f"2 MB kept the last {len(kernels)} kernels of {_RING_STEPS} steps, with their operators"


def graphs(trial: Trial) -> str:
    for trace in _profiled(trial, "graphs", CYCLES):
        _require_none(audit.faults_of_graphs(trace, 2 * STEPS), trace)
    last = trial.folder / f"praxino-{CYCLES - 1}.json"
    rows = json.loads(trial.run(_files.command(), "kernels", last, "--detailed", "-f", "json"))
    owned = sum(row["calls"] for row in rows if row.get("op") == "aten::sin_")
    if owned != (expected := 2 * STEPS * audit.GRAPH_NODES):
        raise CheckFailedError(f"{owned} of the graphs' {expected} kernels have their operator")
    return f"graphs of before and during a recording keep kernels and operators for {CYCLES} cycles"


def compiled(trial: Trial) -> str:
    (trace,) = _profiled(trial, "compiled")
    _require_none(audit.faults_of_triton(trace))
    return "Triton's kernels have their launches and operators"


def nccl(trial: Trial) -> str:
    (trace,) = _profiled(trial, "nccl")
    _require_none(audit.faults_of_collectives(trace))
    return "one rank's collectives have their descriptions and their GPU work"


def loader(trial: Trial) -> str:
    _profiled(trial, "loader", 2)
    return "forked workers live, and their parent keeps its kernels"


def _take_turns(trial: Trial, *collectors: str) -> None:
    trial.run(*_job(trial, "take_turns", *collectors), **_saving_buffers(trial))
    for turn, collector in enumerate(collectors):
        if collector != "inner":
            path = trial.folder / f"{turn}-{collector}-0.json"
            _whole_steps(path, is_ours=collector == "praxino")


def ours_first(trial: Trial) -> str:
    _take_turns(trial, "praxino", "inner", "torch", "praxino", "torch")
    return "torch.profiler has its kernels after ours has run, and then the two take turns"


def torch_first(trial: Trial) -> str:
    _take_turns(trial, "torch", "praxino", "torch", "praxino")
    return "ours has its kernels after torch.profiler has run, and then the two take turns"


def overhead(trial: Trial) -> str:
    ours, theirs = (
        json.loads(trial.run(*_job(trial, "overhead", collector)).splitlines()[-1])
        for collector in ("praxino", "torch")
    )
    figures, is_slower = [], False
    for loop, (plain, profiled) in ours.items():
        if max(plain, theirs[loop][0]) > 1.5 * min(plain, theirs[loop][0]):
            raise CannotRunError(f"the machine is too busy: a {loop}'s time varies by over a half")
        our_cost, their_cost = profiled - plain, theirs[loop][1] - theirs[loop][0]
        # Both pay the same for CUPTI, which is nearly all that a graph costs.
        is_slower |= our_cost > 1.2 * their_cost + 0.1 * plain
        ratio = f" ({our_cost / their_cost:.2f}x)" if their_cost > 0 else ""
        figures.append(
            f"a {loop} of {1e6 * plain:.1f} us takes {1e6 * our_cost:.1f} us more, "
            f"and {1e6 * their_cost:.1f} us with torch.profiler{ratio}"
        )
    if is_slower:
        raise CheckFailedError(f"ours is the slower: {'; '.join(figures)}")
    return "; ".join(figures)


Check = Callable[[Trial], str]

OF_ANY_PROGRAM: dict[str, Check] = {"stress": stress, "injection": injection}
OF_PYTORCH: dict[str, Check] = {
    "same-trace": same_trace,
    "record": record,
    "schedule": schedule,
    "on-demand": on_demand,
    "ring": ring,
    "graphs": graphs,
    "nccl": nccl,
    "loader": loader,
    "ours-first": ours_first,
    "torch-first": torch_first,
    "overhead": overhead,
    "compile": compiled,  # The slowest, which may have what time the others leave.
}
