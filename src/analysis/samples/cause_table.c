/* The table `causes`. It starts with a row for each call, as those can be folded. */
#include "analysis/samples/causes.h"
#include "analysis/samples/device_idle.h"
#include "analysis/worker/groups.h"
#include "analysis/worker/step_parts.h"
#include "table/arrange.h"
#include "table/attachment.h"

/* What the rows of a trace, or of each window, rest on. */
#define BASIS "basis"

enum {
    BASIS_TIME,
    BASIS_STEPS,
    BASIS_MAKESHIFT,
    BASIS_TRACED,
    BASIS_WIDTH
};

enum {
    FEW_LOOKS = 100,
    CALL_COLUMN = 2,
};

static const px_column columns[] = {
    {.name = "cause",
     .type = PX_COLUMN_TEXT,
     .help = "gc, gil, descheduled, compile, collective, gpu, loader, sleep, io, wait, operator or "
             "python"},
    {.name = "place",
     .type = PX_COLUMN_TEXT,
     .help = "The innermost line of your own code; for the GIL, that of the thread that held it"},
    {.name = "call",
     .type = PX_COLUMN_TEXT,
     .help = "The library function or operator in which that line spent the most of this time"},
    {.name = "per_step_us",
     .type = PX_COLUMN_TIME,
     .help = "Time in the mean complete step, which the rows add up to"},
    {.name = "share_pct", .type = PX_COLUMN_PERCENT, .help = "Its share of all the rows' time"},
    {.name = "samples",
     .type = PX_COLUMN_COUNT,
     .help = "How many samples it rests on; empty for traced calls"},
};

static const px_parameter parameters[] = {
    {.name = "gpu-idle",
     .type = PX_PARAMETER_FLAG,
     .help = "Only the time in which no device worked, which a fix on the host can win"},
    {.name = "other",
     .type = PX_PARAMETER_FLAG,
     .help = "Only the time that the table steps counts as other, in which nothing was recorded"},
};

static const px_column folded_columns[] = {
    {.name = "_sampled", .type = PX_COLUMN_TIME},
    {.name = "_makeshift", .type = PX_COLUMN_ID},
};

static double sum_over_steps(const px_step_time *time) {
    double ns = 0;
    PX_FOR_EACH (step, &time->each) {
        ns += (double)px_intervals_within(&time->host, *step);
    }
    return ns;
}

static void keep_other_time(const px_query *query, px_step_time *time) {
    px_intervals parts[PX_PART_OTHER];
    px_part_times(query->trace, query->scratch, parts);
    for (size_t part = 0; part < PX_PART_OTHER; part++) {
        time->host = px_intervals_subtract(query->scratch, &time->host, &parts[part]);
    }
    time->total_ns = sum_over_steps(time);
}

static px_status list_causes(const px_query *query, px_table *table, px_error *error) {
    (void)error;
    const px_trace *trace = query->trace;
    const px_samples *samples = px_trace_samples_or_calls(trace);
    if (!samples) {
        return PX_OK;
    }
    px_step_time time = px_step_time_of(query, samples);
    if (px_request_flag(query->request, "gpu-idle")) {
        const px_intervals steps = time.host;
        if (!px_device_idle_time(trace, &steps, query->scratch, &time.host)) {
            px_table_note(table, "the trace has no GPU work, so all of each step counts as idle");
        }
        time.total_ns = sum_over_steps(&time);
    }
    if (px_request_flag(query->request, "other")) {
        keep_other_time(query, &time);
    }
    px_cause_totals calls =
        px_sum_calls_in(trace, samples, &time.host, query->selection->children, query->scratch);
    PX_FOR_EACH (call, &calls) {
        PX_ROW(
            table, px_text(px_reason_name(call->reason)),
            px_text(call->place == PX_NONE ? NULL : px_frame_name(&samples->stacks, call->place)),
            px_text(px_call_name(trace, samples, &call->typical, query->scratch)), px_null(),
            px_null(), px_integer_if(!samples->are_traced, call->looks), px_real(call->ns),
            px_integer(time.is_makeshift));
    }
    static const px_column_type types[] = {PX_COLUMN_TIME, PX_COLUMN_COUNT, PX_COLUMN_BOOLEAN,
                                           PX_COLUMN_BOOLEAN};
    px_attachment_add_row(
        table, px_table_attach(table, BASIS, types, BASIS_WIDTH, 1),
        (const px_cell[]){px_integer((int64_t)PX_MIN(time.total_ns, (double)PX_MAX_TIME)),
                          px_integer((int64_t)time.count), px_integer(time.is_makeshift),
                          px_integer(samples->are_traced)});
    return PX_OK;
}

typedef struct basis {
    double time, steps;
    bool is_makeshift, is_traced;
} basis;

/* Steps that do not count are a makeshift only if no window has one that does. */
static basis basis_of(const px_attachment *parts) {
    basis sums[2] = {{0}, {.is_makeshift = true}};
    bool has_any = false, is_traced = false;
    for (size_t i = 0; i < px_attachment_row_count(parts); i++) {
        const int64_t *part = px_attachment_row(parts, i);
        sums[part[BASIS_MAKESHIFT]].time += (double)part[BASIS_TIME];
        sums[part[BASIS_MAKESHIFT]].steps += (double)part[BASIS_STEPS];
        has_any |= !part[BASIS_MAKESHIFT];
        is_traced |= part[BASIS_TRACED];
    }
    sums[!has_any].is_traced = is_traced;
    return sums[!has_any];
}

static void add_to(px_table *table, size_t row, const char *name, px_cell more) {
    px_cell sum = px_table_cell(table, row, name);
    px_table_set(
        table, row, px_table_find(table, name),
        px_integer_if(sum.kind, sum.integer + PX_MIN(more.integer, INT64_MAX - sum.integer)));
}

/* Of the rows that agree in the first `width` columns, the longest takes in the others. */
static void join_rows(px_table *table, size_t width, bool is_makeshift, px_pool *scratch) {
    px_table_sort(table, "_sampled,cause,place,call", NULL);
    px_groups keys = {0};
    px_indices kept = {0};
    for (uint32_t row = 0; row < table->row_count; row++) {
        if (px_table_cell(table, row, "_makeshift").integer != is_makeshift) {
            continue;
        }
        int64_t key[CALL_COLUMN + 1] = {0};
        for (size_t i = 0; i < width; i++) {
            const px_table_column *column = &table->columns.items[i];
            key[i] = column->present[row] ? column->values[row].integer : -1;
        }
        uint32_t *first = PX_GROUP(scratch, &keys, &kept, key); /* Plus one, until the end. */
        if (*first) {
            add_to(table, *first - 1, "_sampled", px_table_cell(table, row, "_sampled"));
            add_to(table, *first - 1, "samples", px_table_cell(table, row, "samples"));
        } else {
            *first = row + 1;
        }
    }
    PX_FOR_EACH (row, &kept) {
        --*row;
    }
    px_table_keep(table, kept.items, kept.count);
}

static void note_basis(px_table *table, basis all, double looks) {
    if (!table->row_count) {
        px_table_note(table, "no rows: no sample of the steps' thread lies in the chosen time");
    } else if (all.is_traced) {
        px_table_note(table, "the trace has Python calls but no samples, so places are functions, "
                             "and a blocked thread counts as running");
    } else if (looks < FEW_LOOKS) {
        px_table_note(table,
                      "these are rough, from only %.0f samples; record for longer, or raise "
                      "--sample-rate",
                      looks);
    }
}

static void scale_to_step(px_table *table, px_pool *scratch) {
    const px_attachment *parts = px_table_attachment(table, BASIS);
    if (!parts) {
        return;
    }
    const basis all = basis_of(parts);
    px_table_drop_attachments(table);
    join_rows(table, CALL_COLUMN + 1, all.is_makeshift, scratch); /* Calls of one name. */
    join_rows(table, CALL_COLUMN, all.is_makeshift, scratch);
    double sampled = 0, looks = 0, sum = 0;
    for (size_t row = 0; row < table->row_count; row++) {
        sampled += px_table_number(table, row, "_sampled");
        looks += px_table_number(table, row, "samples");
    }
    /* Each row gets what rounding has left over, so that the sum is exact. */
    for (size_t row = 0; row < table->row_count; row++) {
        double ns = sampled > 0 ? px_table_number(table, row, "_sampled") * all.time / sampled : 0;
        int64_t before = llround(sum);
        sum += ns / PX_MAX(all.steps, 1);
        px_table_set(table, row, px_table_find(table, "per_step_us"),
                     px_integer(llround(sum) - before));
        px_table_set(table, row, px_table_find(table, "share_pct"), px_percent(ns, all.time));
    }
    note_basis(table, all, looks);
}

const px_analysis px_analysis_causes = {
    .name = "causes",
    .help = "What the steps' own threads were doing, and on which line",
    PX_COLUMNS(columns),
    PX_PARAMETERS(parameters),
    .filters = PX_FILTER_ALL,
    .name_column = "place",
    .order = "per_step_us,cause,place",
    .when_empty = PX_NO_SAMPLES,
    .by_window = &(const px_by_window){PX_COLUMNS(folded_columns), .reads_samples = true,
                                       .finish = scale_to_step},
    .needs = {px_need_samples, px_need_steps},
    .run = list_causes,
};
