/* The advice on generating tokens, on torch.compile and on checkpoints. */
#include "support/phase_sketch.h"

#define US INT64_C(1000)
#define REGION(text, ...) OP("Torch-Compiled Region: " text, __VA_ARGS__)
#define GRAPH(...) OP("CompiledFunction", __VA_ARGS__)

enum {
    MAX_EVENTS = 400,
    TOKENS = 4,
    PIECES = 25,
};

static const px_table *advice(const px_trace *trace, const char *rule) {
    return TABLE(trace, "advice", sketch_text("name=%s", rule));
}

#define assert_silent(trace, rule) assert_int_equal(advice(trace, rule)->row_count, 0)
#define assert_says(trace, rule, column, part)                                                     \
    assert_non_null(strstr(rows_as_text(advice(trace, rule), column), part))

static const px_trace *generating(const char *second, const char *third) {
    return TRACE(TOKEN(0, 100, 90, "Turn=0;Batch=1;Length=8"), TOKEN(100, 90, 80, second),
                 TOKEN(190, 100, 90, third));
}

TEST(reading_the_whole_sequence_for_each_token_needs_a_cache) {
    const px_trace *without = generating("Turn=1;Batch=1;Length=9", "Turn=2;Batch=1;Length=10");
    /* 8 of 9 tokens in 90, and 9 of 10 in 100. */
    assert_rows(advice(without, "no-kv-cache"), "saving_us,place", "85,model: Net");
    assert_says(without, "no-kv-cache", "evidence", "up to 9 tokens");
    assert_silent(generating("Turn=1;Batch=1;Length=1;Cache=1", "Turn=2;Batch=1;Length=1;Cache=1"),
                  "no-kv-cache");
    /* Speculation verifies several tokens at once, against a cache whose name may be unknown. */
    assert_silent(generating("Turn=1;Batch=1;Length=5", "Turn=2;Batch=1;Length=5"), "no-kv-cache");
}

typedef struct loop {
    const char *step, *launch; /* With no launch, the pieces are operators on the CPU. */
    int64_t piece_us;          /* One begins every 40 us. */
} loop;

static const px_trace *decoding(loop how) {
    static sketch_event events[MAX_EVENTS];
    size_t count = 0;
    bool replays = how.launch && strstr(how.launch, "Graph");
    for (int64_t token = 0; token < TOKENS; token++) {
        events[count++] = RANGE(how.step, token * 1000 * US, 1000 * US);
        for (int64_t piece = 0; piece < PIECES; piece++) {
            int64_t at = token * 1000 * US + piece * (replays ? how.piece_us : 40) * US;
            int64_t link = 1 + token * PIECES + (replays ? 0 : piece);
            if (how.launch && (!replays || !piece)) {
                events[count++] = CALL(how.launch, link, at, 1);
            }
            events[count++] = how.launch ? KERNEL("k", link, at, how.piece_us * US, .tid = 7)
                                         : OP("aten::mm", at, how.piece_us * US);
        }
    }
    return sketch_trace(events, count);
}

#define VLLM "execute_context_0(0)_generation_8(8)"
#define SGLANG "step[DECODE bs=8]"

TEST(a_gpu_that_waits_for_each_launch_of_a_decode_needs_graphs) {
    const px_trace *eager = decoding((loop){VLLM, "cudaLaunchKernel", 10});
    assert_rows(TABLE(eager, "advice"), "rule,saving_pct,place", "decode-overhead,75," VLLM);
    assert_says(eager, "decode-overhead", "change", "--enforce-eager");
    assert_says(decoding((loop){SGLANG, "cudaLaunchKernel", 10}), "decode-overhead", "change",
                "--disable-cuda-graph");
    assert_silent(decoding((loop){VLLM, "cudaLaunchKernel", 35}), "decode-overhead");
    assert_silent(decoding((loop){"step[EXTEND bs=1 toks=9]", "cudaLaunchKernel", 10}),
                  "decode-overhead");
}

TEST(a_decode_that_replays_graphs_is_not_told_to_use_them) {
    const px_trace *trace = decoding((loop){SGLANG, "cudaGraphLaunch", 20});
    assert_says(trace, "decode-overhead", "change", "Shorten the Python");
    assert_silent(decoding((loop){SGLANG, "cudaGraphLaunch", 38}), "decode-overhead");
}

TEST(on_a_cpu_the_python_between_a_decodes_operators_counts) {
    assert_rows(advice(decoding((loop){SGLANG, NULL, 24}), "decode-overhead"), "saving_pct", "40");
    assert_silent(decoding((loop){SGLANG, NULL, 36}), "decode-overhead");
}

#define WAITING(name, at, link, wait)                                                              \
    RANGE(name, at, 100), LAUNCH(link, (at) + 40, 2), KERNEL("k", link, (at) + 42, 58, .tid = 7),  \
        OP("aten::item", (at) + 50, 50), CALL(wait, 0, (at) + 50, 50)
#define THREE(name, wait)                                                                          \
    TRACE(WAITING(name, 0, 1, wait), WAITING(name, 100, 2, wait), WAITING(name, 200, 3, wait))

TEST(a_wait_for_each_token_has_a_cure_of_its_own) {
    const px_trace *trace = THREE(SGLANG, "cudaStreamSynchronize");
    /* Two waits have work after them, and 42 of idle time each. */
    assert_rows(advice(trace, "token-sync"), "saving_pct,place", "28,aten::item");
    assert_silent(trace, "host-sync");
    assert_silent(THREE(SGLANG, "cudaStreamQuery"), "token-sync");
    assert_silent(THREE("step[EXTEND bs=1 toks=9]", "cudaStreamSynchronize"), "token-sync");
}

static const px_trace *compiling_late(const char *note) {
    return TRACE(NOTE(0, NOTED("compile", "a.py(1): f", 9, "")),
                 METADATA("praxino_compile_1", note), STEP(4, 0, 10), STEP(5, 10, 10),
                 STEP(6, 20, 70), COMPILATION(1, 20, 60), STEP(7, 90, 10));
}

TEST(a_recompilation_is_cured_according_to_its_guard) {
    const px_trace *shapes =
        compiling_late("[" NOTED("recompile", "a.py(1): f", 60, "size mismatch") "]");
    assert_rows(TABLE(shapes, "advice"), "rule,saving_pct,place", "recompilation,60,a.py(1): f");
    assert_says(shapes, "recompilation", "change", "Pad them");
    const px_trace *values = compiling_late("[" NOTED("recompile", "a.py(1): f", 60, "n == 3") "]");
    assert_says(values, "recompilation", "evidence", "n == 3");
    assert_says(values, "recompilation", "change", "as a tensor");
}

TEST(code_that_is_first_reached_after_a_break_is_no_recompilation) {
    const px_trace *trace = compiling_late("[" NOTED("compile", "a.py(3): f", 60, "") "," NOTED(
        "graph-break", "a.py(5): f", 0, "a branch") "]");
    assert_rows(TABLE(trace, "advice"), "rule,saving_pct,place", "graph-breaks,60,a.py(5): f");
}

TEST(a_limit_is_reported_though_it_was_hit_before_the_recording) {
    const px_trace *trace =
        TRACE(NOTE(8, NOTED("limit", "a.py(1): f", 1, "n == 8")), STEP(50, 0, 10));
    assert_rows(TABLE(trace, "advice"), "rule,saving_pct,place", "recompile-limit,null,a.py(1): f");
}

TEST(another_tools_trace_shows_a_break_as_nested_regions) {
    const px_trace *broken = TRACE(STEP(5, 0, 100), REGION("0/0", 0, 100), GRAPH(0, 40),
                                   REGION("1/0", 60, 40), GRAPH(60, 40));
    assert_rows(TABLE(broken, "advice"), "rule,saving_pct", "graph-breaks,20");
    assert_silent(TRACE(STEP(5, 0, 100), REGION("0/0", 0, 50), GRAPH(5, 40), REGION("1/0", 60, 40),
                        GRAPH(60, 40)),
                  "graph-breaks");
}

TEST(a_clean_model_may_compile_once_for_prefill_and_once_for_decode) {
    const px_trace *trace =
        TRACE(NOTE(0, NOTED("compile", "a.py(1): f", 500, "")),
              NOTE(1, NOTED("recompile", "a.py(1): f", 500, "size mismatch")),
              TOKEN(0, 520, 510, "Step=0;Turn=0;Batch=1;Length=8"), COMPILATION(0, 2, 500),
              TOKEN(520, 520, 510, "Step=1;Turn=1;Batch=1;Length=1"), COMPILATION(1, 522, 500),
              TOKEN(1040, 20, 10, "Step=2;Turn=2;Batch=1;Length=1"),
              TOKEN(1060, 20, 10, "Step=3;Turn=3;Batch=1;Length=1"));
    assert_int_equal(TABLE(trace, "advice")->row_count, 0);
    assert_rows(TABLE(trace, "phases"), "phase,total_us", "compile,1000", "prefill,20",
                "decode,60");
}

static const px_trace *prompts(const char *long_one) {
    const char *usual = "step[EXTEND bs=1 toks=100]";
    return TRACE(RANGE(usual, 0, 10), RANGE(usual, 10, 10), RANGE(long_one, 20, 90),
                 RANGE(usual, 110, 10));
}

TEST(a_longer_prompt_is_no_slow_step) {
    assert_silent(prompts("step[EXTEND bs=1 toks=900]"), "slow-step");
    assert_says(prompts("step[EXTEND bs=1 toks=100]"), "slow-step", "change", "new shape");
}

static const px_trace *saving(int64_t ns) {
    return TRACE(STEP(4, 0, 100), PHASE("backward", 0, 90), STEP(5, 100, 100 + ns),
                 PHASE("checkpoint", 200, ns), STEP(6, 200 + ns, 100), STEP(7, 300 + ns, 100));
}

TEST(checkpoints_are_blamed_as_such_and_only_if_they_are_costly) {
    assert_rows(TABLE(saving(400), "advice"), "rule,saving_pct", "checkpoints,50");
    assert_int_equal(TABLE(saving(40), "advice")->row_count, 0);
}

static const px_trace *evaluating(int64_t ns) {
    return TRACE(STEP(4, 0, 100), PHASE("backward", 0, 90), STEP(5, 100, 100 + ns),
                 PHASE("evaluation", 200, ns), STEP(6, 200 + ns, 100), STEP(7, 300 + ns, 100));
}

TEST(a_run_that_mostly_evaluates_is_told_so) {
    assert_rows(TABLE(evaluating(1200), "advice"), "rule,saving_pct", "evaluation,75");
    assert_int_equal(TABLE(evaluating(300), "advice")->row_count, 0);
    assert_int_equal(TABLE(evaluating(1200), "advice", "step=5")->row_count, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reading_the_whole_sequence_for_each_token_needs_a_cache),
        cmocka_unit_test(a_gpu_that_waits_for_each_launch_of_a_decode_needs_graphs),
        cmocka_unit_test(a_decode_that_replays_graphs_is_not_told_to_use_them),
        cmocka_unit_test(on_a_cpu_the_python_between_a_decodes_operators_counts),
        cmocka_unit_test(a_wait_for_each_token_has_a_cure_of_its_own),
        cmocka_unit_test(a_recompilation_is_cured_according_to_its_guard),
        cmocka_unit_test(code_that_is_first_reached_after_a_break_is_no_recompilation),
        cmocka_unit_test(a_limit_is_reported_though_it_was_hit_before_the_recording),
        cmocka_unit_test(another_tools_trace_shows_a_break_as_nested_regions),
        cmocka_unit_test(a_clean_model_may_compile_once_for_prefill_and_once_for_decode),
        cmocka_unit_test(a_longer_prompt_is_no_slow_step),
        cmocka_unit_test(checkpoints_are_blamed_as_such_and_only_if_they_are_costly),
        cmocka_unit_test(a_run_that_mostly_evaluates_is_told_so),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
