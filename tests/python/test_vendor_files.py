"""Reading the files of Nsight Systems and rocprofv3, and refusing those of other profilers."""

import gzip
import json
import pickle
from concurrent.futures import ThreadPoolExecutor

import fsspec
import pytest

import praxino as package
from test_serve import serving
from vendor_files import (
    KERNEL,
    RUNTIME,
    SESSION_NS,
    global_id,
    nsight_tables,
    rocprofv3_results,
    write_export,
)


def query(praxino, path, text, *words, **options):
    return [tuple(row.values()) for row in praxino.table("sql", path, text, *words, **options)]


def spans(praxino, path, *words, **options):
    text = (
        "SELECT category, name, duration_ns FROM events WHERE phase IN ('X', 'i') ORDER BY start_ns"
    )
    return query(praxino, path, text, *words, **options)


def args_of(praxino, path, name, *words):
    ((args,),) = query(praxino, path, f"SELECT args FROM events WHERE name LIKE '{name}'", *words)
    return json.loads(args)


@pytest.fixture
def export(tmp_path):
    return write_export(tmp_path / "report.sqlite", nsight_tables())


@pytest.fixture
def results(tmp_path):
    path = tmp_path / "70_results.json"
    path.write_text(json.dumps(rocprofv3_results()))
    return path


def test_an_export_becomes_kinetos_events_with_a_worker_for_each_process(praxino, export):
    assert query(praxino, export, "SELECT name, origin_ns FROM workers ORDER BY id") == [
        ("report_41", SESSION_NS + 5100),
        ("report_42", SESSION_NS + 5200),
    ]
    second = ("--worker", "report_42", "--strict")
    assert spans(praxino, export, *second) == [
        ("nvtx", "forward", 29000),
        ("cpu_op", "aten::mm", 2500),
        ("cuda_runtime", "cudaLaunchKernel", 1000),
        ("kernel", "void gemm<float>(float*)", 10000),
        ("nvtx", "mark", None),
        ("cuda_runtime", "cudaMemcpyAsync", 1000),
        ("cuda_driver", "cuMemsetD8Async", 500),
        ("cuda_runtime", "cudaEventRecord", 100),
        ("cuda_runtime", "cudaStreamWaitEvent", 100),
        ("cuda_sync", "Stream Wait Event", 80),
        ("cuda_runtime", "cudaDeviceSynchronize", 20000),
        ("cuda_sync", "Context Sync", 19800),
        ("gpu_memcpy", "Memcpy HtoD (Pageable -> Device)", 4000),
        ("gpu_memset", "Memset (Device)", 1000),
    ]
    kernel = args_of(praxino, export, "void gemm%", *second)
    assert (kernel["grid"], kernel["shared memory"]) == ([264, 1, 1], 1024)
    assert (kernel["blocks per SM"], kernel["est. achieved occupancy %"]) == (2, 25)
    assert args_of(praxino, export, "aten::mm", *second)["Input Dims"] == [[2, 3], [3, 4]]
    wait = args_of(praxino, export, "Stream Wait Event", *second)
    assert (wait["wait_on_stream"], wait["wait_on_cuda_event_record_corr_id"]) == (7, 14)
    assert args_of(praxino, export, "Context Sync", *second)["stream"] == -1
    assert query(praxino, export, "SELECT op FROM kernels") == [("aten::mm",)] * 2
    gpus = praxino.table("gpus", export)
    assert [(gpu["device"], gpu["name"]) for gpu in gpus] == [
        (0, f"GPU number {n}") for n in (0, 1)
    ]


def test_every_way_of_reading_an_export_agrees(praxino, export, tmp_path):
    expected = praxino.table("kernels", export)
    assert [row["total_us"] for row in expected] == [10, 10]
    (tmp_path / "report.nsys-rep").write_bytes(b"NVIDIA Tegra Profiler Report 2025")
    praxino("convert", export, "-o", tmp_path / "ours.sqlite")
    assert praxino.table("kernels", tmp_path, "--strict") == expected
    with serving(praxino, tmp_path) as client:
        assert client("table", table="kernels")["rows"] == expected
    fsspec.filesystem("memory").pipe("/vendor/report.sqlite", export.read_bytes())
    with ThreadPoolExecutor(2) as executor:
        for place in (tmp_path, "memory://vendor"):
            for each in (None, executor):
                table = package.open(place, executor=each).table("kernels")
                assert (table["worker"], table["calls"]) == (["report_41", "report_42"], [1, 1])

    packed = tmp_path / "a ?#%41" / "report.sqlite.gz"
    packed.parent.mkdir()
    packed.write_bytes(gzip.compress(export.read_bytes()))
    assert praxino.table("kernels", packed) == expected
    assert praxino.table("kernels", export.rename(packed.with_suffix(""))) == expected
    with packed.open() as pipe:
        assert "holds 2 processes" in praxino("kernels", "-", stdin=pipe, status=1).stderr


def test_an_export_of_another_version_reads_what_it_has(praxino, tmp_path):
    tables = nsight_tables()
    few = {name: tables[name][:1] for name in (KERNEL, RUNTIME)} | {
        "StringIds": tables["StringIds"]
    }
    gone = ("globalPid", "demangledName", "gridX", "registersPerThread", "eventClass")
    path = write_export(tmp_path / "old.sqlite", few, without=gone)
    expected = [("cuda_runtime", "cudaLaunchKernel", 1000), ("kernel", "gemm", 10000)]
    assert spans(praxino, path, "--strict") == expected
    with path.open() as pipe:
        assert spans(praxino, "-", stdin=pipe) == expected


def test_ranks_open_ranges_and_whole_graphs_of_an_export(praxino, tmp_path):
    tables = nsight_tables()
    tables["MPI_RANKS"] = [{"globalTid": global_id(41 + n, 1), "rank": 1 - n} for n in (0, 1)]
    tables["NVTX_EVENTS"].append(
        {"globalTid": global_id(42, 43), "start": 24200, "eventType": 60, "text": "open"}
    )
    graph = {"globalPid": global_id(42), "start": 25000, "end": 27000, "graphId": 3}
    tables["CUPTI_ACTIVITY_KIND_GRAPH_TRACE"] = [graph]
    path = write_export(tmp_path / "mpi.sqlite", tables)
    found = spans(praxino, path, "--rank", "0")
    assert found[-2:] == [("nvtx", "open", 10000), ("kernel", "CUDA graph 3", 2000)]
    assert "--cuda-graph-trace=node" in praxino("kernels", path).stderr


def test_a_damaged_export_is_refused_with_its_cause(praxino, export, tmp_path):
    whole = export.read_bytes()

    def refusal(data):
        export.write_bytes(data)
        message = praxino("kernels", export, status=1).stderr
        assert str(export) in message
        assert str(export) in praxino("kernels", tmp_path, status=1).stderr
        return message

    for size in (20, 4096, len(whole) - 1):
        assert "cut off" in refusal(whole[:size])
    assert "damaged" in refusal(whole[:1024] + b"\xff" * (len(whole) - 1024))
    for tables, without, cause in [
        (nsight_tables(), ["end"], 'no column "end"'),
        ({"StringIds": nsight_tables()["StringIds"]}, [], "no CUDA or NVTX events"),
    ]:
        export.unlink()
        assert cause in refusal(write_export(export, tables, without).read_bytes())


def test_impossible_times_in_an_export_warn(praxino, tmp_path):
    tables = nsight_tables()
    tables[KERNEL][0]["end"] = 5
    tables[KERNEL][1]["start"] = None
    warnings = praxino("kernels", write_export(tmp_path / "x.sqlite", tables)).stderr
    assert "negative duration" in warnings
    assert "time is missing" in warnings


@pytest.mark.parametrize("streams", [True, False])
@pytest.mark.parametrize("style", [{}, {"indent": 2, "sort_keys": True}])
def test_results_of_rocprofv3_become_kinetos_events(praxino, results, streams, style):
    results.write_text(json.dumps(rocprofv3_results(streams), **style))
    assert spans(praxino, results, "--strict") == [
        ("user_annotation", "forward", 29000),
        ("cuda_runtime", "hipLaunchKernel", 1000),
        ("kernel", "gemm(float*)", 10000),
        ("user_annotation", "mark", None),
        ("cuda_runtime", "hipMemcpyAsync", 1000),
        ("gpu_memcpy", "Memcpy HtoD (Host -> Device)", 4000),
    ]
    kernel = args_of(praxino, results, "gemm%")
    assert (kernel["device"], kernel["stream"]) == (1, 2 if streams else 4)
    assert (kernel["grid"], kernel["registers per thread"]) == ([4, 2, 1], 40)
    assert query(praxino, results, "SELECT op FROM kernels") == [("forward",)]
    assert [gpu["name"] for gpu in praxino.table("gpus", results)] == ["second"]


def test_results_read_alike_however_they_are_saved(praxino, results):
    process = rocprofv3_results()["rocprofiler-sdk-tool"][0]
    process["buffer_records"]["kernel_dispatch"] *= 2000  # Many of the reader's windows.
    text = json.dumps({"rocprofiler-sdk-tool": [process]}, indent=1)
    total = "SELECT count(*), sum(duration_ns) FROM kernels"
    for data in (text.encode("utf-8-sig"), text.encode("utf-16"), gzip.compress(text.encode())):
        results.write_bytes(data)
        assert query(praxino, results.parent, total, "--strict") == [(2000, 20_000_000)]
    assert query(praxino, "-", total, input=text) == [(2000, 20_000_000)]


def test_damaged_results_are_refused_with_their_cause(praxino, results):
    text = results.read_text()
    cuts = [(text[:size], "cut off") for size in range(30, len(text), 97)]
    for damaged, cause in [
        *cuts,
        (text.replace('"hip_api": [', '"hip_api": [7, '), "expected an object"),
        (text.replace("8000,", "8000],"), "bracket"),
        (text + text, "more follows"),
        ('{"rocprofiler-sdk-tool": [{"buffer_records": {}}]}', "no kernels"),
    ]:
        results.write_text(damaged)
        message = praxino("kernels", results, status=1).stderr
        assert cause in message
        assert str(results) in message
    results.write_text(text.replace('"kernel_id": 8', '"kernel_id": 9', 1))
    assert "does not list" in praxino("kernels", results).stderr
    for value, warns in ('"main"', True), ("[70]", True), ('"70"', False), ("null", False):
        results.write_text(text.replace('"pid": 70', f'"pid": {value}'))
        assert ("should be numbers" in praxino("kernels", results).stderr) == warns, value


def test_the_samples_add_up(praxino, shared):
    total = "SELECT count(*), sum(duration_ns), count(DISTINCT args ->> 'device') FROM events "
    total += "WHERE kind = 'kernel'"
    assert query(praxino, shared / "samples/nsys-h100", total) == [(3442, 44_829_522, 2)]
    assert query(praxino, shared / "samples/rocprofv3", total) == [(43915, 4_441_741_378, 1)]


XLA_EVENT = {"ph": "M", "pid": 7, "name": "process_name", "args": {"name": "/host:CPU"}}


@pytest.mark.parametrize(
    ("name", "data", "words"),
    [
        ("report.nsys-rep", b"\x00\x01\x02\x03", "nsys export --type sqlite"),
        ("renamed", b"NVIDIA Tegra Profiler Report 2024@5", "Nsight Systems"),
        ("host.xplane.pb", b"\x0a\x04\x08\x01\x10\x02", "JAX"),
        ("planes", b"\x0a\x0d\x08\x01\x12\x09/host:CPU", "JAX"),
        (
            "a.trace.json.gz",
            gzip.compress(json.dumps({"traceEvents": [XLA_EVENT]}).encode()),
            "JAX",
        ),
        ("packets", b"\x0a\x04\x40\x01\x50\x02" * 9, "traceconv json"),
        ("memory", pickle.dumps({"segments": [], "device_traces": []}), "memory snapshot"),
        ("k.csv", b'"Kind","Agent_Id","Start_Timestamp"\n', "--output-format json"),
        ("a.json", b"PK\x03\x04 weights", "zip"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_profilers_files_are_refused_by_name(praxino, tmp_path, name, data, words):
    (tmp_path / name).write_bytes(data)
    for path in (tmp_path / name, tmp_path):
        assert words in praxino("ops", path, status=1).stderr


def test_other_databases_and_our_own_perfetto_trace_are_named(praxino, write_trace, tmp_path):
    for table, words in [("rocpd_string_0", "--output-format json"), ("runs", "no export")]:
        path = write_export(tmp_path / f"{table}.db", {table: [{"id": 1}]})
        assert words in praxino("ops", path, status=1).stderr
    praxino("convert", write_trace("t.json", [("mm", 0, 5)]), "-o", tmp_path / "t.pftrace")
    renamed = (tmp_path / "t.pftrace").rename(tmp_path / "t.bin")
    assert "Perfetto" in praxino("ops", renamed, status=1).stderr
    assert len(praxino.table("ops", tmp_path, "--strict")) == 1
