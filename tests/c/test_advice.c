#include "support/sketch.h"

#define US INT64_C(1000)
#define LOADER "enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__"
#define GPU(major)                                                                                 \
    METADATA("deviceProperties", "[{\"id\":0,\"totalGlobalMem\":1000,\"computeMajor\":" #major     \
                                 ",\"computeMinor\":0}]")
#define RECORD(at, text)                                                                           \
    ((sketch_event){                                                                               \
        .category = "", .name = "[memory]", .phase = 'i', .start = (at), .args = (text)})

enum {
    MAX_EVENTS = 700
};

static const px_table *advice(const px_trace *trace, const char *rule) {
    return TABLE(trace, "advice", sketch_text("name=%s", rule));
}

#define assert_silent(trace, rule) assert_int_equal(advice(trace, rule)->row_count, 0)

static void assert_says(const px_trace *trace, const char *rule, const char *column,
                        const char *part) {
    const char *text = rows_as_text(advice(trace, rule), column);
    if (!strstr(text, part)) {
        fail_msg("\"%s\" is not in \"%s\"", part, text);
    }
}

TEST(a_busy_gpu_gets_no_advice) {
    const px_trace *trace =
        TRACE(GPU(8), STEP(5, 0, 100), RANGE(LOADER, 0, 2), OP("aten::mm", 2, 5), LAUNCH(1, 3, 1),
              KERNEL("ampere_h16816gemm", 1, 4, 96));
    const px_table *table = TABLE(trace, "advice");
    assert_int_equal(table->row_count, 0);
    assert_note(table, "no rule found");
}

static const px_trace *loading(int64_t ns) {
    return TRACE(STEP(5, 1000, 100), RANGE(LOADER, 1000, 1), STEP(6, 1100, 100),
                 RANGE(LOADER, 1110, 2 * ns - 1), STEP(7, 1200, 900, .flags = PX_EVENT_INCOMPLETE),
                 RANGE(LOADER, 1200, 800));
}

TEST(the_loader_is_blamed_above_five_percent_of_the_complete_steps) {
    assert_rows(advice(loading(30), "data-loader"), "saving_pct,saving_us,start_us,duration_us",
                "30,30,110,59");
    assert_says(loading(30), "data-loader", "change", "num_workers");
    assert_silent(loading(5), "data-loader");
}

TEST(one_step_can_be_reviewed_alone) {
    assert_rows(TABLE(loading(30), "advice", "step=6"), "rule,saving_pct", "data-loader,59");
    assert_int_equal(TABLE(loading(30), "advice", "step=5")->row_count, 0);
}

TEST(a_time_chooses_whole_steps_or_cuts_a_trace_that_marks_none) {
    assert_rows(TABLE(loading(30), "advice", "from=50ns", "to=101ns"), "saving_pct", "59");
    assert_note(TABLE(loading(30), "advice", "from=150ns"), "no complete step");
    /* The GPU idles through a start-up of 900, and then for 60 of 100. */
    const px_trace *trace = TRACE(OP("aten::to", 0, 900), OP("aten::mm", 900, 100),
                                  LAUNCH(1, 901, 1), KERNEL("k", 1, 910, 40));
    assert_rows(TABLE(trace, "advice"), "rule,saving_pct", "gpu-idle,96");
    assert_rows(TABLE(trace, "advice", "from=900ns"), "rule,saving_us", "gpu-idle,60");
    assert_int_equal(TABLE(trace, "advice", "from=910ns", "to=955ns")->row_count, 0);
    assert_note(TABLE(TRACE(METADATA("empty", "1")), "advice"), "no work");
}

TEST(loading_behind_a_busy_gpu_costs_nothing) {
    assert_silent(
        TRACE(STEP(5, 0, 100), LAUNCH(1, 0, 1), KERNEL("k", 1, 1, 99), RANGE(LOADER, 10, 80)),
        "data-loader");
}

static const px_trace *communicating(int64_t start, int64_t ns) {
    return TRACE(STEP(5, 0, 100), LAUNCH(1, 0, 1), KERNEL("k", 1, 0, 60), LAUNCH(2, 1, 1),
                 KERNEL("ncclKernel_AllReduce", 2, start, ns, .tid = 9));
}

TEST(communication_is_blamed_for_what_no_kernel_hides) {
    assert_rows(advice(communicating(20, 70), "communication"), "rule,saving_pct",
                "communication,30");
    assert_silent(communicating(20, 50), "communication");
}

TEST(communication_that_runs_alone_could_hide_behind_the_computation) {
    assert_rows(advice(communicating(60, 8), "overlap"), "saving_pct", "8");
    assert_silent(communicating(20, 70), "overlap");
    /* Only 60 of the 140 can hide. */
    assert_rows(advice(communicating(60, 140), "overlap"), "saving_pct", "30");
}

TEST(gloo_overlaps_operators) {
    assert_rows(advice(TRACE(STEP(5, 0, 100), OP("aten::mm", 0, 50),
                             RANGE("gloo:all_reduce", 50, 40, .tid = 2)),
                       "overlap"),
                "saving_pct", "40");
    assert_silent(
        TRACE(STEP(5, 0, 100), OP("aten::mm", 0, 90), RANGE("gloo:all_reduce", 50, 40, .tid = 2)),
        "overlap");
}

static const px_trace *data_parallel(int second_device) {
    return TRACE(STEP(5, 0, 100), RANGE("DataParallel.forward", 0, 50), LAUNCH(1, 1, 1),
                 KERNEL("k", 1, 2, 90), LAUNCH(2, 3, 1),
                 KERNEL("k", 2, 4, 90, .pid = second_device, .tid = 8));
}

TEST(data_parallel_is_blamed_on_several_devices) {
    assert_rows(advice(data_parallel(1), "data-parallel"), "saving_pct,place",
                "null,DataParallel.forward");
    assert_silent(data_parallel(0), "data-parallel");
}

static const px_trace *distributed(const char *collective, const char *info) {
    return TRACE(GPU(7), METADATA("distributedInfo", info), STEP(5, 0, 100),
                 RANGE("DistributedDataParallel.forward", 0, 50), LAUNCH(1, 0, 1),
                 KERNEL("k", 1, 0, 90), RANGE(collective, 80, 20));
}

TEST(gloo_between_gpus_should_be_nccl) {
    assert_rows(advice(distributed("gloo:all_reduce", "{}"), "nccl"), "saving_pct", "10");
    assert_silent(distributed("nccl:all_reduce", "{}"), "nccl");
    assert_silent(distributed("logging", "{\"backend\":\"nccl\"}"), "nccl");
}

static const px_trace *busy_for(int64_t ns) {
    return TRACE(STEP(5, 0, 100), RANGE(LOADER, 0, 40), OP("aten::relu", 44, 3), LAUNCH(1, 45, 1),
                 KERNEL("k", 1, 50, ns));
}

TEST(an_idle_gpu_is_not_charged_with_the_loaders_time) {
    assert_rows(TABLE(busy_for(30), "advice"), "rule,saving_pct", "data-loader,40", "gpu-idle,30");
    assert_silent(busy_for(50), "gpu-idle");
}

static const px_trace *multiplying(sketch_event gpu, const char *kernel, const char *args) {
    return TRACE(gpu, STEP(5, 0, 100), OP("aten::linear", 0, 10),
                 OP("aten::mm", 1, 5, .args = args), LAUNCH(1, 2, 1), KERNEL(kernel, 1, 3, 48),
                 OP("aten::relu", 10, 5), LAUNCH(2, 11, 1), KERNEL("relu", 2, 63, 16));
}

TEST(full_precision_products_could_use_tensor_cores) {
    const px_trace *trace = multiplying(GPU(7), "volta_sgemm", NULL);
    assert_rows(advice(trace, "mixed"), "saving_pct,place",
                "42,aten::linear"); /* 48 at an eighth. */
    assert_says(trace, "mixed", "evidence", "75.0%");
    assert_silent(multiplying(GPU(6), "maxwell_sgemm", NULL), "mixed");
    assert_silent(multiplying(GPU(7), "volta_h884gemm", NULL), "mixed");
    assert_silent(multiplying(GPU(7), "gemv", "Input type=[\"c10::Half\"]"), "mixed");
}

static const px_trace *holding(const char *record) {
    return TRACE(GPU(8), STEP(5, 0, 100), OP("aten::cat", 10, 10), RECORD(12, record));
}

TEST(a_gpu_that_is_nearly_full_is_reported) {
    assert_rows(advice(holding("Device Type=1;Device Id=0;Total Allocated=901"), "memory"),
                "saving_pct,place", "null,aten::cat");
    assert_silent(holding("Device Type=1;Device Id=0;Total Allocated=900"), "memory");
    assert_silent(holding("Device Type=0;Device Id=0;Total Allocated=999"), "memory");
}

/* One step of 50 kernels, launched every 10 us. */
static const px_trace *launching(int64_t kernel_ns) {
    static sketch_event events[MAX_EVENTS];
    size_t count = 0;
    events[count++] = STEP(5, 0, 500 * US);
    for (int64_t i = 0; i < 50; i++) {
        events[count++] = OP(i % 5 ? "aten::add" : "aten::mul", i * 10 * US, 4 * US);
        events[count++] = LAUNCH(i + 1, i * 10 * US, 1 * US);
        events[count++] = KERNEL("k", i + 1, i * PX_MAX(10 * US, kernel_ns) + US, kernel_ns);
    }
    return sketch_trace(events, count);
}

TEST(tiny_kernels_are_launch_bound_only_if_the_gpu_waits) {
    assert_rows(TABLE(launching(2 * US), "advice"), "rule,saving_pct,place",
                "launch-bound,80,aten::add");
    assert_int_equal(TABLE(launching(12 * US), "advice")->row_count, 0);
}

static const px_trace *looping(int64_t operators, int64_t ns) {
    static sketch_event events[MAX_EVENTS];
    size_t count = 0;
    events[count++] = STEP(5, 0, 4 * operators * ns);
    for (int64_t i = 0; i < operators; i++) {
        events[count++] = OP("aten::add", (2 * i + 1) * ns, ns);
    }
    return sketch_trace(events, count);
}

TEST(hundreds_of_tiny_operators_suggest_a_python_loop) {
    /* 500 operators and the 499 pauses between them, in a step of 2000. */
    assert_rows(advice(looping(500, US), "tiny"), "saving_pct,place", "49.95,aten::add");
    assert_silent(looping(499, US), "tiny");
    assert_silent(looping(500, 20 * US), "tiny");
}

/* The host waits from 10 to 50, and the GPU then has nothing to do until `resumes`. */
static const px_trace *reading_a_value(const char *call, int64_t resumes) {
    return TRACE(STEP(5, 0, 100), LAUNCH(1, 0, 1), KERNEL("k", 1, 0, 50),
                 PYTHON("train.py(7): log", 8, 43), PYTHON("torch/_tensor.py(1): item", 9, 42),
                 OP("aten::item", 10, 40), OP("aten::_local_scalar_dense", 10, 40),
                 CALL(call, 2, 10, 40), LAUNCH(3, 51, 1), KERNEL("k", 3, resumes, 100 - resumes));
}

TEST(a_sync_costs_the_idle_time_after_it_and_not_the_wait) {
    assert_rows(advice(reading_a_value("cudaStreamSynchronize", 70), "sync"), "saving_pct,place",
                "20,aten::item, from train.py(7): log");
    assert_rows(advice(reading_a_value("hipMemcpyWithStream", 95), "sync"), "saving_pct", "40");
    assert_silent(reading_a_value("cudaStreamSynchronize", 52), "sync");
    assert_silent(reading_a_value("cudaMemcpyAsync", 70), "sync");
}

TEST(a_sync_after_the_last_launch_delays_nothing) {
    assert_silent(TRACE(STEP(5, 0, 100), LAUNCH(1, 30, 1), KERNEL("k", 1, 40, 60),
                        CALL("cudaDeviceSynchronize", 2, 31, 69)),
                  "sync");
}

static const px_trace *copying(const char *name, const char *args) {
    return TRACE(STEP(5, 0, 100), OP("aten::to", 0, 20), OP("aten::copy_", 1, 18),
                 CALL("cudaMemcpyAsync", 1, 5, 10), MEMCPY(name, 1, 10, 20, .args = args),
                 LAUNCH(2, 20, 1), KERNEL("k", 2, 25, 75));
}

TEST(pageable_copies_cost_the_time_that_no_kernel_hides) {
    assert_rows(advice(copying("Memcpy HtoD (Pageable -> Device)", "bytes=4096"), "pageable"),
                "saving_pct,place", "20,aten::to");
    assert_silent(copying("Memcpy HtoD (Pinned -> Device)", "bytes=4096"), "pageable");
    assert_silent(copying("Memcpy DtoH (Device -> Pageable)", "bytes=4"), "pageable");
}

TEST(copies_that_fill_the_step_are_blamed_once) {
    for (int pinned = 0; pinned < 2; pinned++) {
        const char *name =
            pinned ? "Memcpy HtoD (Pinned -> Device)" : "Memcpy HtoD (Pageable -> Device)";
        const px_trace *trace =
            TRACE(STEP(5, 0, 100), OP("aten::to", 0, 2), CALL("cudaMemcpyAsync", 1, 0, 1),
                  MEMCPY(name, 1, 0, 90), LAUNCH(2, 3, 1), KERNEL("k", 2, 90, 10));
        assert_rows(TABLE(trace, "advice"), "rule,saving_pct,place",
                    pinned ? "copies,90,aten::to" : "pageable-copies,90,aten::to");
    }
}

TEST(a_call_that_waits_before_its_copy_is_not_charged_to_pageable_memory) {
    const px_trace *trace = TRACE(STEP(5, 0, 100000000), CALL("cudaMemcpyAsync", 1, 0, 42000000),
                                  MEMCPY("Memcpy HtoD (Pageable -> Device)", 1, 40000000, 2000000),
                                  LAUNCH(2, 42000000, 1), KERNEL("k", 2, 42000000, 58000000));
    assert_rows(TABLE(trace, "advice", "name=pageable"), "saving_pct", "8.1");
}

#define COMPILE(...) RANGE("_compile.compile_inner (dynamo_timed)", __VA_ARGS__)

TEST(compiling_is_blamed_only_after_the_first_step) {
    const px_trace *late =
        TRACE(STEP(0, 0, 10), STEP(1, 10, 10), STEP(2, 20, 70), COMPILE(20, 60), STEP(3, 90, 10));
    assert_rows(TABLE(late, "advice"), "rule,saving_pct", "recompilation,60");
    const px_trace *first =
        TRACE(STEP(0, 0, 70), COMPILE(0, 60), STEP(1, 70, 10), STEP(2, 80, 10), STEP(3, 90, 10));
    assert_int_equal(TABLE(first, "advice")->row_count, 0);
}

TEST(without_steps_a_second_version_of_a_frame_shows_recompilation) {
    assert_rows(advice(TRACE(COMPILE(0, 40), OP("Torch-Compiled Region: 0/0", 40, 10),
                             COMPILE(50, 40), OP("Torch-Compiled Region: 0/1", 90, 10)),
                       "recompilation"),
                "saving_pct,start_us", "40,50");
}

static const px_trace *pausing(int64_t pause) {
    return TRACE(STEP(4, 0, 100), OP("aten::mm", 0, 90), STEP(5, 100, 100 + pause),
                 OP("aten::mm", 100, 90), RANGE("save", 190, pause), STEP(6, 200 + pause, 100),
                 OP("aten::mm", 200 + pause, 90), STEP(7, 300 + pause, 100),
                 OP("aten::mm", 300 + pause, 90));
}

TEST(a_slow_step_is_traced_to_what_it_alone_does) {
    assert_rows(TABLE(pausing(400), "advice"), "rule,saving_pct,saving_us,place",
                "slow-step,50,100,save");
    assert_says(pausing(400), "slow-step", "evidence", "Step 5 ");
    assert_silent(pausing(100), "slow-step");
}

/* One step of 40 kernels, each launched 100 us after the last, that follows a call of `call_ns`. */
static const px_trace *fed_slowly(const char *kernel, int64_t kernel_ns, int64_t call_ns,
                                  const char *record) {
    static sketch_event events[MAX_EVENTS];
    size_t count = 0;
    events[count++] = GPU(8);
    events[count++] = STEP(5, 0, call_ns + 4000 * US);
    events[count++] = CALL("cudaMalloc", 99, 0, call_ns);
    events[count++] = RECORD(0, record);
    for (int64_t i = 0; i < 40; i++) {
        int64_t at = call_ns + i * 100 * US;
        events[count++] = OP("aten::mm", at, 90 * US);
        events[count++] = LAUNCH(i + 1, at, 0);
        events[count++] = KERNEL(kernel, i + 1, at, kernel_ns);
    }
    return sketch_trace(events, count);
}

TEST(a_gpu_that_waits_for_the_host_needs_no_faster_kernels) {
    assert_rows(TABLE(fed_slowly("sgemm", 70 * US, 0, NULL), "advice"), "rule,saving_pct",
                "host-bound,30");
    assert_int_equal(TABLE(fed_slowly("sgemm", 85 * US, 0, NULL), "advice")->row_count, 0);
}

TEST(each_stretch_of_idle_time_has_one_cause) {
    assert_rows(TABLE(fed_slowly("k", 5 * US, 6000 * US, NULL), "advice"), "rule,saving_pct",
                "slow-calls,60", "launch-bound,38");
}

TEST(a_full_gpu_is_not_told_to_take_a_larger_batch) {
    for (int64_t ns = 5 * US; ns < 80 * US; ns += 35 * US) {
        const px_table *roomy = TABLE(fed_slowly("k", ns, 0, NULL), "advice");
        const px_table *full = TABLE(
            fed_slowly("k", ns, 0, "Device Type=1;Device Id=0;Total Allocated=990"), "advice");
        assert_non_null(strstr(rows_as_text(roomy, "change"), "larger batch"));
        assert_int_equal(full->row_count, 2);
        assert_null(strstr(rows_as_text(full, "change"), "larger batch"));
    }
}

TEST(faster_kernels_save_no_more_than_the_host_allows) {
    const px_trace *trace = TRACE(GPU(8), STEP(5, 0, 100), OP("aten::mm", 0, 5), LAUNCH(1, 0, 0),
                                  KERNEL("sgemm", 1, 0, 96), OP("aten::sort", 5, 75));
    assert_rows(TABLE(trace, "advice"), "rule,saving_pct", "mixed-precision,20");
}

TEST(a_sync_fills_no_idle_time_that_came_before_it) {
    assert_silent(TRACE(STEP(5, 0, 100), LAUNCH(1, 39, 1), KERNEL("k", 1, 40, 40),
                        CALL("cudaStreamSynchronize", 2, 41, 39), LAUNCH(3, 80, 1),
                        KERNEL("k", 3, 81, 19)),
                  "sync");
}

TEST(a_capture_or_a_step_closed_late_is_no_idle_gpu) {
    const px_table *table = TABLE(TRACE(STEP(5, 0, 100), LAUNCH(1, 0, 1), KERNEL("k", 1, 1, 1),
                                        CALL("cudaStreamBeginCapture", 2, 10, 1),
                                        CALL("cudaStreamEndCapture", 3, 90, 1)),
                                  "advice");
    assert_int_equal(table->row_count, 0);
    assert_note(table, "captures a graph");
    table = TABLE(TRACE(STEP(5, 0, 1000), LAUNCH(1, 0, 1), KERNEL("k", 1, 1, 9),
                        SPAN("Trace", "PyTorch Profiler (0)", 0, 12, .tid = 9)),
                  "advice");
    assert_int_equal(table->row_count, 0);
    assert_note(table, "past the end of the recording");
}

/* The loop pauses from 40 to 60, and a thread beside it loads until `delivery`. */
static const px_trace *prefetching(int64_t delivery) {
    return TRACE(STEP(5, 0, 100), OP("aten::mm", 0, 40), OP("aten::mm", 60, 40),
                 RANGE(LOADER, 0, delivery, .tid = 2));
}

TEST(a_background_loader_is_blamed_only_if_the_loop_waits_for_its_batch) {
    assert_rows(advice(prefetching(58), "data-loader"), "saving_pct", "18");
    assert_silent(prefetching(35), "data-loader");
    assert_silent(prefetching(90), "data-loader");
}

/* Every fourth of 16 steps runs the optimizer, and step 12 takes `pause` more. */
static const px_trace *accumulating(int64_t pause) {
    static sketch_event events[MAX_EVENTS];
    size_t count = 0;
    for (int64_t step = 5, at = 0; step < 21; step++) {
        int64_t optimizing = step % 4 ? 0 : 300, paused = step == 12 ? pause : 0;
        events[count++] =
            RANGE(sketch_text("ProfilerStep#%d", (int)step), at, 100 + optimizing + paused);
        events[count++] =
            RANGE(optimizing ? "Optimizer.step#AdamW.step" : "log", at + 100 - 1, optimizing);
        events[count++] = RANGE("save", at + 99 + optimizing, paused);
        at += 100 + optimizing + paused;
    }
    return sketch_trace(events, count);
}

TEST(the_step_that_runs_the_optimizer_is_compared_with_its_like) {
    assert_silent(accumulating(0), "slow-step");
    assert_rows(advice(accumulating(1600), "slow-step"), "saving_us,place", "100,save");
}

TEST(the_largest_saving_of_any_worker_comes_first) {
    const px_trace *traces[] = {data_parallel(1), loading(10), loading(30)};
    assert_rows(sketch_table(traces, 3, WORDS("advice"), NULL), "worker,saving_pct", "2,30", "1,10",
                "0,null");
}

TEST(no_saving_exceeds_the_step) {
    static const char *const hosts[] = {LOADER, "gloo:all_reduce", "_compile.compile_inner", "op"};
    static const char *const calls[] = {"cudaLaunchKernel", "cudaStreamSynchronize", "cudaMemcpy"};
    uint64_t seed = 4;
    size_t findings = 0;
    for (int round = 0; round < 100; round++) {
        sketch_event events[64] = {STEP(2, 0, 30), STEP(3, 30, 30), STEP(4, 60, 90)};
        for (int64_t i = 3; i + 4 <= 64; i += 4) {
            int64_t at = random_below(&seed, 150), ns = random_below(&seed, 40);
            events[i] = OP(hosts[random_below(&seed, 4)], at, ns, .tid = (int)(i % 3));
            events[i + 1] = CALL(calls[random_below(&seed, 3)], i, at, ns / 2);
            events[i + 2] = KERNEL(i % 5 ? "k" : "nccl", i, at + ns, random_below(&seed, 9));
            events[i + 3] = MEMCPY("Memcpy HtoD (Pageable -> Device)", i + 1, at, ns / 8);
        }
        const px_table *table = TABLE(sketch_trace(events, 63), "advice");
        for (size_t row = 0; row < table->row_count; row++, findings++) {
            double saving = px_table_number(table, row, "saving_pct");
            assert_true(saving > 0 && saving <= 100);
            assert_true(!row || saving <= px_table_number(table, row - 1, "saving_pct"));
        }
        forget_sketches();
    }
    assert_true(findings > 100);
}

#define ELEMENTWISE "at::native::vectorized_elementwise_kernel<4>"

/* The GPU is busy all through a step of 1000, and the host is far ahead. */
static const px_trace *four_kernels(const char *range, const char *second, const char *third) {
    return TRACE(STEP(5, 0, 1000), RANGE(range, 0, 8), OP("aten::mul", 1, 1), LAUNCH(1, 1, 1),
                 OP("aten::add", 2, 1), LAUNCH(2, 2, 1), OP("aten::pow", 3, 1), LAUNCH(3, 3, 1),
                 OP("aten::mm", 4, 1), LAUNCH(4, 4, 1), KERNEL(ELEMENTWISE, 1, 5, 195, .tid = 7),
                 KERNEL(second, 2, 200, 150, .tid = 7), KERNEL(third, 3, 350, 100, .tid = 7),
                 KERNEL("h16816gemm", 4, 450, 550, .tid = 7));
}

TEST(fusing_a_run_of_element_wise_kernels_spares_all_but_the_longest) {
    const px_trace *trace = four_kernels("forward", "at::native::reduce_kernel<512>", ELEMENTWISE);
    assert_rows(advice(trace, "fusion"), "saving_us,place", "250,aten::add");
    assert_says(trace, "fusion", "change", "torch.compile");
    assert_says(four_kernels("Optimizer.step#Adam.step", ELEMENTWISE, ELEMENTWISE), "fusion",
                "change", "fused=True");
}

TEST(element_wise_kernels_that_stand_alone_or_are_fused_already_get_no_advice) {
    assert_silent(four_kernels("forward", "h16816gemm", ELEMENTWISE), "fusion");
    assert_silent(four_kernels("forward", "triton_poi_fused_add_0", "triton_poi_fused_pow_1"),
                  "fusion");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_busy_gpu_gets_no_advice),
        cmocka_unit_test(the_loader_is_blamed_above_five_percent_of_the_complete_steps),
        cmocka_unit_test(one_step_can_be_reviewed_alone),
        cmocka_unit_test(a_time_chooses_whole_steps_or_cuts_a_trace_that_marks_none),
        cmocka_unit_test(loading_behind_a_busy_gpu_costs_nothing),
        cmocka_unit_test(communication_is_blamed_for_what_no_kernel_hides),
        cmocka_unit_test(communication_that_runs_alone_could_hide_behind_the_computation),
        cmocka_unit_test(gloo_overlaps_operators),
        cmocka_unit_test(data_parallel_is_blamed_on_several_devices),
        cmocka_unit_test(gloo_between_gpus_should_be_nccl),
        cmocka_unit_test(an_idle_gpu_is_not_charged_with_the_loaders_time),
        cmocka_unit_test(full_precision_products_could_use_tensor_cores),
        cmocka_unit_test(a_gpu_that_is_nearly_full_is_reported),
        cmocka_unit_test(tiny_kernels_are_launch_bound_only_if_the_gpu_waits),
        cmocka_unit_test(hundreds_of_tiny_operators_suggest_a_python_loop),
        cmocka_unit_test(a_sync_costs_the_idle_time_after_it_and_not_the_wait),
        cmocka_unit_test(a_sync_after_the_last_launch_delays_nothing),
        cmocka_unit_test(pageable_copies_cost_the_time_that_no_kernel_hides),
        cmocka_unit_test(copies_that_fill_the_step_are_blamed_once),
        cmocka_unit_test(a_call_that_waits_before_its_copy_is_not_charged_to_pageable_memory),
        cmocka_unit_test(compiling_is_blamed_only_after_the_first_step),
        cmocka_unit_test(without_steps_a_second_version_of_a_frame_shows_recompilation),
        cmocka_unit_test(a_slow_step_is_traced_to_what_it_alone_does),
        cmocka_unit_test(a_gpu_that_waits_for_the_host_needs_no_faster_kernels),
        cmocka_unit_test(each_stretch_of_idle_time_has_one_cause),
        cmocka_unit_test(a_full_gpu_is_not_told_to_take_a_larger_batch),
        cmocka_unit_test(faster_kernels_save_no_more_than_the_host_allows),
        cmocka_unit_test(a_sync_fills_no_idle_time_that_came_before_it),
        cmocka_unit_test(a_capture_or_a_step_closed_late_is_no_idle_gpu),
        cmocka_unit_test(a_background_loader_is_blamed_only_if_the_loop_waits_for_its_batch),
        cmocka_unit_test(the_step_that_runs_the_optimizer_is_compared_with_its_like),
        cmocka_unit_test(the_largest_saving_of_any_worker_comes_first),
        cmocka_unit_test(no_saving_exceeds_the_step),
        cmocka_unit_test(fusing_a_run_of_element_wise_kernels_spares_all_but_the_longest),
        cmocka_unit_test(element_wise_kernels_that_stand_alone_or_are_fused_already_get_no_advice),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
