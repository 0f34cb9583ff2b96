#include "trace/phases.h"

#include "analysis/gpu/backlog.h"
#include "analysis/selection.h"
#include "base/sort.h"

static const px_column columns[] = {
    {.name = "phase", .type = PX_COLUMN_TEXT, .help = "What the time was for"},
    {.name = "calls", .type = PX_COLUMN_COUNT, .help = "How often it occurs"},
    {.name = "total_us",
     .type = PX_COLUMN_TIME,
     .help = "Its time, stretched over its GPU work, less what interrupts it and any backlog"},
    {.name = "median_us",
     .type = PX_COLUMN_TIME,
     .help = "The median of one; for decode, the time per token"},
    {.name = "p99_us", .type = PX_COLUMN_TIME, .help = "99% of them take no longer"},
    {.name = "device_us",
     .type = PX_COLUMN_TIME,
     .help = "The kernels, copies and memsets that it launched"},
    {.name = "tokens",
     .type = PX_COLUMN_COUNT,
     .help = "Tokens read, or for decode generated, if the trace knows them for every call"},
    {.name = "tokens_per_s",
     .type = PX_COLUMN_REAL,
     .help = "Those tokens divided by the phase's total time"},
    {.name = "share_pct",
     .type = PX_COLUMN_PERCENT,
     .help = "Its share of the time in all phases",
     .detail = true},
    {.name = "model_us",
     .type = PX_COLUMN_TIME,
     .help = "The host's time inside the model's calls. The rest prepares them and chooses tokens",
     .optional = true,
     .detail = true},
    {.name = "first_token_us",
     .type = PX_COLUMN_TIME,
     .help = "For prefill, the median time from a request's start to its first token",
     .optional = true},
};

enum {
    TOTAL = 2,
    SHARE = 8,
};

typedef PX_VECTOR(int64_t) times;

typedef struct measure {
    const px_query *query;
    px_coverage backlog;
} measure;

static int64_t own_length(const measure *how, const px_step *it) {
    px_interval time = it->stretched;
    int64_t waited = px_coverage_within(&how->backlog, time.start, time.end);
    return PX_MAX(time.end - time.start - it->interrupted - waited, 0);
}

static int64_t median_of(times *values, px_pool *scratch) {
    px_sort_values(scratch, values->items, values->count);
    int64_t low = values->items[(values->count - 1) / 2];
    return low + (values->items[values->count / 2] - low) / 2;
}

static bool is_chosen(const px_query *query, const px_step *it) {
    return px_intervals_hold(&query->selection->host_time, it->host.start);
}

static int64_t device_time(const px_query *query, const px_steps *steps, px_phase phase) {
    const px_trace *trace = query->trace;
    const px_links *links = px_trace_links(trace);
    px_indices work = px_trace_events(trace, PX_ROLES_ACTIVITY, query->scratch);
    px_intervals own = px_phase_time(trace, phase, query->scratch);
    int64_t total = 0;
    PX_FOR_EACH (event, &work) {
        uint32_t at = px_step_of_activity(trace, steps, links, *event);
        if (at != PX_NONE && is_chosen(query, &steps->items[at]) &&
            px_intervals_hold(&own, trace->events.start[px_launch_of(links, *event)])) {
            total += trace->events.duration[*event];
        }
    }
    px_pool_release(query->scratch, work.items);
    return total;
}

/* An encoder makes no token, so there the first comes of the calls that follow it. An engine's
 * step may be a chunk of a prompt, and does not show how long the request has waited. */
static px_cell first_token_time(const measure *how) {
    const px_trace *trace = how->query->trace;
    const px_steps *prefills = px_phase_steps(trace, PX_PHASE_PREFILL);
    const px_steps *decodes = px_phase_steps(trace, PX_PHASE_DECODE);
    times waits = {0};
    size_t next = 0;
    PX_FOR_EACH (it, prefills) {
        if (px_event_is(trace, it->model, PX_ROLES_ANNOTATION) || it->turn > 0 ||
            !is_chosen(how->query, it)) {
            continue;
        }
        while (next < decodes->count && decodes->items[next].host.start < it->host.start) {
            next++;
        }
        bool goes_on = it < &PX_LAST(prefills) && it[1].turn == 1;
        const px_step *decode = next < decodes->count ? &decodes->items[next] : NULL;
        const px_step *second =
            goes_on ? it + 1
            : decode && decode->turn == 1 &&
                    trace->events.name[decode->model] != trace->events.name[it->model]
                ? decode
                : NULL;
        PX_PUSH(how->query->scratch, &waits,
                own_length(how, it) + (second ? own_length(how, second) : 0));
    }
    return waits.count ? px_integer(median_of(&waits, how->query->scratch)) : px_null();
}

static int64_t add_phase(const measure *how, px_table *table, px_phase phase) {
    const px_query *query = how->query;
    const px_trace *trace = query->trace;
    const px_steps *steps = px_phase_steps(trace, phase);
    px_intervals own = px_phase_time(trace, phase, query->scratch);
    px_coverage in_phase = px_coverage_of(query->scratch, &own);
    times lengths = {0};
    int64_t total = 0, tokens = 0, in_model = 0;
    bool knows_tokens = true, knows_model = true;
    PX_FOR_EACH (it, steps) {
        if (!is_chosen(query, it)) {
            continue;
        }
        PX_PUSH(query->scratch, &lengths, own_length(how, it));
        total += PX_MIN(PX_LAST(&lengths), PX_MAX_TIME - total);
        tokens += PX_MIN(it->tokens, PX_MAX_TIME - tokens);
        knows_tokens &= it->tokens > 0;
        knows_model &= it->model != PX_NONE && !px_event_is(trace, it->model, PX_ROLES_ANNOTATION);
        if (knows_model) {
            px_interval call = px_event_interval(trace, it->model);
            in_model += px_coverage_within(&in_phase, call.start, call.end);
        }
    }
    if (lengths.count) {
        int64_t median = median_of(&lengths, query->scratch);
        PX_ROW(table, px_text(px_phase_name(phase)), px_integer((int64_t)lengths.count),
               px_integer(total), px_integer(median),
               px_integer(lengths.items[(99 * lengths.count + 99) / 100 - 1]),
               px_integer(device_time(query, steps, phase)), px_integer_if(knows_tokens, tokens),
               knows_tokens ? px_real(1e9 * (double)tokens / (double)total) : px_null(), px_null(),
               px_integer_if(knows_model, in_model),
               phase == PX_PHASE_PREFILL ? first_token_time(how) : px_null());
    }
    return total;
}

static px_status list_phases(const px_query *query, px_table *table, px_error *error) {
    (void)error;
    const measure how = {query,
                         px_coverage_of(query->scratch, &px_trace_backlog(query->trace)->time)};
    double all = 0;
    for (px_phase phase = PX_PHASE_LOADER; phase < PX_PHASE_COUNT; phase++) {
        all += (double)add_phase(&how, table, phase);
    }
    for (size_t row = 0; row < table->row_count; row++) {
        px_table_set(table, row, SHARE,
                     px_percent((double)px_table_get(table, row, TOTAL).integer, all));
    }
    if (!table->row_count && !table->notes.count && query->selection->narrowed) {
        px_table_note(table, "no rows: no phase starts in the chosen step or time");
    }
    return PX_OK;
}

const px_analysis px_analysis_phases = {
    .name = "phases",
    .help = "Time in forward, backward and the rest of training, or in prefill and decode",
    PX_COLUMNS(columns),
    .filters = PX_FILTER_STEP | PX_FILTER_TIME,
    .name_column = "phase",
    .when_empty = "the trace has no backward pass, no call of a model and no step of an engine; "
                  "use praxino record, or torch.profiler with with_stack and record_shapes",
    .run = list_phases,
};
