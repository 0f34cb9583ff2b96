"""PyTorch often asks twice whether a profiler is on. We may change the answer in between."""

import contextlib
import itertools
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from torch._C._profiler import _RecordFunctionFast
from workloads import TORCH, calls, in_forks

from praxino.profiler import ProfilerActivity, profile, record_function, schedule
from praxino.torch import hooks

ONES = torch.ones(4)
CPU = [ProfilerActivity.CPU]


def test_a_fast_range_may_be_the_first_event_of_a_thread(export):
    def compile_file():
        with _RecordFunctionFast("compile"), record_function("inside"):
            return "compiled"

    with profile() as profiler:
        assert ThreadPoolExecutor(1).submit(compile_file).result() == "compiled"
    assert calls(export(profiler)) == {"compile": 1, "inside": 1}


@pytest.mark.parametrize("elsewhere", [False, True], ids=["own thread", "another thread"])
def test_a_reused_fast_range_bears_every_order_of_starts_and_stops(elsewhere):
    """A trigger, a schedule or a toggle switches the hooks while compiled code is running."""

    def switch(options):
        def work():
            hooks.enable(options) if options else hooks.disable()

        ThreadPoolExecutor(1).submit(work).result() if elsewhere else work()
        torch.neg(ONES)

    def run(_):
        states = [None, hooks.Options(), hooks.Options(light=True, profile_memory=True)]
        fast_range, rounds = _RecordFunctionFast("reused"), 0
        for first, second, third in itertools.product(states, repeat=3):
            for before, inside in ((first, second), (second, third)):
                switch(before)
                with fast_range:
                    switch(inside)
                rounds += 1
        return rounds

    assert in_forks(run) == [54]


def test_a_fast_range_ends_with_its_block_though_the_recording_pauses(export):
    kept = _RecordFunctionFast("kept")
    with profile() as profiler:
        with kept:
            profiler.toggle_collection_dynamic(False, CPU)
        profiler.toggle_collection_dynamic(True, CPU)
        with kept:
            pass
    assert calls(export(profiler)) == {"kept": 2}
    assert not profiler.table("unfinished")


def test_starts_and_stops_beside_threads_that_run_fast_ranges():
    begun, done = threading.Barrier(3), threading.Event()

    def work():
        rounds = 0
        begun.wait()
        while not done.is_set():
            with _RecordFunctionFast("outer"), _RecordFunctionFast("inner"):
                torch.neg(ONES)
            rounds += 1
        return rounds

    with ThreadPoolExecutor(2) as pool:
        for _ in range(10):
            done.clear()
            threads = [pool.submit(work) for _ in range(2)]
            begun.wait()
            for _ in range(5):
                with profile():
                    done.wait(0.002)
            done.set()
            assert sum(thread.result() for thread in threads) > 0


@pytest.mark.parametrize("memory", [False, True], ids=["plain", "memory"])
@pytest.mark.parametrize("kind", [record_function, _RecordFunctionFast])
def test_a_range_may_outlast_the_programs_own_profile(kind, memory, export):
    """torch.profiler takes any state that it finds at the range's end for its own."""

    def run(_):
        with profile(profile_memory=memory) as ours:
            for _ in range(20):
                theirs = torch.profiler.profile(activities=CPU)
                theirs.start()
                with kind("across"):
                    theirs.stop()
                    del theirs
                    # They take the place of the stopped profile's events.
                    guards = [bytearray(size) for size in range(1 << 14, 1 << 18, 1 << 12)]
                    torch.neg(ONES)
                assert not any(map(any, (guard.strip(b"\0") for guard in guards)))
        return calls(export(ours))

    assert in_forks(run) == [{"across": 20, "aten::neg": 20}]


@pytest.mark.skipif(TORCH < (2, 5), reason="torch.profiler has no toggle before PyTorch 2.5")
def test_toggling_the_programs_own_profile_while_it_is_off_does_what_it_does_without_us():
    def outcomes(with_ours):
        seen, warming = [], schedule(wait=0, warmup=5, active=1)
        ours = profile(profile_memory=True) if with_ours else contextlib.nullcontext()
        with ours, torch.profiler.profile(activities=CPU, schedule=warming) as theirs:
            for enable in (False, True):
                torch.neg(ONES)
                try:
                    seen.append(theirs.toggle_collection_dynamic(enable, CPU))
                except RuntimeError as error:
                    seen.append(str(error))
        return seen

    alone, beside_ours = in_forks(outcomes, 2)
    assert beside_ours == alone


def test_torch_compile_does_not_compile_our_listener():
    """A step that ends inside a compiled function runs our Python there."""

    def compiled_frames(listens):
        optimizer = torch.optim.SGD([torch.zeros(1, requires_grad=True)])
        graphs, notices = [], []

        def listener(notice):
            notices.append(torch.cos(ONES))

        @torch.compile(backend=lambda graph, _: graphs.append(graph.code) or graph)
        def work(tensor):
            mark = torch.autograd._record_function_with_args_enter("ProfilerStep#0")
            torch.autograd._record_function_with_args_exit(mark)
            optimizer.zero_grad()
            return torch.sin(tensor)

        hooks.listen(listener if listens else None, steps=True)
        with contextlib.redirect_stderr(None):
            work(ONES)
        return graphs, bool(notices)

    (plain, _), (heard, was_told) = in_forks(compiled_frames, 2)
    assert (heard, was_told) == (plain, True)
