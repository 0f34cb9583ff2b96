#include "analysis/gpu/backlog.h"
#include "analysis/gpu/streams.h"
#include "analysis/phase_window.h"
#include "trace/intervals.h"

static const px_column columns[] = {
    PX_DEVICE_COLUMN,
    {"span_us", PX_COLUMN_TIME,
     .help = "From the first activity's start to the last one's end; with --phase, without the "
             "time of other phases"},
    {"compute_us", PX_COLUMN_TIME, .help = "Time with a compute kernel running, on any stream"},
    {"comm_us", PX_COLUMN_TIME, .help = "Time with a communication kernel running"},
    {"exposed_comm_us", PX_COLUMN_TIME, .help = "Communication that no compute kernel hides"},
    {"exposed_memory_us", PX_COLUMN_TIME, .help = "Copies and memsets that no kernel hides"},
    {"idle_us", PX_COLUMN_TIME, .help = "The rest of the span, when nothing runs"},
    {"overlap_pct", PX_COLUMN_PERCENT, .help = "Share of communication hidden behind compute"},
    {"backlog_us", PX_COLUMN_TIME,
     .help = "Time in the span spent on work from before the trace, which is not idle",
     .detail = true},
};

static void add_device(const px_query *query, const px_stream *first, const px_stream *end,
                       px_table *table) {
    px_pool *scratch = query->scratch;
    px_intervals sets[PX_CLASS_COUNT] = {0};
    px_interval span = {INT64_MAX, INT64_MIN};
    for (const px_stream *stream = first; stream < end; stream++) {
        PX_FOR_EACH (it, stream) {
            if (px_selected(query, it->event)) {
                px_intervals *set = &sets[px_class_of(query->trace, it->event)];
                px_intervals_add(scratch, set, it->start, it->end);
                span = (px_interval){PX_MIN(span.start, it->start), PX_MAX(span.end, it->end)};
            }
        }
    }
    if (span.start > span.end) {
        return;
    }
    for (size_t i = 0; i < PX_CLASS_COUNT; i++) {
        px_intervals_unite(scratch, &sets[i]);
    }
    px_intervals kernels =
        px_intervals_union(scratch, &sets[PX_CLASS_COMPUTE], &sets[PX_CLASS_COMMUNICATION]);
    px_intervals bare_memory = px_intervals_subtract(scratch, &sets[PX_CLASS_MEMORY], &kernels);
    int64_t compute = px_intervals_length(&sets[PX_CLASS_COMPUTE]);
    int64_t comm = px_intervals_length(&sets[PX_CLASS_COMMUNICATION]);
    int64_t exposed = px_intervals_length(&kernels) - compute;
    px_intervals time = px_phase_window(query, span);
    time = px_intervals_union(scratch, &time, &kernels);
    time = px_intervals_union(scratch, &time, &bare_memory);
    px_intervals earlier =
        px_intervals_intersect(scratch, &time, px_backlog_of(query->trace, first->device));
    int64_t memory = px_intervals_length(&bare_memory), length = px_intervals_length(&time);
    int64_t backlog = px_intervals_length(&earlier);
    PX_ROW(table, px_id(first->device), px_integer(length), px_integer(compute), px_integer(comm),
           px_integer(exposed), px_integer(memory),
           px_integer(length - compute - exposed - memory - backlog),
           px_percent((double)(comm - exposed), (double)comm), px_integer(backlog));
}

static px_status split_time(const px_query *query, px_table *table, px_error *error) {
    (void)error;
    const px_streams *streams = px_trace_streams(query->trace);
    for (size_t first = 0, end; first < streams->count; first = end) {
        end = px_streams_after_device(streams, first);
        add_device(query, &streams->items[first], &streams->items[end], table);
    }
    px_explain_selection(query, table, PX_ROLES_ACTIVITY);
    return PX_OK;
}

const px_analysis px_analysis_gpu_time = {
    .name = "gpu-time",
    .help = "Each GPU's time: compute, exposed communication, exposed copies and idle",
    PX_COLUMNS(columns),
    .filters = PX_FILTER_ALL,
    .when_empty = PX_NO_GPU_WORK,
    .run = split_time,
};
