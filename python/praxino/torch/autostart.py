"""Records a process that `praxino record` started, from the moment that it has imported PyTorch."""

import atexit
import os
import sys

import torch

from praxino import _files, _recorder
from praxino.torch import build, devices, graphs, hooks, metadata, milestones, phases, workers
from praxino.torch.hooks import Notice, Options


class _Session:
    def __init__(self, options: Options, skip: int, steps: int | None) -> None:
        self._options = options
        self._window = (skip, None if steps is None else skip + steps)
        self._first_step, self._last_step = self._window
        self._steps_done = 0
        self._counts_model_calls = False
        self._described_pid = 0

    def start(self) -> None:
        self._open_window()
        phases.at_first_optimizer(self._count_anew)
        os.register_at_fork(after_in_child=self._listen)
        atexit.register(self._describe_again)
        # The rank is noted at once, since the job may die, and the groups while they last.
        metadata.watch_process_groups(self._describe_for_the_last_time, self._describe_again)

    def _count_anew(self) -> None:
        """A program that has called its model turns out to train it. Its steps are yet to come."""
        if self._counts_model_calls:
            hooks.disable()
            workers.post(workers.Orders())
            self._first_step, self._last_step = self._window
            self._steps_done, self._counts_model_calls = 0, False
            self._open_window()

    def _open_window(self) -> None:
        self._listen()
        if self._first_step == 0:
            # Python calls wait for the first operator. A launcher that imports PyTorch and never
            # uses it thus leaves no journal, and the imports of a script do not fill one.
            self._record(self._options.without_calls())
        else:
            devices.hold_back(self._first_step)

    def _listen(self) -> None:
        hooks.listen(self._hear, steps=self._first_step > 0 or self._last_step is not None)

    def _record(self, options: Options) -> None:
        milestones.reach("window")
        devices.set_all(devices.Mode.FOLLOW)
        hooks.enable(options)
        workers.post(workers.Orders(self._options))

    def _hear(self, notice: Notice) -> None:
        if notice == Notice.FIRST_OPERATOR:
            self._described_pid = os.getpid()
            self._describe_again()
            if hooks.active() != self._options:
                hooks.enable(self._options)
            return
        if notice == Notice.MODEL_STEP_ENDED:
            self._counts_model_calls = True
        self._steps_done += 1
        if self._steps_done < self._first_step:
            devices.hold_back(self._first_step - self._steps_done)
        if self._steps_done == self._last_step:
            self._finish()
            return
        if self._steps_done == self._first_step:
            self._record(self._options)
        # The reader could find the steps, but not their numbers, nor that the first is whole.
        if 0 < self._first_step <= self._steps_done and notice == Notice.OPTIMIZER_STEP_ENDED:
            _recorder.begin_step(self._steps_done)

    def _finish(self) -> None:
        _recorder.end_step()
        devices.finish_cuda_work()
        devices.set_all(devices.Mode.PAUSED)
        self._describe_again()
        hooks.listen(None)
        hooks.disable()
        workers.post(workers.Orders())
        self._first_step, self._last_step = 0, None

    def _describe_again(self) -> None:
        if self._described_pid == os.getpid() and hooks.active():
            for key, value in metadata.describe(self._options, sampled=True).items():
                _recorder.set_metadata_json(key, value)

    def _describe_for_the_last_time(self) -> None:
        self._describe_again()
        self._described_pid = 0  # What is left to say would only replace it with less.


def _flags() -> dict[str, int]:
    """PRAXINO_TORCH lists those of `praxino record`: "stacks=1,skip=3"."""
    pairs = (item.split("=") for item in os.environ.get("PRAXINO_TORCH", "").split(",") if item)
    return {name: int(value) for name, value in pairs}


def _read_settings() -> tuple[Options, int, int | None]:
    flags = _flags()
    options = Options(
        record_shapes="shapes" in flags or "flops" in flags,
        profile_memory="memory" in flags,
        with_stack="stacks" in flags,
        with_flops="flops" in flags,
        with_modules="modules" in flags,
        skip_imports="imports" not in flags,
        light="light" in flags,
    )
    return options, flags.get("skip", 0), flags.get("steps")


def _foreign_gpu() -> str | None:
    """A ring, --light, --no-cuda and --backend ask for nothing that only torch.profiler gives."""
    wants_gpu = os.environ.get("CUDA_INJECTION64_PATH", "").endswith("/libpraxino-cuda.so")
    if not wants_gpu or os.environ.keys() & {"PRAXINO_RING", "PRAXINO_BACKENDS"}:
        return None
    for field, name in (("hip", "ROCm"), ("xpu", "XPU")):
        if getattr(torch.version, field, None):
            return f"we do not record {name} activity ourselves"
    return None


def _begin() -> None:
    if not os.environ.get("PRAXINO_OUTPUT"):
        from praxino.torch import armed

        armed.arm()
        return
    if "minimal" in _flags():
        from praxino.torch import minimal

        minimal.start()
        return
    options, skip, steps = _read_settings()
    if obstacle := _foreign_gpu() or hooks.obstacle(options.without_calls()):
        from praxino.torch import through_torch

        devices.set_all(devices.Mode.PAUSED)
        through_torch.start(obstacle, options, skip, steps)
        return
    try:
        hooks.load(options)
    except build.UnavailableError as error:
        _files.say(f"Python calls and modules are not recorded: {error}")
        options = options.without_calls()
    workers.install()
    devices.make_way_for_torch_profiler()
    graphs.watch()
    _Session(options, skip, steps).start()


def start() -> None:
    """Raises if PyTorch cannot be recorded here."""
    command = " ".join(sys.orig_argv)
    if "torch/_inductor/compile_worker/" in command:
        return  # It compiles kernels for torch.compile, and is no part of the job.
    if "from multiprocessing.forkserver import main" in command and _is_fork_server():
        server = os.getpid()
        os.register_at_fork(after_in_child=lambda: _begin() if os.getppid() == server else None)
    else:
        _begin()


def _is_fork_server() -> bool:
    """The server imports the script, but only its children do the script's work."""
    frame = sys._getframe()
    while frame.f_back:
        frame = frame.f_back
        if frame.f_code.co_name == "_serve_one":
            return False
    return True
