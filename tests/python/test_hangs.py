"""Jobs that hang or wait for one rank: the verdict names the collective, the rank and the line."""

import sys
import textwrap

import pytest

from stays import STATES, samples_of

S = 1_000_000
C10D = "torch/distributed/distributed_c10d.py"

JOB = """
    import datetime, os, sys, time, torch, torch.distributed as dist

    rank = int(os.environ["RANK"])
    dist.init_process_group("gloo", f"file://{sys.argv[1]}", rank=rank, world_size=2)
    weight = torch.nn.Parameter(torch.ones(4))
    optimizer = torch.optim.SGD([weight], 0.1)

    def preprocess():
        time.sleep(0.15)

    for step in range(12):
        if rank == 1:
            preprocess()
        weight.sum().backward()
        dist.all_reduce(weight.grad)
        optimizer.step()
    group = dist.new_group(timeout=datetime.timedelta(seconds=6))
    if rank == 0:
        dist.all_reduce(torch.zeros(4), group=group)
    else:
        dist.broadcast(torch.zeros(4), 0, group=group)
"""


def test_a_real_job_with_a_straggler_that_then_hangs(praxino, root, tmp_path):
    script, run = tmp_path / "job.py", tmp_path / "run"
    script.write_text(textwrap.dedent(JOB))
    both = 'RANK=0 WORLD_SIZE=2 "$@" & RANK=1 WORLD_SIZE=2 "$@"; wait'
    environment = {"GLOO_SOCKET_IFNAME": "lo", "PYTHONPATH": str(root / "python")}
    command = ["sh", "-c", both, "sh", sys.executable, script, tmp_path / "store"]
    praxino("record", "-o", run, "--", *command, env=environment)

    rows = praxino.table("hangs", run)
    assert [(r["rank"], r["collective"], r["place"]) for r in rows] == [
        (0, "gloo:all_reduce", "job.py(20): <module>"),
        (1, "gloo:broadcast", "job.py(22): <module>"),
    ]
    advice = praxino.table("advice", run)
    assert advice[0]["rule"] == "hang"
    (straggler,) = (row for row in advice if row["rule"] == "straggler")
    assert (straggler["rank"], straggler["place"]) == (1, "job.py(10): preprocess")
    assert "asleep" in straggler["evidence"]
    page = " ".join(praxino(run).stdout.split())
    assert page.startswith("The job hangs: its ranks call different collectives")
    assert "asleep, at job.py(10): preprocess" in page
    assert "compress gradients" not in page + str(advice)


def gloo(name, start, length, numbers=4, finished=True):
    args = {"Input Dims": [[numbers]], "Input type": ["float"]}
    args |= {} if finished else {"finished": False}
    return {"name": f"gloo:{name}", "tid": 2, "ts": start, "dur": length, "args": args}


@pytest.fixture
def write_job(write_trace):
    """Three good steps of 0.1 s, and then each rank's own end: events, and stays of its thread."""

    def write(*ends, world_size=None):
        for rank, (events, stays) in enumerate(ends):
            good = []
            for step in range(3):
                start = step * S // 10
                good += [(f"ProfilerStep#{step}", start, S // 10), ("aten::mm", start, S // 20)]
                good += [gloo("all_reduce", start + S // 20, S // 20)]
            about = {"distributedInfo": {"rank": rank, "world_size": world_size or len(ends)}}
            if stays:
                about["praxino_samples"] = samples_of(stays, every_us=S // 10)
            path = write_trace(f"job/{rank}.json", good + events, **about)
        return path.parent

    return write


def waits(name, length=20 * S, **more):
    return [gloo(name, S, length, **more)], [(S, length, "wait", ["t.py(7): log"])]


def verdict(praxino, job):
    rows = praxino.table("hangs", job)
    return rows and [rows[0]["verdict"], *(row["finding"] for row in rows)]


def test_the_odd_rank_comes_first_and_equal_ranks_are_folded(praxino, write_job):
    same = waits("all_reduce")
    job = write_job(same, same, waits("barrier", numbers=0), same)
    assert verdict(praxino, job) == [
        "The job hangs: its ranks call different collectives, gloo:all_reduce and gloo:barrier.",
        "Rank 2 waited 20.0 s in gloo:barrier, at t.py(7): log.",
        "Ranks 0-1,3 waited 20.0 s in gloo:all_reduce of 16 B, at t.py(7): log.",
    ]
    last = [r["ranks_seen"] for r in praxino.table("collectives", job) if r["index"] == 3]
    assert last == [3, 3, 1, 3]


def test_different_sizes_are_a_verdict(praxino, write_job):
    job = write_job(waits("all_reduce"), waits("all_reduce", numbers=8))
    assert "call gloo:all_reduce with different sizes" in verdict(praxino, job)[0]


def test_a_rank_that_never_comes_is_found_on_its_line(praxino, write_job):
    reading = [], [(S, 21 * S, "io", ["t.py(30): main", "t.py(3): fetch"])]
    job = write_job(waits("all_reduce"), reading, waits("all_reduce"))
    assert verdict(praxino, job)[:2] == [
        "The job hangs in gloo:all_reduce, which 1 of 3 ranks never reached.",
        "Rank 1 did not call it, and spent that time blocked on I/O, at t.py(3): fetch.",
    ]
    first = praxino.table("advice", job)[0]
    assert (first["rule"], first["rank"], first["place"]) == ("hang", 1, "t.py(3): fetch")


def test_a_rank_that_has_gone_is_named(praxino, write_job):
    job = write_job(waits("all_reduce", finished=False), ([], []))
    assert verdict(praxino, job)[1] == "Rank 1 recorded nothing in the last 20.7 s of that wait."


def test_one_rank_alone_asks_for_the_others(praxino, write_job):
    job = write_job(waits("all_reduce", finished=False), world_size=8)
    assert "every rank's trace" in praxino.table("hangs", job)[0]["change"]
    assert praxino(job).stdout.startswith("The job hangs in gloo:all_reduce.")


@pytest.mark.parametrize(
    "ends",
    [
        [waits("barrier"), ([gloo("barrier", 20 * S, S // 10 * 9)], [])],
        [waits("all_reduce"), waits("all_reduce")],
        [waits("send"), waits("recv")],
        [waits("all_reduce", S // 2, finished=False), ([], [])],
    ],
    ids=["a late rank comes", "a long transfer", "a long send", "the recording just stops"],
)
def test_these_are_no_hangs(praxino, write_job, ends):
    job = write_job(*ends)
    assert verdict(praxino, job) == []
    assert "job hangs" not in praxino(job).stdout


def test_a_collective_on_a_gpu_hangs_if_its_kernel_never_ends(praxino, write_trace):
    def queue(name, start, link):
        launch = {"cat": "cuda_runtime", "name": "cudaLaunchKernel", "ts": start + 1, "dur": 5}
        return [(f"nccl:{name}", start, 10), launch | {"args": {"correlation": link}}]

    for rank, name in enumerate(["all_reduce", "all_gather"]):
        kernel = {"cat": "kernel", "name": "ncclDevKernel", "pid": 0, "tid": 7, "ts": 20, "dur": 50}
        events = [*queue("all_reduce", 0, 1), kernel | {"args": {"correlation": 1}}]
        events += [*queue(name, 100, 2), *queue("broadcast", 200, 3), ("aten::item", 300, 60 * S)]
        job = write_trace(f"job/{rank}.json", events, distributedInfo={"rank": rank}).parent
    assert "different collectives, nccl:all_reduce and nccl:all_gather" in verdict(praxino, job)[0]


def test_samples_alone_show_a_hang(praxino, write_trace):
    for rank, call in enumerate(["all_reduce", "broadcast"]):
        stays = [(0, 5 * S, "wait", [f"t.py({rank + 7}): log", f"{C10D}(9): {call}"])]
        about = {"distributedInfo": {"rank": rank}, "praxino_samples": samples_of(stays, S // 10)}
        job = write_trace(f"job/{rank}.json", [], **about).parent
    assert verdict(praxino, job) == [
        "The job hangs: its ranks call different collectives, all_reduce and broadcast.",
        "Rank 0 waited 4.90 s in all_reduce, at t.py(7): log.",
        "Rank 1 waited 4.90 s in broadcast, at t.py(8): log.",
    ]


BACKWARD = ["t.py(12): train", "torch/autograd/graph.py(9): _engine_run_backward"]
DDP = "torch/nn/parallel/distributed.py"


@pytest.fixture
def write_sampled_job(write_trace):
    """Each rank stays in one state and stack. `busy` is the load of its threads outside Python."""

    def write(*ends, busy=0.0, autograd="wait", has_rank=True):
        for rank, (state, stack) in enumerate(ends):
            samples = samples_of([(0, 5 * S, state, stack)], S // 10, tids=("1", "2"))
            loop, other = samples["rows"]
            loop[-1] = other[-1] = 0  # Neither has the GIL.
            other[3], other[6] = -1, STATES.index(autograd)
            samples["loads"] = [
                [n * 10**9, (n + 1) * 10**9, int(busy * 1e9), 0, 2, 2, 2, 0, 0] for n in range(4)
            ]
            about = {"distributedInfo": {"rank": rank}} if has_rank else {}
            job = write_trace(f"job/{rank}.json", [], praxino_samples=samples, **about).parent
        return job

    return write


def test_samples_alone_show_a_hang_in_a_backward_pass(praxino, write_sampled_job):
    job = write_sampled_job(("wait", BACKWARD), ("io", ["t.py(3): fetch"]))
    assert verdict(praxino, job) == [
        "The job hangs in a collective of the backward pass, which 1 of 2 ranks never reached.",
        "Rank 1 did not call it, and spent that time blocked on I/O, at t.py(3): fetch.",
        "Rank 0 waited 4.90 s in a collective of the backward pass, at t.py(12): train.",
    ]


@pytest.mark.parametrize("frame", [f"{C10D}(9): barrier", f"{DDP}(9): _pre_forward"])
def test_a_backward_pass_meets_no_other_collective(praxino, write_sampled_job, frame):
    job = write_sampled_job(("wait", BACKWARD), ("wait", ["t.py(20): evaluate", frame]))
    assert "call different collectives" in verdict(praxino, job)[0]


@pytest.mark.parametrize("how", [{"busy": 0.9}, {"autograd": "running"}, {"has_rank": False}])
def test_a_long_backward_pass_is_no_hang(praxino, write_sampled_job, how):
    assert verdict(praxino, write_sampled_job(*[("wait", BACKWARD)] * 2, **how)) == []


@pytest.mark.parametrize("length", [3 * S, S // 5])
def test_a_lone_process_that_is_stuck_gets_its_line(praxino, write_trace, length):
    events = [(f"ProfilerStep#{step}", step * S // 10, S // 10) for step in range(10)]
    events += [{"name": "ProfilerStep#10", "ts": S, "dur": length, "args": {"finished": False}}]
    stays = [(0, S, "running", ["t.py(5): train"]), (S, length, "io", ["t.py(3): fetch"])]
    path = write_trace("stuck.json", events, praxino_samples=samples_of(stays, S // 100))
    page = " ".join(praxino(path).stdout.split())
    note = "into step 10, where the loop is mostly blocked on I/O in t.py(3): fetch"
    assert (note in page, "into step" in page) == (length > S, length > S)
