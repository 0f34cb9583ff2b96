"""What every command shares: help, mistakes, output forms, terminals and signals."""

import csv
import fcntl
import io
import os
import pty
import re
import signal
import struct
import subprocess
import termios
import unicodedata

import pytest

KERNEL = (
    "void at::native::(anonymous namespace)::elementwise_kernel<4, at::native::AddFunctor<float>, "
    "at::detail::Array<char*, 3> >(int, at::native::AddFunctor<float>, at::detail::Array<char*, 3>)"
)
HOSTILE = ["=cmd|' /C calc'!A0", "\x1b[2J\x9b31m", "<img src=x>|`a`", 'a,"b"\nc', "模型" * 40]


@pytest.fixture
def trace(write_trace):
    events = [{"name": "ProfilerStep#1", "cat": "user_annotation", "ts": 1000, "dur": 1000}]
    events += [(name, 1000 + 100 * i, 10 + i) for i, name in enumerate(HOSTILE)]
    events.append({"name": KERNEL, "cat": "kernel", "pid": 0, "tid": 7, "ts": 1500, "dur": 250})
    return write_trace("t.json", events)


def width(line):
    return sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in line)


def start_on_terminal(praxino, *words, columns=80, env=None, stdin=None):
    screen, device = pty.openpty()
    fcntl.ioctl(device, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
    process = subprocess.Popen(
        [praxino.path, *map(str, words)],
        stdin=stdin,
        stdout=device,
        stderr=device,
        env={"TERM": "xterm", "LANG": "C.UTF-8", **(env or {})},
        start_new_session=True,
        preexec_fn=lambda: fcntl.ioctl(1, termios.TIOCSCTTY, 0),
    )
    os.close(device)
    return process, screen


def read_screen(screen, until=None):
    text = b""
    try:
        while not (until and until in text):
            text += os.read(screen, 65536)
    except OSError:  # The last writer has gone.
        os.close(screen)
    return text.decode()


def on_terminal(praxino, *words, **options):
    process, screen = start_on_terminal(praxino, *words, **options)
    text = read_screen(screen)
    assert process.wait() == 0, text
    return text


def test_every_command_and_table_has_help(praxino):
    listed = praxino("--help").stdout.partition("Commands:")[2]
    names = re.findall(r"^  ([a-z-]+) ", listed, re.MULTILINE)
    assert {"record", "summary", "convert", "doctor", "ops"} <= set(names)
    for name in names:
        assert praxino(name, "--help").stdout.startswith(f"Usage: praxino {name} ")
    assert re.fullmatch(r"praxino \d+\.\d+\.\d+\n", praxino("--version").stdout)


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (["kernals", "PATH"], "did you mean kernels?"),
        (["ops", "PATH", "--formt", "csv"], "did you mean --format?"),
        (["ops", "PATH", "--format", "xml"], "text, json, csv or markdown"),
        (["ops", "PATH", "--sort", "size"], "host_self_us"),
        (["ops", "PATH", "--top", "-1"], "whole number"),
        (["ops", "PATH", "--step"], "needs a value"),
        (["ops", "PATH", "PATH"], "too many"),
        (["ops"], "Usage: praxino ops PATH"),
        (["convert", "PATH", "-o", "out.xyz"], ".json"),
    ],
)
def test_wrong_usage_exits_2_and_says_what_is_right(praxino, trace, words, complaint):
    result = praxino(*(trace if word == "PATH" else word for word in words), status=2)
    assert complaint in result.stderr and not result.stdout


def test_sort_top_and_name_choose_rows(praxino, trace):
    def times(*words):
        return [row["host_total_us"] for row in praxino.table("ops", trace, *words)]

    assert times("--sort", "host_total_us", "--top", 2) == [14, 13]
    assert times("--sort=host_total_us:asc", "-n1") == [10]
    assert times("--name", "IMG") == [12]


def test_json_keeps_names_and_nanoseconds(praxino, trace, write_trace):
    assert {row["name"] for row in praxino.table("ops", trace)} == set(HOSTILE)
    long = write_trace("long.json", [("op", 1, "9007199254740.993")])
    assert '"total_us": 9007199254740.993' in praxino("categories", long, "-f", "json").stdout


def test_names_stay_text_in_csv_and_markdown(praxino, trace):
    rows = list(csv.DictReader(io.StringIO(praxino("ops", trace, "-f", "csv").stdout)))
    assert {"'" + HOSTILE[0], 'a,"b"\\nc'} <= {row["name"] for row in rows}
    markdown = praxino("ops", trace, "-f", "markdown").stdout
    assert "<img" not in markdown
    assert len({len(re.findall(r"(?<!\\)\|", line)) for line in markdown.splitlines()}) == 1


@pytest.mark.parametrize("columns", [40, 80, 132])
@pytest.mark.parametrize("command", ["summary", "ops", "kernels", "steps"])
def test_text_fits_the_terminal_and_cannot_command_it(praxino, trace, command, columns):
    text = on_terminal(praxino, command, trace, columns=columns, env={"NO_COLOR": "1"})
    assert "\x1b" not in text and "\x9b" not in text
    assert 0 < max(map(width, text.splitlines())) <= columns


@pytest.mark.parametrize(
    ("words", "wanted"),
    [
        ("steps nccl", ["exec", "other"]),
        ("steps two-ranks", ["exec", "other"]),
        ("roofline qwen-h100", ["bound", "roofline %"]),
        ("ops nccl --sort tensor_core_self_pct:desc", ["self %"]),
        ("ops bert-h100 --by stack", ["modeling_bert.py("]),
        ("patterns nccl", ["\n    nchwToNhwcKernel<"]),
        ("summary resnet50-v100-loader0", ["resnet50_profiler_api.py(42)"]),
        ("summary mtia", ["GPU kernels", "Top kernels"]),
    ],
)
def test_eighty_columns_keep_the_answer(praxino, shared, words, wanted):
    command, run, *options = words.split()
    text = praxino(command, shared / "traces" / run, *options, env={"COLUMNS": "80"}).stdout
    assert [part for part in wanted if part not in text] == []
    assert max(map(width, text.splitlines())) <= 80


def test_colour_is_for_terminals_alone(praxino, trace):
    assert "\x1b[1m" in on_terminal(praxino, trace)
    assert "\x1b" not in praxino(trace).stdout


def test_the_summary_gives_the_parts_of_the_step_and_a_short_kernel_name(praxino, trace):
    text = praxino(trace, env={"LC_ALL": "C"}).stdout
    assert "Step time: 1.00 ms" in text
    assert re.search(r"GPU kernels +250 us +25\.0% +#{10}\n", text)
    assert "  elementwise_kernel<4, AddFunctor<float>, Array<char*, 3> > " in text


def test_a_shortened_kernel_keeps_the_operation_deep_in_its_name(praxino, write_trace):
    functors = [
        "at::native::BinaryFunctor<float, float, float, at::native::MulFunctor<float> > ",
        "at::native::copy_kernel(at::TensorIteratorBase&)::{lambda()#3}::operator()() const::"
        "{lambda(c10::complex<float>)#1}",
    ]
    names = [
        f"void at::native::elementwise_kernel<128, 4, at::native::gpu_kernel_impl<{it}>"
        f"(at::TensorIteratorBase&, {it} const&)::{{lambda(int)#1}}>(int)"
        for it in functors
    ]
    kernel = {"cat": "kernel", "pid": 0, "tid": 7, "dur": 5}
    events = [kernel | {"name": name, "ts": 10 * at} for at, name in enumerate(names)]
    text = praxino(write_trace("t.json", events)).stdout
    assert "  elementwise_kernel<128, 4, ...MulFunctor...> " in text
    assert "  elementwise_kernel<128, 4, ...copy_kernel...> " in text


def test_the_summary_describes_the_worker_and_not_its_launcher(praxino, write_trace):
    write_trace("run/a.pt.trace.json", [("aten::empty", 0, 7)])
    events = []
    for step in range(3):
        at = step * 1000
        events += [
            {"cat": "user_annotation", "name": f"ProfilerStep#{step}", "ts": at, "dur": 1000}
        ]
        events += [("aten::mm", at + 1, 900)]
    text = praxino(write_trace("run/b.pt.trace.json", events).parent).stdout
    assert "the first with steps is described below" in " ".join(text.split())
    assert "Step time: 1.00 ms" in text
    assert re.search(r"\n  a +- ", text)


def test_the_summary_gives_the_mean_with_the_interrupted_steps(praxino, write_trace):
    events, at = [], 0
    for step in range(5):
        saving = 5000 if step == 3 else 0
        mark = {"cat": "user_annotation", "name": f"ProfilerStep#{10 + step}"}
        events += [mark | {"ts": at, "dur": 1000 + saving}, ("aten::mm", at + 1, 900)]
        events += [("Optimizer.step#SGD.step", at + 950, 10)]
        if saving:
            events += [{"cat": "torch_phase", "name": "checkpoint", "ts": at + 999, "dur": saving}]
        at += 1000 + saving
    text = praxino(write_trace("a.json", events)).stdout
    assert "Step time: 1.00 ms (mean of 4 steps" in text
    assert re.search(r"With 1 interrupted step, .* takes 2\.00 ms", text)


def test_a_slow_read_shows_a_bar_and_stops_on_ctrl_c(praxino, tmp_path):
    out = tmp_path / "out.json"
    process, screen = start_on_terminal(praxino, "convert", "-", "-o", out, stdin=subprocess.PIPE)
    process.stdin.write(b'{"traceEvents": [')
    process.stdin.flush()
    assert "Reading [" in read_screen(screen, until=b"]")

    os.write(screen, b"\x03")

    assert process.wait(timeout=30) == -signal.SIGINT
    assert list(tmp_path.iterdir()) == []
    process.stdin.close()
    os.close(screen)


def test_a_full_output_is_an_error(praxino, trace):
    with open("/dev/full", "w") as full:
        result = subprocess.run([praxino.path, "ops", trace], stdout=full, stderr=subprocess.PIPE)
    assert result.returncode == 1 and b"cannot write" in result.stderr


def test_past_the_memory_limit_comes_a_refusal(praxino, write_trace):
    path = write_trace("t.json", [(f"op{i}", i + 1, 1) for i in range(50_000)])
    result = praxino("ops", path, "--max-memory", "1M", status=1)
    assert str(path) in result.stderr and "limit of 1 MiB" in result.stderr
