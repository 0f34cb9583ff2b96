#include "cli/summary_steps.h"

#include "analysis/samples/reasons.h"
#include "base/text.h"
#include "cli/summary_phases.h"
#include "trace/phase.h"

enum {
    TOP_CAUSES = 4,
    LEAST_SAMPLES = 8,
};

const px_figure px_step_figures[PX_PART_COUNT] = {
    {"kernel_us", "GPU kernels"},
    {"memcpy_us", "GPU copies"},
    {"memset_us", "GPU memsets"},
    {"communication_us", "Communication"},
    {"backlog_us", "Earlier work"},
    {"runtime_us", "Runtime calls"},
    {"dataloader_us", "Data loader"},
    {"cpu_exec_us", "CPU operators"},
    {"other_us", "Other"},
};

/* The steps that averages are taken over. They are alike, and complete unless none is. */
static px_indices counted_steps(px_pool *pool, const px_table *steps, bool *complete) {
    px_indices rows = {0};
    for (uint32_t row = 0; row < steps->row_count; row++) {
        if (px_table_cell(steps, row, "averaged").integer) {
            PX_PUSH(pool, &rows, row);
        }
    }
    *complete = rows.count && !px_table_cell(steps, rows.items[0], "incomplete").integer;
    return rows;
}

/* "decode ", for steps that are a model's calls. */
static const char *kind_of(const px_page *out, const px_table *steps, const px_indices *rows) {
    const char *phase = rows->count ? px_table_cell(steps, rows->items[0], "phase").text : NULL;
    return px_phase_named(phase) >= PX_PHASE_PREFILL ? px_pool_printf(out->pool, "%s ", phase) : "";
}

static int64_t mean_of(const px_table *steps, const px_indices *rows, const char *column) {
    double sum = 0;
    PX_FOR_EACH (row, rows) {
        sum += px_table_number(steps, *row, column);
    }
    return rows->count ? llround(sum / (double)rows->count) : 0;
}

void px_take_worker_figures(px_worker_summary *worker) {
    px_table *steps = worker->tables[PX_SUMMARY_STEPS], *gpus = worker->tables[PX_SUMMARY_GPUS];
    bool complete;
    px_indices rows = counted_steps(&steps->pool, steps, &complete);
    worker->step = px_integer_if(rows.count, mean_of(steps, &rows, "total_us"));
    worker->communication = px_integer_if(rows.count, mean_of(steps, &rows, "communication_us"));
    worker->busy = gpus->row_count ? px_table_cell(gpus, 0, "utilization_pct") : px_null();
}

static const char *describe_steps(const px_page *out, const px_worker_summary *worker,
                                  const px_indices *rows, bool complete) {
    const px_table *steps = worker->tables[PX_SUMMARY_STEPS];
    px_short_text mean = px_readable_time(mean_of(steps, rows, "total_us"));
    if (!worker->has_steps) {
        return px_pool_printf(out->pool, "Time: %s (no steps are marked)", mean.text);
    }
    int64_t least = INT64_MAX, most = 0;
    PX_FOR_EACH (row, rows) {
        int64_t total = px_table_cell(steps, *row, "total_us").integer;
        least = PX_MIN(least, total);
        most = PX_MAX(most, total);
    }
    const char *spread = px_pool_printf(out->pool, ", from %s to %s", px_readable_time(least).text,
                                        px_readable_time(most).text);
    return px_pool_printf(out->pool, "Step time: %s (%s%s %s%sstep%s%s)", mean.text,
                          rows->count > 1 ? "mean of " : "",
                          px_readable_count((int64_t)rows->count).text,
                          complete ? "" : "incomplete ", kind_of(out, steps, rows),
                          px_plural(rows->count), rows->count > 1 ? spread : "");
}

static void print_part(const px_page *out, int indent, const char *heading, int64_t time,
                       int64_t total) {
    double share = (double)time / (double)total;
    int used = fprintf(out->stream, "%*s%-*s %8s %5.1f%%", indent, "", 16 - indent, heading,
                       px_readable_time(time).text, 100 * share);
    px_page_bar(out, share, out->terminal.width - (size_t)used - 2);
}

/* Splits the last part, the other time, under the names that the table `causes` gives. */
static void print_causes(const px_page *out, const px_table *causes, int64_t other, int64_t total) {
    int64_t times[PX_REASON_COUNT] = {0}, samples = 0;
    bool are_traced = false;
    for (size_t row = 0; row < causes->row_count; row++) {
        for (px_reason reason = 0; reason < PX_REASON_COUNT; reason++) {
            if (px_equal(px_table_cell(causes, row, "cause").text, px_reason_name(reason))) {
                times[reason] +=
                    llround(px_table_number(causes, row, "share_pct") / 100 * (double)other);
            }
        }
        samples += px_table_cell(causes, row, "samples").integer;
        are_traced = px_table_cell(causes, row, "samples").kind == PX_CELL_NULL;
    }
    for (int shown = 0; shown < TOP_CAUSES && (samples >= LEAST_SAMPLES || are_traced); shown++) {
        px_reason most = 0;
        for (px_reason reason = 0; reason < PX_REASON_COUNT; reason++) {
            most = times[reason] > times[most] ? reason : most;
        }
        if (times[most] <= total / 100) {
            return;
        }
        print_part(out, 4, px_reason_name(most), times[most], total);
        times[most] = 0;
    }
}

/* The advice counts them, and without this its times would not fit the step time above. A first
 * step that compiles is a warm-up, which it leaves out as well. */
static void print_interrupted(const px_page *out, const px_table *steps, int64_t usual) {
    px_indices rows = {0};
    size_t interrupted = 0;
    for (uint32_t row = 0; row < steps->row_count; row++) {
        px_phase phase = px_phase_named(px_table_cell(steps, row, "phase").text);
        bool is_averaged = px_table_cell(steps, row, "averaged").integer;
        bool is_interrupted = phase >= PX_PHASE_EVALUATION && phase < PX_PHASE_PREFILL &&
                              !px_table_cell(steps, row, "incomplete").integer &&
                              (row || phase != PX_PHASE_COMPILE);
        if (is_averaged || is_interrupted) {
            PX_PUSH(out->pool, &rows, row);
            interrupted += !is_averaged;
        }
    }
    int64_t mean = mean_of(steps, &rows, "total_us");
    if (mean - usual > usual / 10) {
        px_page_line(out, PX_STYLE_PLAIN, 2,
                     px_pool_printf(out->pool,
                                    "With %s interrupted step%s, which the advice counts too, the "
                                    "mean step takes %s",
                                    px_readable_count((int64_t)interrupted).text,
                                    px_plural(interrupted), px_readable_time(mean).text));
    }
}

/* A single step that is much shorter than its range on the timeline would look like a mistake. */
static void print_late_start(const px_page *out, const px_table *steps, const px_indices *rows) {
    uint32_t row = rows->items[0];
    if (rows->count == 1 &&
        px_table_number(steps, row, "host_us") > 1.1 * px_table_number(steps, row, "total_us")) {
        px_page_line(out, PX_STYLE_FAINT, 2,
                     px_pool_printf(out->pool,
                                    "It counts from %s, when the GPU had finished earlier work.",
                                    px_page_cell(out, steps, row, "start_us")));
    }
}

static void print_trend(const px_page *out, const px_table *trend) {
    px_bytes line = {0};
    for (size_t row = 0; row < trend->row_count; row++) {
        px_bytes_printf(out->pool, &line, "%s%s", row ? ", " : "",
                        px_page_cell(out, trend, row, "median_us"));
    }
    if (trend->row_count) {
        px_page_line(out, PX_STYLE_PLAIN, 2,
                     px_pool_printf(out->pool,
                                    "Over the run: %s (median of each quarter of steps %s to %s)",
                                    line.items, px_page_cell(out, trend, 0, "first_step"),
                                    px_page_cell(out, trend, trend->row_count - 1, "last_step")));
    }
}

void px_print_steps(const px_page *out, const px_worker_summary *worker) {
    const px_table *steps = worker->tables[PX_SUMMARY_STEPS];
    bool complete;
    px_indices rows = counted_steps(out->pool, steps, &complete);
    int64_t total = mean_of(steps, &rows, "total_us");
    if (!total) {
        return;
    }
    px_page_heading(out, PX_STYLE_BOLD, describe_steps(out, worker, &rows, complete));
    for (const px_figure *part = px_step_figures; part < px_step_figures + PX_PART_COUNT; part++) {
        int64_t time = mean_of(steps, &rows, part->column);
        if ((double)time >= 0.0005 * (double)total) {
            print_part(out, 2, part->heading, time, total);
        }
    }
    print_causes(out, worker->tables[PX_SUMMARY_OTHER], mean_of(steps, &rows, "other_us"), total);
    if (mean_of(steps, &rows, "backlog_us")) {
        px_page_line(
            out, PX_STYLE_FAINT, 2,
            "The earlier work was queued before the trace began. What follows leaves it out.");
    }
    print_late_start(out, steps, &rows);
    px_print_phases(out, worker->tables[PX_SUMMARY_PHASES], steps->row_count);
    print_interrupted(out, steps, total);
    print_trend(out, worker->tables[PX_SUMMARY_TREND]);
}

const char *px_title_of_list(const px_page *out, const px_worker_summary *worker,
                             const char *list) {
    bool complete;
    const px_table *steps = worker->tables[PX_SUMMARY_STEPS];
    px_indices rows = counted_steps(out->pool, steps, &complete);
    return worker->has_steps ? px_pool_printf(out->pool, "Top %s in %s %sstep%s", list,
                                              px_readable_count((int64_t)rows.count).text,
                                              kind_of(out, steps, &rows), px_plural(rows.count))
                             : px_pool_printf(out->pool, "Top %s", list);
}
