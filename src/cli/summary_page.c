#include "cli/summary_page.h"

#include "analysis/check.h"
#include "analysis/worker/unowned.h"
#include "base/text.h"
#include "cli/summary_job.h"
#include "cli/summary_steps.h"

enum {
    TOP_ROWS = 5,
    TOP_ROWS_OF_A_RANK = 3, /* The job takes the top of the screen. */
    TOP_ANNOTATIONS = 3,
    TOP_ADVICE = 3,
    LEAST_SAMPLES = 20,
    TOP_GPUS = 8,
    TOP_THREADS = 32,
    LONGEST_PLACE = 200, /* An operator, its module and a source line fit whole. */
    UNOWNED_PERCENT = 10,
};

static void print_gpus(const px_page *out, const px_table *gpus) {
    static const px_figure measures[] = {{"utilization_pct", "busy"},
                                         {"sm_efficiency_pct", "SM efficiency"},
                                         {"occupancy_pct", "occupancy"},
                                         {"tensor_core_pct", "tensor cores"}};
    for (size_t row = 0; row < PX_MIN(gpus->row_count, (size_t)TOP_GPUS); row++) {
        const char *name = px_table_cell(gpus, row, "name").text;
        px_bytes line = {0};
        for (const px_figure *measure = measures; measure < measures + PX_COUNT_OF(measures);
             measure++) {
            if (px_table_cell(gpus, row, measure->column).kind != PX_CELL_NULL) {
                px_bytes_printf(out->pool, &line, "%s%s %s", line.count ? ", " : "",
                                measure->heading, px_page_cell(out, gpus, row, measure->column));
            }
        }
        fputs(row ? "" : "\n", out->stream);
        px_page_line(out, PX_STYLE_BOLD, 0,
                     px_pool_printf(out->pool, "GPU %s%s%s", px_page_cell(out, gpus, row, "device"),
                                    name && *name ? ": " : "", name ? name : ""));
        px_page_line(out, PX_STYLE_PLAIN, 2, line.items ? line.items : "");
    }
}

static void print_memory(const px_page *out, const px_table *memory) {
    px_bytes line = {0};
    for (size_t row = 0; row < PX_MIN(memory->row_count, (size_t)TOP_GPUS); row++) {
        int64_t peak = px_table_cell(memory, row, "peak_allocated_bytes").integer;
        int64_t increase = px_table_cell(memory, row, "increase_bytes").integer;
        if (!peak) {
            continue;
        }
        px_bytes_printf(out->pool, &line, "%s%s peaks at %s",
                        line.count ? "; " : "Memory: ", px_page_cell(out, memory, row, "device"),
                        px_readable_bytes(peak).text);
        if (px_table_cell(memory, row, "peak_pct").kind != PX_CELL_NULL) {
            px_bytes_printf(out->pool, &line, " (%s full)",
                            px_page_cell(out, memory, row, "peak_pct"));
        }
        if (increase > peak / 100) {
            px_bytes_printf(out->pool, &line, " and ends %s higher than it began",
                            px_readable_bytes(increase).text);
        }
    }
    if (line.count) {
        px_page_heading(out, PX_STYLE_PLAIN, line.items);
    }
}

/* Those with a fiftieth of the time; smaller ones are mostly chance. */
static size_t count_large_lines(const px_table *lines) {
    double all = 0;
    size_t count = 0;
    for (size_t row = 0; row < lines->row_count; row++) {
        all += px_table_number(lines, row, "time");
    }
    for (size_t row = 0; row < lines->row_count; row++) {
        count += px_table_number(lines, row, "time") >= all / 50;
    }
    return PX_MAX(count, (size_t)1);
}

/* Sums the table `causes` by line. Its rows come largest first. */
static void print_lines(const px_page *out, const px_worker_summary *worker, size_t rows) {
    const px_figure figures[] = {{"time", worker->has_steps ? "per step" : "total"},
                                 {"cause", "mostly"},
                                 {"samples", "samples"}};
    const px_table *causes = worker->tables[PX_SUMMARY_CAUSES];
    px_table *lines = PX_NEW(out->pool, px_table, 1);
    px_table_add_column(lines, &(px_column){.name = "name", .type = PX_COLUMN_TEXT});
    px_table_add_column(lines, &(px_column){.name = "cause", .type = PX_COLUMN_TEXT});
    size_t time = px_table_add_column(lines, &(px_column){.name = "time", .type = PX_COLUMN_TIME});
    size_t samples =
        px_table_add_column(lines, &(px_column){.name = "samples", .type = PX_COLUMN_COUNT});
    px_strings places = {0};
    px_map row_by_place = {0};
    int64_t all_samples = 0;
    for (size_t row = 0; row < causes->row_count; row++) {
        const char *place = px_table_cell(causes, row, "place").text;
        if (!place) {
            continue;
        }
        uint32_t at = px_map_add(out->pool, &row_by_place,
                                 px_strings_add(out->pool, &places, place, strlen(place)),
                                 (uint32_t)lines->row_count);
        if (at == lines->row_count) {
            PX_ROW(lines, px_text(place), px_table_cell(causes, row, "cause"));
        }
        int64_t more = px_table_cell(causes, row, "samples").integer;
        px_table_set(lines, at, time,
                     px_integer(px_table_get(lines, at, time).integer +
                                px_table_cell(causes, row, "per_step_us").integer));
        px_table_set(lines, at, samples,
                     px_integer(px_table_get(lines, at, samples).integer + more));
        all_samples += more;
    }
    bool are_traced = lines->row_count && !all_samples;
    if (are_traced || all_samples >= LEAST_SAMPLES) {
        const char *list =
            worker->tables[PX_SUMMARY_GPUS]->row_count ? "lines with the GPU idle" : "lines";
        px_page_top(out, lines, px_title_of_list(out, worker, list), figures, are_traced ? 2 : 3,
                    PX_MIN(rows, count_large_lines(lines)));
    }
    px_pool_clear(&lines->pool);
}

static bool has_any(const px_table *table, const char *column) {
    for (size_t row = 0; row < table->row_count; row++) {
        if (px_table_number(table, row, column) > 0) {
            return true;
        }
    }
    return false;
}

static void print_tops(const px_page *out, const px_worker_summary *worker, size_t rows) {
    static const px_figure annotations[] = {
        {"host_total_us", "host total"}, {"calls", "calls"}, {"device_total_us", "GPU total"}};
    static const px_figure host_ops[] = {
        {"host_self_us", "self"}, {"calls", "calls"}, {"host_total_us", "total"}};
    static const px_figure device_ops[] = {
        {"device_self_us", "GPU self"}, {"calls", "calls"}, {"host_self_us", "host self"}};
    static const px_figure kernels[] = {
        {"total_us", "total"}, {"calls", "calls"}, {"mean_us", "mean"}};
    static const px_figure spans[] = {
        {"self_us", "self"}, {"calls", "calls"}, {"total_us", "total"}};
    px_table *const *tables = worker->tables;
    print_lines(out, worker, rows);
    bool launched = has_any(tables[PX_SUMMARY_ANNOTATIONS], "device_total_us");
    if (rows == TOP_ROWS) {
        px_page_top(out, tables[PX_SUMMARY_ANNOTATIONS],
                    px_title_of_list(out, worker, "annotations"), annotations, launched ? 3 : 2,
                    TOP_ANNOTATIONS);
    }
    launched = has_any(tables[PX_SUMMARY_OPS], "device_self_us");
    px_page_top(out, tables[PX_SUMMARY_OPS], px_title_of_list(out, worker, "operators"),
                launched ? device_ops : host_ops, 3, rows);
    double unowned = 100 * px_unowned_share(tables[PX_SUMMARY_OPS]);
    if (unowned > UNOWNED_PERCENT && tables[PX_SUMMARY_OPS]->row_count) {
        px_page_line(out, PX_STYLE_FAINT, 2,
                     px_pool_printf(out->pool,
                                    "No recorded operator launched %.0f%% of the GPU's work, as "
                                    "with graphs and collectives",
                                    unowned));
    }
    px_page_top(out, tables[PX_SUMMARY_KERNELS], px_title_of_list(out, worker, "kernels"), kernels,
                3, rows);
    px_page_top(out, tables[PX_SUMMARY_SPANS], px_title_of_list(out, worker, "spans"), spans, 3,
                2 * rows);
}

static void print_advice(const px_page *out, const px_table *advice) {
    PX_FOR_EACH (note, &advice->notes) {
        if (!px_starts_with(note->text, "no rows")) {
            px_page_heading(out, PX_STYLE_FAINT, note->text);
        }
    }
    if (!advice->row_count) {
        return;
    }
    px_page_heading(out, PX_STYLE_ALERT, "Advice");
    for (size_t row = 0; row < PX_MIN(advice->row_count, (size_t)TOP_ADVICE); row++) {
        bool known = px_table_cell(advice, row, "saving_pct").kind != PX_CELL_NULL;
        const char *place = px_table_cell(advice, row, "place").text;
        px_page_line(out, PX_STYLE_BOLD, 2,
                     px_pool_printf(out->pool, "%s%s%s%s%s", px_page_cell(out, advice, row, "rule"),
                                    known ? ": could save up to " : "",
                                    known ? px_page_cell(out, advice, row, "saving_pct") : "",
                                    place ? ", in " : "",
                                    place ? px_shorten(out->pool, place, LONGEST_PLACE) : ""));
        px_page_line(out, PX_STYLE_PLAIN, 4,
                     px_pool_printf(out->pool, "%s %s", px_page_cell(out, advice, row, "evidence"),
                                    px_page_cell(out, advice, row, "change")));
    }
    if (advice->row_count > TOP_ADVICE) {
        px_page_line(out, PX_STYLE_FAINT, 2,
                     px_pool_printf(out->pool, "and %zu more: see the table advice",
                                    advice->row_count - TOP_ADVICE));
    }
}

/* Prints the thread whose rows start at `row`, and returns the row after them. */
static size_t print_open_spans(const px_page *out, const px_table *open, size_t row,
                               bool name_process) {
    const char *name = px_table_cell(open, row, "thread").text,
               *tid = px_page_cell(out, open, row, "tid");
    px_bytes line = {0};
    if (name_process ||
        !px_equal(px_page_cell(out, open, row, "pid"), px_page_cell(out, open, 0, "pid"))) {
        px_bytes_printf(out->pool, &line, "process %s, ", px_page_cell(out, open, row, "pid"));
    }
    if (name && px_starts_with(name, "thread ")) {
        px_bytes_printf(out->pool, &line, "%s:", name);
    } else {
        px_bytes_printf(out->pool, &line, name ? "thread %s (%s):" : "thread %s:", tid, name);
    }
    size_t end = row + 1;
    while (end < open->row_count && px_table_cell(open, end, "depth").integer > 0) {
        end++;
    }
    for (size_t at = row; at < end; at++) {
        if (at == row + 2 && end - at > 8) {
            px_bytes_printf(out->pool, &line, " > (%zu more)", end - 6 - at);
            at = end - 6;
        }
        px_bytes_printf(
            out->pool, &line, "%s%s", at > row ? " > " : " ",
            px_shorten(out->pool, px_page_cell(out, open, at, "name"), PX_PAGE_WIDTH * 2 / 3));
    }
    px_page_line(out, PX_STYLE_PLAIN, 2, line.items);
    return end;
}

static void print_unfinished(const px_page *out, const px_summary *summary) {
    size_t threads = 0;
    for (size_t i = 0; i < summary->worker_count; i++) {
        const px_table *open = summary->workers[i].tables[PX_SUMMARY_UNFINISHED];
        for (size_t row = 0; open && row < open->row_count;) {
            if (!threads) {
                px_page_heading(out, PX_STYLE_ALERT, "Still open when the trace ends");
            }
            if (threads++ == TOP_THREADS) {
                px_page_line(out, PX_STYLE_FAINT, 2, "and more: see the table unfinished");
                return;
            }
            row = print_open_spans(out, open, row, summary->worker_count > 1);
        }
    }
}

static void print_coverage(const px_page *out, const px_worker_summary *worker) {
    if (worker->detail) {
        px_page_line(out, PX_STYLE_FAINT, 0,
                     px_pool_printf(out->pool,
                                    "The recording outgrew its size. It has every step's time, and "
                                    "the detail of %s.",
                                    worker->detail));
    }
    if (worker->excerpt) {
        px_page_line(
            out, PX_STYLE_FAINT, 0,
            px_pool_printf(out->pool,
                           "Advice, and any figures of the GPU, memory or ranks, rest on %s.",
                           worker->excerpt));
    }
}

void px_print_summary_page(const px_summary *summary, px_pool *pool) {
    px_page out = {summary->stream, px_terminal_of(summary->stream), pool};
    if (!out.terminal.width || out.terminal.width > PX_PAGE_WIDTH) {
        out.terminal.width = PX_PAGE_WIDTH;
    }
    const px_worker_summary *first = &summary->workers[summary->described];
    const px_table *job = summary->across[PX_SUMMARY_JOB];
    int64_t events = px_table_cell(first->tables[PX_SUMMARY_EVENTS], 0, "events").integer;
    px_print_job(&out, summary);
    px_page_line(&out, PX_STYLE_BOLD, 0,
                 px_pool_printf(pool, "%s: %s event%s over %s", px_worker_title(&out, first),
                                px_readable_count(events).text, px_plural((size_t)events),
                                px_readable_time(first->length_ns).text));
    print_coverage(&out, first);
    if (!first->length_ns) {
        px_page_line(&out, PX_STYLE_PLAIN, 0, "No work was recorded; praxino check may say why.");
    }
    if (!px_is_one_job(job)) {
        px_print_steps(&out, first);
    }
    if (first->lacks_kernels) {
        px_page_heading(
            &out, PX_STYLE_ALERT,
            px_pool_printf(pool, "Warning: %s; %s", px_no_kernels.meaning, px_no_kernels.action));
    }
    print_gpus(&out, first->tables[PX_SUMMARY_GPUS]);
    print_memory(&out, first->tables[PX_SUMMARY_MEMORY]);
    print_tops(&out, first, px_is_one_job(job) ? TOP_ROWS_OF_A_RANK : TOP_ROWS);
    print_unfinished(&out, summary);
    px_thin_advice(summary, first->tables[PX_SUMMARY_ADVICE], pool);
    print_advice(&out, first->tables[PX_SUMMARY_ADVICE]);
}
