#include "analysis/samples/device_idle.h"
#include "analysis/samples/reasons.h"
#include "trace/sample_text.h"

static const px_column columns[] = {
    {.name = "thread", .type = PX_COLUMN_TEXT, .help = "The thread"},
    {.name = "state",
     .type = PX_COLUMN_TEXT,
     .help = "running, queued, gc, gil, sleep, io, wait or stopped; empty for traced calls"},
    {.name = "total_us", .type = PX_COLUMN_TIME, .help = "Time with this stack and state"},
    {.name = "gpu_idle_us",
     .type = PX_COLUMN_TIME,
     .help = "The part of it in which no device worked; empty with no GPU work"},
    {.name = "samples",
     .type = PX_COLUMN_COUNT,
     .help = "How many samples it rests on; empty for traced calls"},
    {.name = "stack",
     .type = PX_COLUMN_TEXT,
     .help = "The Python frames, outermost first, with semicolons between them"},
};

typedef struct total {
    const px_sample_row *first;
    px_weight all, idle;
} total;

static px_status list_samples(const px_query *query, px_table *table, px_error *error) {
    (void)error;
    const px_trace *trace = query->trace;
    const px_samples *samples = px_trace_samples_or_calls(trace);
    if (!samples) {
        return PX_OK;
    }
    px_pool *pool = query->scratch;
    px_intervals idle_time;
    bool has_devices = px_device_idle_time(trace, &query->selection->host_time, pool, &idle_time);
    const px_weight *all = px_weigh_looks(samples, &query->selection->host_time, pool);
    const px_weight *idle = has_devices ? px_weigh_looks(samples, &idle_time, pool) : all;
    PX_VECTOR(total) totals = {0};
    px_map by_stack = {0};
    PX_FOR_EACH (row, &samples->rows) {
        px_weight weight = px_weight_of(all, row);
        if (!weight.looks ||
            (trace->tracks.items[row->track].helper && !query->selection->children)) {
            continue;
        }
        PX_RESERVE(pool, &totals, 1);
        uint32_t at = px_map_add(pool, &by_stack, px_sample_key(row), (uint32_t)totals.count);
        if (at == totals.count) {
            totals.items[totals.count++] = (total){.first = row};
        }
        px_weight_add(&totals.items[at].all, weight);
        px_weight_add(&totals.items[at].idle, px_weight_of(idle, row));
    }
    const px_track_names *names = px_name_tracks(trace, pool);
    px_bytes stack = {0};
    PX_FOR_EACH (sum, &totals) {
        const px_sample_row *row = sum->first;
        stack.count = 0;
        px_fold_stack(&samples->stacks, row->site, pool, &stack);
        PX_ROW(table, px_text(px_thread_title(trace, names, row->track, pool)),
               px_text(samples->are_traced ? NULL : px_state_name(row->state)),
               px_integer(sum->all.ns), px_integer_if(has_devices, sum->idle.ns),
               px_integer_if(!samples->are_traced, sum->all.looks), px_text(stack.items));
    }
    if (!table->row_count) {
        px_table_note(table, "no rows: no sample lies in the chosen time");
    }
    return PX_OK;
}

const px_analysis px_analysis_samples = {
    .name = "samples",
    .help = "Each thread's sampled Python stacks and states, as for a flame graph",
    PX_COLUMNS(columns),
    .filters = PX_FILTER_ALL,
    .name_column = "stack",
    .order = "total_us,thread,state,stack",
    .when_empty = PX_NO_SAMPLES,
    .covers_gaps = true,
    .needs = {px_need_samples, px_need_steps},
    .run = list_samples,
};
