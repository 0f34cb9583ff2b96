#include "analysis/selection.h"
#include "analysis/worker/step_parts.h"
#include "trace/compiled.h"
#include "trace/gaps.h"
#include "trace/interruptions.h"
#include "trace/step_of.h"

static const px_column columns[] = {
    {.name = "step", .type = PX_COLUMN_ID, .help = "The step's number; 0 if the trace marks none"},
    {.name = "start_us",
     .type = PX_COLUMN_TIME,
     .help = "Its start, counted from the first event",
     .detail = true},
    {.name = "total_us",
     .type = PX_COLUMN_TIME,
     .help = "Its length, stretched over the GPU work that it launched. The next nine columns add "
             "up to it"},
    {.name = "kernel_us", .type = PX_COLUMN_TIME, .help = "A compute kernel was running"},
    {.name = "memcpy_us", .type = PX_COLUMN_TIME, .help = "Else, the GPU was copying memory"},
    {.name = "memset_us",
     .type = PX_COLUMN_TIME,
     .help = "Else, the GPU was filling memory",
     .detail = true},
    {.name = "communication_us",
     .type = PX_COLUMN_TIME,
     .help = "Else, a collective was running, on the GPU or the host"},
    {.name = "backlog_us",
     .type = PX_COLUMN_TIME,
     .help = "Else, a GPU ran work that was queued before the trace began"},
    {.name = "runtime_us",
     .type = PX_COLUMN_TIME,
     .help = "Else, the host was in a runtime or driver call, waits included"},
    {.name = "dataloader_us", .type = PX_COLUMN_TIME, .help = "Else, it waited for a data loader"},
    {.name = "cpu_exec_us",
     .type = PX_COLUMN_TIME,
     .help = "Else, it was in another operator or annotation"},
    {.name = "other_us",
     .type = PX_COLUMN_TIME,
     .help = "The rest, such as Python between operators"},
    {.name = "host_us",
     .type = PX_COLUMN_TIME,
     .help = "The step's length on the host alone",
     .detail = true},
    {.name = "incomplete",
     .type = PX_COLUMN_BOOLEAN,
     .help = "It is a start-up or a tail, or the recording cut it short. Averages leave it out",
     .vital = true},
    {.name = "phase",
     .type = PX_COLUMN_TEXT,
     .help = "training, prefill, decode, mixed or inference; or what interrupts a training step",
     .detail = true},
    {.name = "averaged",
     .type = PX_COLUMN_BOOLEAN,
     .help = "Whether means include the step. They leave out incomplete steps, those of another "
             "phase than the main one, and a rare one that was interrupted",
     .detail = true},
    {.name = "tokens",
     .type = PX_COLUMN_COUNT,
     .help = "How many tokens the step reads; for a decode step, how many it generates",
     .optional = true},
    {.name = "interrupted_us",
     .type = PX_COLUMN_TIME,
     .help = "Its time in evaluation, checkpoints and compiling",
     .optional = true},
    {.name = "compiled_us",
     .type = PX_COLUMN_TIME,
     .help = "The host's time in code that torch.compile made",
     .optional = true},
    {.name = "time_only",
     .type = PX_COLUMN_BOOLEAN,
     .help = "Whether only the step's time is known, because the recording outgrew its size",
     .optional = true,
     .vital = true},
};

/* A program may use a number twice. */
static const px_column folded_columns[] = {{.name = "_began", .type = PX_COLUMN_ID}};

static const px_fold_rule rules[] = {
    {"start_us", .kind = PX_FOLD_LEAST},
    {"phase", .kind = PX_FOLD_FIRST},
    {"tokens", .kind = PX_FOLD_MOST},
    {"interrupted_us", PX_FOLD_MOST, .or_zero = true},
    {"compiled_us", PX_FOLD_SUM, .or_zero = true},
};

static px_phase shown_phase(const px_step *step) {
    return step->phase < PX_PHASE_PREFILL && step->interruption ? step->interruption : step->phase;
}

/* A narrow terminal keeps the column only if it tells steps apart. */
static void weigh_phase_column(const px_steps *steps, px_table *table) {
    px_column *about = &table->columns.items[px_table_find(table, "phase")].about;
    PX_FOR_EACH (step, steps) {
        about->vital |= shown_phase(step) != shown_phase(steps->items);
    }
    about->detail = !about->vital;
}

static px_status list_steps(const px_query *query, px_table *table, px_error *error) {
    (void)error;
    const px_steps *steps = px_trace_steps(query->trace);
    const px_step_parts *parts = px_trace_step_parts(query->trace);
    const px_intervals *compiled = &px_trace_compiled(query->trace)->time;
    px_coverage in_compiled = px_coverage_of(query->scratch, compiled);
    bool any_interrupted = px_trace_interruptions(query->trace)->all.count;
    const bool has_gaps = px_trace_gaps(query->trace)->count;
    PX_FOR_EACH (step, steps) {
        if (!px_step_selected(query, step)) {
            continue;
        }
        px_interval host = step->host, time = step->stretched;
        const int64_t *ns = parts[step - steps->items].ns;
        if (px_step_is_shared(query, step)) {
            host = px_owned_part(query, host);
            time = px_owned_part(query, time);
            time.end = step->event != PX_NONE && step->host.end <= host.end ? step->stretched.end
                                                                            : time.end;
            ns = px_parts_of(query->trace, time, query->scratch)->ns;
        }
        const bool has_parts = !step->time_only;
        PX_ROW(
            table, px_integer(step->number), px_integer(time.start - query->trace->first_ns),
            px_integer(time.end - time.start), px_integer_if(has_parts, ns[PX_PART_KERNEL]),
            px_integer_if(has_parts, ns[PX_PART_MEMCPY]),
            px_integer_if(has_parts, ns[PX_PART_MEMSET]),
            px_integer_if(has_parts, ns[PX_PART_COMMUNICATION]),
            px_integer_if(has_parts, ns[PX_PART_BACKLOG]),
            px_integer_if(has_parts, ns[PX_PART_RUNTIME]),
            px_integer_if(has_parts, ns[PX_PART_DATALOADER]),
            px_integer_if(has_parts, ns[PX_PART_CPU_EXEC]),
            px_integer_if(has_parts, ns[PX_PART_OTHER]), px_integer(host.end - host.start),
            px_integer(step->incomplete), px_text(px_phase_name(shown_phase(step))),
            px_integer(px_step_counts(steps, (uint32_t)(step - steps->items))),
            px_integer_if(step->tokens, step->tokens),
            px_integer_if(any_interrupted, step->interrupted),
            px_integer_if(compiled->count, px_coverage_within(&in_compiled, host.start, host.end)),
            px_integer_if(has_gaps, step->time_only), px_integer(step->host.start));
    }
    weigh_phase_column(steps, table);
    if (steps->count && !table->row_count && !table->notes.count) {
        px_table_note(table, "no rows: no step starts in the chosen time");
    }
    return PX_OK;
}

const px_analysis px_analysis_steps = {
    .name = "steps",
    .help = "How long each step took, and what it was spent on",
    PX_COLUMNS(columns),
    .filters = PX_FILTER_STEP | PX_FILTER_PHASE | PX_FILTER_TIME,
    .when_empty = "the trace has no operators, annotations or GPU work; the profiler was active "
                  "while nothing ran",
    .by_window = &(const px_by_window){PX_RULES(rules), PX_COLUMNS(folded_columns)},
    .covers_gaps = true,
    .run = list_steps,
};
