"""Records a process for `praxino record` with torch.profiler, where our own hooks cannot run.

That profiler keeps its events in memory, and works on one thread. So this collects on the main
thread, for a few steps or seconds, and then writes Kineto's JSON into the recording's folder.
"""

import atexit
import contextlib
import json
import mmap
import multiprocessing
import os
import socket
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import replace
from types import FrameType
from typing import Any, NamedTuple

import torch
from torch.autograd import profiler as torch_profiler

from praxino import _files
from praxino.torch import hooks, main_thread, metadata, milestones, open_ranges
from praxino.torch.shield import shielded

DEFAULT_STEPS = 10
# Seconds of the main thread's work that may pass with no step, beyond twice the last step's.
_PATIENCE, _LONGEST_WAIT = 5.0, 60.0
_LOOK_EVERY = 0.05
_disable_profiler = torch.autograd._disable_profiler


def _gpu_kind() -> str | None:
    """The module of torch for the GPUs that this machine may have. No driver is asked."""
    if getattr(torch.version, "xpu", None):
        kind, nodes = "xpu", ["/dev/dri"]
    elif torch.version.hip or torch.version.cuda:
        kind, nodes = "cuda", ["/dev/kfd" if torch.version.hip else "/dev/nvidiactl", "/dev/dxg"]
    else:
        return None
    hidden = os.environ.get("CUDA_VISIBLE_DEVICES") == ""
    return kind if not hidden and any(map(os.path.exists, nodes)) else None


def _gpu_in_use() -> str | None:
    kind = _gpu_kind()
    return kind if kind and getattr(torch, kind).is_initialized() else None


def _may_switch() -> bool:
    """Autograd would bring a stopped profiler back, and a graph's capture forbids waiting."""
    in_capture = _gpu_in_use() == "cuda" and torch.cuda.is_current_stream_capturing()
    return torch._C._current_graph_task_id() == -1 and not in_capture


def _is_in(frame: FrameType | None, is_wanted: Callable[[Any], bool]) -> bool:
    while frame and not is_wanted(frame.f_code):
        frame = frame.f_back
    return frame is not None


class _Mark(NamedTuple):
    name: str
    handle: object


def _save(results: Any, path: str, unended_step: str | None) -> None:
    folder, name = os.path.split(path)
    draft = os.path.join(folder, f".{name}.draft")
    try:
        results.save(draft)
        if unended_step:  # What follows the last step must not pass for one.
            _rename_events(
                draft, unended_step, unended_step.replace("ProfilerStep", "unended step")
            )
        os.replace(draft, path)
    except OSError as error:
        _files.say(f"torch.profiler could not write {path}: {error.strerror}")
        with contextlib.suppress(OSError):
            os.unlink(draft)


def _rename_events(path: str, old: str, new: str) -> None:
    """In place, so both names have one length."""
    with open(path, "r+b") as file, mmap.mmap(file.fileno(), 0) as text:
        place = 0
        while (place := text.find(f'"{old}"'.encode(), place) + 1) > 0:
            text[place : place + len(old)] = new.encode()


class _Collection:
    def __init__(self, options: hooks.Options, skip: int, steps: int) -> None:
        self._options = options
        self._first_step, self._last_step = skip, skip + steps
        self._steps_done = 0
        self._has_marks = False
        self._optimizer = 0  # The id of the one that ends steps.
        self._step_range: _Mark | None = None
        self._group: dict[str, str] = {}  # As it was before its end.
        self._is_on = self._is_switching = self._is_done = False
        self._awaits_start = skip == 0
        self._worked = 0.0  # Since the start, or the last step's end.
        self._last_step_work = 0.0
        name = f"{socket.gethostname()}_{os.getpid()}.{time.time_ns()}.pt.trace.json"
        self._path = os.path.join(os.environ["PRAXINO_OUTPUT"], name)
        self._recording = os.environ.get("PRAXINO_RECORDING", "")

    def begin(self) -> None:
        open_ranges.watch(self._after_range)
        self._give_way_to_the_program()
        metadata.watch_process_groups(self._note_group, lambda: None)
        atexit.register(self._safely, self._finish)
        os.register_at_fork(after_in_child=self._stay_out_of_child)
        if main_thread.is_current():
            self._safely(self._look)
        threading.Thread(target=self._watch, name="praxino", daemon=True).start()

    def _safely(self, action: Callable[[], None]) -> None:
        """On the main thread, where one action may interrupt another."""
        if not self._is_switching:
            self._is_switching = True
            try:
                shielded(action)
            finally:
                self._is_switching = False

    def _start(self) -> None:
        self._awaits_start = False
        profile = torch_profiler.profile(
            use_kineto=True,
            use_device=_gpu_in_use(),
            record_shapes=self._options.record_shapes,
            profile_memory=self._options.profile_memory,
            with_stack=self._options.with_stack,
        )
        profile.__enter__()
        self._is_on, self._worked = True, 0.0

    def _stop(self) -> None:
        unended = self._step_range and self._step_range.name
        self._mark_step(False)
        self._is_on = False
        if not self._path:
            torch.autograd._enable_record_function(True)
        elif kind := _gpu_in_use():
            with contextlib.suppress(RuntimeError):  # The program meets that fault by itself.
                getattr(torch, kind).synchronize()
        for key, value in self._metadata().items():
            torch.autograd._add_metadata_json(key, value)
        results = _disable_profiler()
        torch_profiler._run_on_profiler_stop()
        open_ranges.note_stop()
        if self._is_the_job() and results and results.events():
            _save(results, self._path, unended)

    def _metadata(self) -> dict[str, str]:
        recording = {"praxino_recording": json.dumps(self._recording)}
        return metadata.describe(self._options) | self._group | recording

    def _note_group(self) -> None:
        self._group = metadata.describe(hooks.Options())

    def _is_the_job(self) -> bool:
        work = getattr(multiprocessing.current_process(), "_target", None)
        is_loader = getattr(work, "__module__", "").startswith("torch.utils.data.")
        return bool(self._path) and not is_loader

    def _finish(self) -> None:
        self._is_done = True
        if self._is_on:
            self._stop()

    def _mark_step(self, goes_on: bool) -> None:
        if self._step_range:
            torch.autograd._record_function_with_args_exit(self._step_range.handle)
            self._step_range = None
        if goes_on and not self._has_marks:
            name = f"ProfilerStep#{self._steps_done}"
            self._step_range = _Mark(name, torch.autograd._record_function_with_args_enter(name))

    def _after_range(self, name: str, frame: FrameType) -> None:
        if self._is_done or not main_thread.is_current():
            return
        if name.startswith("ProfilerStep#"):
            self._has_marks = True
        elif self._has_marks or not name.startswith("Optimizer.step#") or not self._leads(frame):
            return
        self._safely(self._end_step)

    def _leads(self, step_frame: FrameType) -> bool:
        code = step_frame.f_code
        if "profile_name" not in code.co_varnames or _is_in(step_frame.f_back, code.__eq__):
            return False  # It is no optimizer's, or it is inside the step of another.
        optimizer = id(step_frame.f_locals.get("self"))
        if not self._optimizer:
            self._optimizer = optimizer
            names = (each.name for each in open_ranges.user_ranges())
            self._has_marks = any(name.startswith("ProfilerStep#") for name in names)
        return optimizer == self._optimizer and not self._has_marks

    def _end_step(self) -> None:
        self._steps_done += 1
        self._last_step_work, self._worked = self._worked, 0.0
        if self._steps_done < self._first_step or not _may_switch():
            return
        self._mark_step(False)
        if self._steps_done >= self._last_step:
            self._finish()
            return
        if not self._is_on:
            self._start()
        self._mark_step(True)

    def _watch(self) -> None:
        """Its own thread, which counts the main thread's work outside imports."""
        last = main_thread.cpu_time()
        while not self._is_done:
            time.sleep(_LOOK_EVERY)
            now = main_thread.cpu_time()
            frame = sys._current_frames().get(threading.main_thread().ident or 0)
            if not _is_in(frame, lambda code: code.co_name == "_find_and_load"):
                self._worked += now - last
            last, frame = now, None
            if self._is_due() and not main_thread.has_errands():
                main_thread.call_soon(lambda: self._safely(self._look))

    def _allowed(self) -> float:
        return min(_PATIENCE + 2 * self._last_step_work, _LONGEST_WAIT)

    def _is_due(self) -> bool:
        if self._is_done:
            return False
        if self._awaits_start:
            # Starting the profiler starts the driver, before the program has chosen its GPUs.
            return _gpu_kind() == _gpu_in_use()
        return self._is_on and self._worked > self._allowed()

    def _look(self) -> None:
        if not self._is_due() or not _may_switch():
            return
        if not self._is_on:
            self._start()
            return
        # Steps may yet come, after a long start-up. Their trace then replaces this one.
        self._is_done = self._steps_done > 0
        self._stop()
        if self._is_the_job():
            _files.say(
                f"torch.profiler is stopped, as no step has ended in {self._worked:.0f} s of work"
                + ("" if self._is_done else "; if one does, it starts again")
            )

    def _give_way_to_the_program(self) -> None:
        """A thread can have only one profiler, and a process only one Kineto."""

        def leave() -> None:
            if self._is_switching and main_thread.is_current():
                return  # The profiler that starts is ours.
            if not self._is_done:
                _files.say("the recording ends here, as the program starts a profiler of its own")
            self._is_done = True
            if self._is_on and (self._path or main_thread.is_current()):
                if main_thread.call(lambda: self._safely(self._finish), timeout=1):
                    return
                _files.say("its trace is lost, as the main thread is too busy to write it")
                self._disown()
                main_thread.call_soon(self._mute)
                # Only a thread that is profiling can stop Kineto, and its next start needs that.
                torch_profiler.profile(use_kineto=True)._start_trace()
                _disable_profiler()
                torch_profiler._run_on_profiler_stop()

        def disable(*args: object) -> object:
            """Lightning stops whatever profiler it finds."""
            if self._is_on and main_thread.is_current():
                leave()
                return None
            return _disable_profiler(*args)

        hooks.before_torch_profiler(leave)
        torch.autograd._disable_profiler = disable

    def _disown(self) -> None:
        """Kineto's half of the profile is gone. Ours stays on until its place is needed."""
        self._is_done, self._path = True, ""
        atexit.unregister(self._safely)

    def _mute(self) -> None:
        """Or it would collect for ever, for no reader."""
        if self._is_on:
            torch.autograd._enable_record_function(False)
            if self._options.with_stack:
                sys.setprofile(None)

    def _stay_out_of_child(self) -> None:
        self._is_on = self._is_on and torch.autograd._profiler_enabled()
        self._disown()
        self._mute()


def start(obstacle: str, options: hooks.Options, skip: int, steps: int | None) -> None:
    steps = steps or DEFAULT_STEPS
    news = f"{hooks.through_torch_because(obstacle)}; it records up to {steps} steps"
    if options.needs_calls and not skip:  # It would trace the program's imports, for minutes.
        news += ", and Python calls and modules only with --skip"
    if milestones.reach("fallback"):
        _files.say(news)
    options = replace(options.without_calls(), with_stack=options.needs_calls and skip > 0)
    _Collection(options, skip, steps).begin()
