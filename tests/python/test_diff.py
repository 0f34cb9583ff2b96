"""A diff's rows account for the change in the step, and its gate tells code from chance."""

import pytest

from stays import samples_of

GATE = ("--fail-above", "5%")
MS = 1000


@pytest.fixture
def write_run(write_trace):
    """Each step is a list of (ms, state, line), which an operator of 5 ms follows."""

    def write(name, steps, tids=("1",), **top_level):
        events, stays, time = [], [], 0
        for number, step in enumerate(steps, 2):
            start = time
            for ms, state, line in step:
                stays.append((time, ms * MS, state, [line]))
                time += ms * MS
            events += [(f"ProfilerStep#{number}", start, time + 5 * MS - start)]
            events += [("aten::mm", time, 5 * MS)]
            stays.append((time, 5 * MS, "running", ["train.py(99): <module>"]))
            time += 5 * MS
        return write_trace(name, events, praxino_samples=samples_of(stays, tids=tids), **top_level)

    return write


@pytest.fixture
def write_steps(write_trace):
    def write(name, lengths, **top_level):
        events, time = [], 0
        for number, length in enumerate(lengths, 2):
            events += [(f"ProfilerStep#{number}", time, length), ("aten::mm", time, length)]
            time += length
        return write_trace(name, events, **top_level)

    return write


def changes(praxino, *paths):
    return [(r["category"], r["name"], r["own_delta_us"]) for r in praxino.table("diff", *paths)]


def test_a_line_outside_any_operator_is_the_first_row(praxino, write_run):
    load, tokenize = (10, "io", "train.py(5): load"), (116, "running", "train.py(23): tokenize")
    base = write_run("a.json", [[load]] * 4)
    new = write_run("b.json", [[(7, *load[1:]), tokenize]] * 6)
    assert changes(praxino, base, new) == [
        ("python", "train.py(23): tokenize", 116 * MS),
        ("io", "train.py(5): load", -3 * MS),
    ]


def test_lines_that_an_edit_has_moved_stay_paired(praxino, write_run):
    def lines(*places):
        return [[(ms, "running", f"{file}({line}): step") for file, line, ms in places]] * 3

    base = write_run("a.json", lines(*(("old/t.py", *it) for it in [(10, 50), (11, 9), (12, 30)])))
    edited = [(10, 50), (11, 20), (12, 9), (13, 30)]
    new = write_run("b.json", lines(*(("new/t.py", *it) for it in edited)))
    assert changes(praxino, base, new) == [("python", "new/t.py(11): step", 20 * MS)]


def test_time_that_no_event_explains_is_a_row_with_a_hint(praxino, write_trace):
    base, new = (
        write_trace(f"{length}.json", [("ProfilerStep#2", 0, length), ("aten::mm", 0, 50)])
        for length in (100, 216)
    )
    assert changes(praxino, base, new) == [("other", "(other)", 116)]
    assert "samples, which would name its lines" in praxino("diff", base, new).stderr


def test_the_rows_of_real_runs_add_up_to_their_mean_steps(praxino, shared):
    for base, new in ("resnet50-v100-loader0", "nccl"), ("bert-h100", "vllm-graphs"):
        paths = [shared / "traces" / name for name in (base, new)]
        rows = praxino.table("diff", *paths, "--all")
        for path, column in zip(paths, ("own_before_us", "own_after_us"), strict=True):
            steps = [r["total_us"] for r in praxino.table("steps", path) if not r["incomplete"]]
            assert sum(row[column] for row in rows) == pytest.approx(sum(steps) / len(steps), abs=1)
            assert min(row[column] for row in rows) >= 0


def test_the_statistic_decides_whether_a_rare_stall_fails(praxino, write_steps):
    base, new = write_steps("a.json", [20] * 39), write_steps("b.json", [80, 20, 20] * 13)
    assert "but the mean is +100.0%" in praxino("diff", base, new, *GATE).stderr
    for statistic, after in ("mean", "40.0"), ("p95", "80.0"):
        said = praxino("diff", base, new, *GATE, "--statistic", statistic, status=1).stderr
        assert f"{statistic} step 20.0 us -> {after} us" in said
    assert "p99" in praxino("diff", base, new, "--statistic", "p99", status=2).stderr


def test_runs_are_judged_against_the_scatter_between_them(praxino, write_steps, tmp_path):
    sides = {
        "base": [100, 90, 110, 96, 104],
        "unlucky": [108, 115, 93, 100, 112],
        "slower": [115, 112, 121, 300, 118],
    }
    for side, lengths in sides.items():
        for run, length in enumerate(lengths):
            for rank in range(2):
                name = f"{side}/run{run}/{length}-{rank}.json"
                write_steps(name, [length] * 3, distributedInfo={"rank": rank})
    base, unlucky, slower = (tmp_path / side for side in sides)
    praxino("diff", base / "run0", unlucky / "run0", *GATE, status=1)
    said = praxino("diff", base, unlucky, *GATE).stderr
    assert "run*/rank 1: median step 95.3 us -> 100 us, +5.2% (5 and 5 runs" in said
    assert "within the scatter" in said
    assert "95.3 us -> 115 us" in praxino("diff", base, slower, *GATE, status=1).stderr
    assert changes(praxino, base, slower) == [("cpu_op", "aten::mm", 19)] * 2


def test_steps_that_ran_undisturbed_show_what_the_scatter_hides(praxino, write_steps, tmp_path):
    for side, fastest in ("base", 100), ("same", 101), ("slower", 115):
        for run, usual in enumerate([120, 190, 150, 240, 130]):
            write_steps(f"{side}/{run}/t.json", [usual, fastest + run % 2, usual])
    assert "could hide" in praxino("diff", tmp_path / "base", tmp_path / "same", *GATE).stderr
    said = praxino("diff", tmp_path / "base", tmp_path / "slower", *GATE, status=1).stderr
    assert "even the fastest steps 100 us -> 115 us" in said


def test_fastest_steps_overrule_a_noisy_median_unless_every_run_is_slower(
    praxino, write_steps, tmp_path
):
    sides = {
        "base": [120, 125, 130, 135, 200],
        "unlucky": [170, 175, 180, 190, 240],
        "slower": [210, 220, 250, 280, 300],
    }
    for side, medians in sides.items():
        for run, usual in enumerate(medians):
            write_steps(f"{side}/{run}/t.json", [usual, 100 + run % 2, usual])
    said = praxino("diff", tmp_path / "base", tmp_path / "unlucky", *GATE).stderr
    assert "but the fastest steps 100 us -> 100 us" in said
    praxino("diff", tmp_path / "base", tmp_path / "slower", *GATE, status=1)


def test_folders_with_different_names_are_not_runs_of_one_job(praxino, write_steps, tmp_path):
    for name, length in ("a/bert", 100), ("a/vit", 900), ("b/bert", 120), ("b/vit", 900):
        write_steps(f"{name}/t.json", [length] * 3)
    said = praxino("diff", tmp_path / "a", tmp_path / "b", *GATE, status=1).stderr
    assert "bert/t: median step 100 us -> 120 us" in said


def busy_steps(running, queued):
    return [[(running, "running", "t.py(1): f"), (queued, "queued", "t.py(1): f")]] * 8


@pytest.mark.parametrize(
    ("running", "tids", "status", "words"),
    [
        (45, "1", 0, "the machine was slower, not the code"),
        (60, "1", 1, "the machine was slower, but that does not explain it all"),
        (45, "123", 1, "NEW has more busy threads"),
    ],
)
def test_a_wait_for_a_core_is_the_machines_unless_the_job_crowds_itself(
    praxino, write_run, running, tids, status, words
):
    base, new = (
        write_run("a.json", busy_steps(45, 0)),
        write_run("b.json", busy_steps(running, 50), tids),
    )
    assert words in praxino("diff", base, new, *GATE, status=status).stderr


def test_a_busy_machine_does_not_hide_a_slowdown(praxino, write_run, tmp_path):
    for run, (first, second) in enumerate([(10, 40), (80, 5), (40, 90), (120, 20), (60, 60)]):
        write_run(f"a/{run}/t.json", busy_steps(35, first))
        write_run(f"b/{run}/t.json", busy_steps(41, second))
    said = praxino("diff", tmp_path / "a", tmp_path / "b", *GATE, status=1).stderr
    assert "40.0 ms -> 46.0 ms, +15.0%" in said
    praxino("diff", tmp_path / "b", tmp_path / "a", *GATE)


def test_operators_that_all_slow_alike_point_to_the_machine(praxino, write_trace):
    def write(*lengths):
        events = [(f"op{i}", sum(lengths[:i]), length) for i, length in enumerate(lengths)]
        return write_trace(f"{lengths[0]}.json", [("ProfilerStep#2", 0, sum(lengths)), *events])

    base = write(*[100] * 6)
    assert "slowed alike" in praxino("diff", base, write(*[130] * 6), *GATE, status=1).stderr
    assert "slowed alike" not in praxino("diff", base, write(280, *[100] * 5)).stderr


def test_a_phase_is_compared_by_its_own_calls(praxino, write_trace):
    def write(name, prefill, decode):
        steps = [("EXTEND bs=1 toks=9", prefill)] + [("DECODE bs=1", decode)] * 4
        events, time = [], 0
        for kind, length in steps:
            events += [
                {"cat": "user_annotation", "name": f"step[{kind}]", "ts": time, "dur": length}
            ]
            events += [("aten::mm", time, length)]
            time += length
        return write_trace(name, events)

    base, new = write("a.json", 500, 100), write("b.json", 700, 100)
    praxino("diff", base, new, *GATE, "--phase", "decode")
    said = praxino("diff", base, new, *GATE, "--phase", "prefill", status=1).stderr
    assert "median prefill 500 us -> 700 us" in said
    assert changes(praxino, base, new, "--phase", "prefill")[0] == ("cpu_op", "aten::mm", 200)
    assert (
        "lacks that phase" in praxino("diff", base, new, *GATE, "--phase=backward", status=1).stderr
    )
    assert "nap" in praxino("diff", base, new, "--phase", "nap", status=2).stderr
