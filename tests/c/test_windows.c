/* A long recording gives the same tables by window as whole. The programs are made from a seed. */
#include "analysis/registry.h"
#include "base/thread_id.h"
#include "journal/seal.h"
#include "recorder/recording.h"
#include "runs/windows.h"
#include "trace/gaps.h"
#include "trace/outline.h"

#include <fcntl.h>
#include <praxino/backend.h>
#include <semaphore.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

typedef enum stepping {
    NO_STEPS,
    MARKS,
    OPTIMIZER,
    NAMED_RANGES,
    MODEL_CALLS, /* Of a program that does not train. */
    STEPPINGS
} stepping;

enum {
    STEPS = SCALED(160, 80),
    MOST_PENDING = 4096,
    WINDOW_SIZE = 96 << 10,
};

static const px_backend chip = {.size = sizeof chip, .name = "chip"};

static struct {
    unsigned seed;
    stepping steps;
    bool has_device;
    int sequence, backward_from, backward_to;
    uint32_t correlation;
    size_t launched, ran, reported;
    px_activity calls[MOST_PENDING], work[MOST_PENDING];
    sem_t go, done;
    px_range_id handed_over; /* Begun on one thread, for the other to end. */
} job;

static unsigned below(unsigned limit) {
    return (unsigned)rand_r(&job.seed) % limit;
}

static px_name name_in(const char *category, const char *text) {
    return px_intern_in(px_intern(category), text, strlen(text));
}

/* The device runs some way behind, and both the calls and their work are reported later still. */
static void run_device(size_t lag) {
    static const char *const names[] = {"ampere_sgemm", "sm80_xmma_gemm_f16", "relu",
                                        "Memcpy HtoD"};
    for (; job.ran + lag < job.launched; job.ran++) {
        unsigned which = below(4);
        uint64_t start = px_backend_now();
        job.work[job.ran % MOST_PENDING] =
            (px_activity){which == 3 ? PX_ACTIVITY_COPY : PX_ACTIVITY_KERNEL,
                          px_intern(names[which]),
                          start,
                          px_backend_now(),
                          job.calls[job.ran % MOST_PENDING].correlation,
                          0,
                          1,
                          7,
                          -1,
                          -1};
    }
    bool flushes = !lag || job.reported + 300 < job.ran;
    for (size_t i = job.reported; flushes && i < job.ran; i++) {
        px_backend_report(&chip, &job.calls[i % MOST_PENDING], NULL, 0);
    }
    for (; flushes && job.reported < job.ran; job.reported++) {
        const px_record_arg size = px_int(PX_NAME("bytes"), 1 + below(1000));
        px_backend_report(&chip, &job.work[job.reported % MOST_PENDING], &size, 1);
    }
}

static void launch(void) {
    uint64_t start = px_backend_now();
    job.calls[job.launched++ % MOST_PENDING] = (px_activity){PX_ACTIVITY_CALL,
                                                             PX_NAME("cudaLaunchKernel"),
                                                             start,
                                                             px_backend_now(),
                                                             ++job.correlation,
                                                             -1,
                                                             -1,
                                                             -1,
                                                             -1,
                                                             px_thread_id()};
    run_device(1 + job.launched / 500 % 3 * 100);
}

static void begin_numbered(const char *name, int sequence, int forward_thread) {
    const int64_t dims[] = {1 + below(2)};
    const px_record_arg args[] = {px_int(PX_NAME("Sequence number"), sequence),
                                  px_int(PX_NAME("Fwd thread id"), forward_thread),
                                  px_ints(PX_NAME("Input Dims"), dims, 1)};
    px_begin_with(px_intern(name), args, 3);
}

static void run_operators(unsigned count, unsigned depth) {
    static const char *const names[] = {"aten::mm", "aten::add", "aten::relu", "aten::to"};
    for (; count; count--) {
        bool is_range = below(8) == 0;
        if (is_range) {
            px_begin(name_in("user_annotation", below(2) ? "layer" : "block"));
        } else if (depth == 0) {
            begin_numbered(names[below(4)], job.sequence++, 0);
        } else {
            px_begin(px_intern(names[below(4)]));
        }
        if (job.has_device && below(4) == 0) {
            launch();
        }
        run_operators(depth < 3 ? below(3) : 0, depth + 1);
        px_end();
    }
}

static void *run_autograd(void *unused) {
    PX_SCOPE("engine");
    sem_post(&job.done);
    while (sem_wait(&job.go) == 0 && job.backward_to >= 0) {
        for (int sequence = job.backward_to; sequence-- > job.backward_from;) {
            PX_SCOPE("autograd::engine::evaluate_function: MmBackward0");
            begin_numbered("MmBackward0", sequence, 1);
            run_operators(1, 2);
            px_end();
        }
        px_range_end(job.handed_over);
        sem_post(&job.done);
    }
    return unused;
}

static void run_backward(int from, int to) {
    job.backward_from = from;
    job.backward_to = to;
    job.handed_over = px_range_begin(name_in("user_annotation", "backward pass"), NULL, 0);
    sem_post(&job.go);
    sem_wait(&job.done);
}

/* With `is_late`, its backward pass is that of the step before. */
static void run_step(uint32_t step, bool is_late) {
    char name[32];
    snprintf(name, sizeof name, "ProfilerStep#%u", step);
    if (job.steps == MARKS) {
        px_step_begin(step);
    } else if (job.steps == NAMED_RANGES) {
        px_begin(name_in("user_annotation", name));
    } else if (job.steps == MODEL_CALLS) {
        const px_record_arg args[] = {px_int(PX_NAME("Batch"), 1),
                                      px_int(PX_NAME("Length"), 8 + step % 20)};
        px_begin_with(name_in("torch_phase", "model: Decoder"), args, 2);
    }
    int first = job.sequence;
    run_operators(step == 30 ? 4000 : (job.steps == MODEL_CALLS ? 30 : 5) + below(20), step == 30);
    if (job.steps != MODEL_CALLS) {
        run_backward(is_late ? job.backward_to : first, is_late ? first : job.sequence);
    }
    if (job.steps == OPTIMIZER) {
        px_begin(name_in("user_annotation", "Optimizer.step#SGD.step"));
        run_operators(2, 1);
    }
    if (job.steps >= OPTIMIZER) {
        px_end();
    }
}

static const char *record(unsigned seed, uint64_t max_size) {
    const char *folder = scratch_folder();
    memset(&job, 0, sizeof job);
    job.seed = seed;
    job.steps = seed % STEPPINGS;
    job.has_device = seed / STEPPINGS % 2;
    sem_init(&job.go, 0, 0);
    sem_init(&job.done, 0, 0);
    px_backend_add(&chip);
    setenv("PRAXINO_OUTPUT", folder, 1);
    assert_int_equal(start_in(NULL, max_size), 0);
    pthread_t autograd = start_thread(run_autograd, NULL);
    sem_wait(&job.done);
    px_begin(PX_NAME("main"));
    for (uint32_t step = 0, steps = max_size ? 3 * STEPS : STEPS; step < steps;) {
        px_begin(name_in("user_annotation", "epoch"));
        for (uint32_t end = step + 1 + below(60); step < end; step++) {
            run_step(step, seed % 3 == 0 && step != 30 && step != 29);
        }
        run_operators(3, 1);
        px_end();
    }
    run_device(0);
    job.backward_to = -1;
    sem_post(&job.go);
    pthread_join(autograd, NULL);
    px_stop();
    return journals_in(folder)->paths[0];
}

static void assert_cells_equal(px_cell whole, px_cell folded, const char *what) {
    bool is_equal =
        whole.kind == folded.kind &&
        (whole.kind == PX_CELL_TEXT   ? strcmp(whole.text, folded.text) == 0
         : whole.kind == PX_CELL_REAL ? fabs(whole.real - folded.real) <= 1e-9 * fabs(whole.real)
                                      : whole.integer == folded.integer);
    if (!is_equal) {
        fail_msg("%s: %ld whole, %ld by window", what, whole.integer, folded.integer);
    }
}

static px_table *table_of(const px_trace *trace, const px_request *request) {
    px_table *table = NULL;
    px_error error;
    if (px_make_tables(trace, request, 1, &table, &error) != PX_OK) {
        fail_msg("%s", error.message);
    }
    px_gather_in_place(table, "worker", -1);
    assert_int_equal(px_conclude(request, table, NULL), PX_OK);
    return table;
}

/* `words` are a table and its settings. Returns how many rows it has. */
static size_t compare(const px_trace *whole, const px_trace *outline, bool counted_steps,
                      const char *const *words) {
    px_request request = {.analysis = px_analysis_find(words[0]), .counted_steps = counted_steps};
    for (size_t i = 1; words[i]; i += 2) {
        assert_int_equal(px_request_set(&request, words[i], words[i + 1], NULL), PX_OK);
    }
    px_table *expected = table_of(whole, &request), *found = table_of(outline, &request);
    char what[256];
    int used = snprintf(what, sizeof what, "seed %u, %s %s%s", job.seed, words[0],
                        words[1] ? words[1] : "", counted_steps ? " of counted steps" : "");
    assert_cells_equal(px_integer((int64_t)expected->row_count),
                       px_integer((int64_t)found->row_count), what);
    assert_cells_equal(px_integer((int64_t)expected->columns.count),
                       px_integer((int64_t)found->columns.count), what);
    for (size_t row = 0; row < expected->row_count; row++) {
        for (size_t column = 0; column < expected->columns.count; column++) {
            snprintf(what + used, sizeof what - (size_t)used, ", row %zu, %s", row,
                     expected->columns.items[column].about.name);
            assert_cells_equal(px_table_get(expected, row, column),
                               px_table_get(found, row, column), what);
        }
    }
    for (size_t i = 0; i < PX_MAX(expected->notes.count, found->notes.count); i++) {
        assert_string_equal(i < expected->notes.count ? expected->notes.items[i].text : what,
                            i < found->notes.count ? found->notes.items[i].text : what);
    }
    size_t rows = expected->row_count;
    px_table_free(expected);
    px_table_free(found);
    return rows;
}

#define COMPARE(...) compare(whole, outline, false, (const char *[]){__VA_ARGS__, NULL})

static px_trace *open_outline(const char *path, px_budget *budget) {
    px_trace *outline;
    const px_read_options options = {.threads = 1, .budget = budget};
    assert_int_equal(px_journal_open(&path, 1, &options, 1, &outline, NULL), PX_OK);
    assert_true(px_is_outline(outline));
    return outline;
}

static void compare_many(const px_trace *whole, const px_trace *outline) {
    for (size_t i = 0; px_analysis_at(i); i++) {
        const px_analysis *analysis = px_analysis_at(i);
        /* A window repeats the labels of threads, and has its own shadows of long ranges. */
        bool is_exact = strcmp(analysis->name, "event-count") != 0 &&
                        !(job.has_device && strcmp(analysis->name, "categories") == 0);
        if (analysis->by_window && is_exact) {
            COMPARE(analysis->name);
        }
    }
    assert_true(COMPARE("ops", "by", "shape", "backward", "true") >= 6);
    assert_true(COMPARE("annotations", "backward", "true") >= 3);
    assert_int_equal(COMPARE("kernels", "detailed", "true") > 0, job.has_device);
    compare(whole, outline, true, (const char *[]){"annotations", NULL});
    compare(whole, outline, true, (const char *[]){"ops", NULL});
    if (!px_trace_gaps(whole)->count) { /* Else all long spans may seem to begin in that range. */
        COMPARE("ops", "within", "layer");
    }
    char from[32], to[32];
    int64_t length = whole->last_ns - whole->first_ns;
    snprintf(from, sizeof from, "%ldns", length / 8);
    snprintf(to, sizeof to, "%ldns", length / 8 * 7);
    for (const char *const *name = (const char *[]){"annotations", "steps", "kernels", NULL}; *name;
         name++) {
        COMPARE(*name, "from", from, "to", to);
        COMPARE(*name, "step", "0");
        COMPARE(*name, "step", "30");
        COMPARE(*name, "step", "41");
        COMPARE(*name, "step", "99999");
    }
}

static void compare_all(const char *path, const px_trace *whole, unsigned seed) {
    px_trace *outline = open_outline(path, NULL);
    /* How much a full journal keeps depends on timing, and there must be several windows. */
    outline->detail->window_size = PX_MIN(WINDOW_SIZE + seed % 8 * 8192, outline->detail->size / 3);
    outline->threads = 1 + seed % 3;
    job.seed = seed;
    assert_true(outline->detail->size > WINDOW_SIZE);
    if (SCALED(true, false)) {
        compare_many(whole, outline);
    } else {
        COMPARE("annotations", "backward", "true");
        COMPARE("steps", "step", "30");
    }
    assert_false(px_has_whole(outline));
    px_trace_free(outline);
}

TEST(windows_give_the_tables_of_the_whole) {
    for (unsigned seed = SCALED(0, 6); seed < SCALED(10, 7); seed++) {
        const char *path = record(seed, 0);
        compare_all(path, read_file(path), seed);
    }
}

TEST(so_they_do_around_a_gap) {
    for (unsigned seed = SCALED(13, 17); seed < SCALED(18, 18); seed++) {
        const char *path = record(seed, SCALED(1400, 900) << 10);
        const px_trace *whole = read_file(path);
        assert_int_equal(px_trace_gaps(whole)->count, 1);
        compare_all(path, whole, seed);
    }
}

TEST(a_second_thread_changes_no_row_of_events) {
    const char *path = record(6, 0);
    const px_trace *alone = read_file(path);
    px_trace *helped;
    assert_int_equal(px_journal_read(&path, 1, &(px_read_options){.threads = 2}, &helped, NULL),
                     PX_OK);
    helped->threads = 2;
    assert_true(px_trace_is_worth_threads(helped) && !px_trace_is_worth_threads(alone));
    assert_true(compare(alone, helped, false, (const char *[]){"events", "args", "true", NULL}));
    px_trace_free(helped);
}

typedef void chunk_change(px_sealed_header *header);

static void change_chunks(const char *path, chunk_change *change) {
    int file = open(path, O_RDWR);
    size_t end = (size_t)lseek(file, 0, SEEK_END);
    char *bytes = mmap(NULL, end, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    for (size_t at = PX_JOURNAL_HEADER_SIZE, size; at < end; at += size) {
        px_sealed_header *header = (px_sealed_header *)(bytes + at);
        bool is_chunk = px_chunk_is_whole(&header->chunk);
        size = is_chunk ? px_chunk_size(&header->chunk) : PX_CHUNK_ALIGNMENT;
        if (is_chunk) {
            change(header);
        }
    }
    munmap(bytes, end);
    close(file);
}

static void remove_landmarks(px_sealed_header *header) {
    if (header->chunk.stream_kind == PX_STREAM_LANDMARKS) {
        memset(header, 0, px_chunk_size(&header->chunk));
    }
}

static void remove_index_and_seal(px_sealed_header *header) {
    header->seal = (px_seal){0};
    if (header->chunk.stream_kind == PX_STREAM_CHECKPOINT) {
        memset(header, 0, px_chunk_size(&header->chunk));
    }
}

TEST(a_missing_index_is_made_again) {
    const char *path = record(7, 0);
    const px_trace *whole = read_file(path);
    change_chunks(path, remove_landmarks);
    compare_all(path, whole, 7);
    change_chunks(path, remove_index_and_seal);
    compare_all(path, whole, 7);
}

static bool is_spoiled;

static void spoil_one_chunk(px_sealed_header *header) {
    if (header->chunk.stream_kind == PX_STREAM_THREAD && header->seal.number == 12) {
        is_spoiled = true;
        ((uint64_t *)(header + 1))[1] ^= 1 << 30;
    }
}

static bool knows_of_damage(const px_trace *outline) {
    px_pool pool = {0};
    px_finding *findings;
    bool knows = px_findings_so_far(outline, &pool, &findings) == 1 &&
                 strcmp(findings->kind->name, "journal-damaged") == 0;
    px_pool_clear(&pool);
    return knows;
}

TEST(a_window_reports_its_damage) {
    const char *path = record(1, 0);
    change_chunks(path, spoil_one_chunk);
    assert_true(is_spoiled);
    px_trace *outline = open_outline(path, NULL);
    outline->detail->window_size = WINDOW_SIZE;
    px_table_free(table_of(outline, &(px_request){.analysis = px_analysis_find("ops")}));
    assert_true(knows_of_damage(outline));
    px_trace_free(outline);
}

TEST(with_little_memory_sums_work_and_the_rest_names_its_way_out) {
    const char *folder = start_recording();
    for (uint32_t step = 0; step < 400; step++) {
        px_step_begin(step);
        write_spans_apart(1000);
    }
    px_stop();
    px_budget budget = {.limit = 8 << 20};
    px_trace *outline = open_outline(journals_in(folder)->paths[0], &budget);
    outline->threads = 8;
    px_table *table = table_of(outline, &(px_request){.analysis = px_analysis_find("ops")});
    assert_int_equal(px_table_cell(table, 0, "calls").integer, 400000);
    px_table_free(table);

    px_request events = {.analysis = px_analysis_find("events")};
    px_error error;
    table = NULL;
    assert_int_equal(px_make_tables(outline, &events, 1, &table, &error), PX_ERROR_LIMIT);
    assert_non_null(strstr(error.message, "would take about"));
    assert_non_null(strstr(error.message, "--step, or --from and --to"));
    px_request_set(&events, "step", "200", NULL);
    table = table_of(outline, &events);
    assert_int_equal(table->row_count, 1001);
    px_table_free(table);
    px_trace_free(outline);
    assert_int_equal(budget.used, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(windows_give_the_tables_of_the_whole),
        cmocka_unit_test(so_they_do_around_a_gap),
        cmocka_unit_test(a_second_thread_changes_no_row_of_events),
        cmocka_unit_test(a_missing_index_is_made_again),
        cmocka_unit_test(a_window_reports_its_damage),
        cmocka_unit_test(with_little_memory_sums_work_and_the_rest_names_its_way_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
