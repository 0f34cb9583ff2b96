#include "analysis/selection.h"
#include "base/parallel.h"
#include "trace/layout.h"
#include "trace/step_of.h"

static const px_parameter parameters[] = {
    {.name = "args", .type = PX_PARAMETER_FLAG, .help = "Add each event's arguments"},
};

enum {
    ID,
    KIND,
    CATEGORY,
    NAME,
    PID,
    TID,
    START,
    DURATION,
    STEP,
    PARENT,
    LAUNCH,
    OWNER,
    ARGS
};

static const px_column columns[] = {
    [ID] = {.name = "id", .type = PX_COLUMN_ID, .help = "The event's place in its worker's trace"},
    [KIND] = {.name = "kind",
              .type = PX_COLUMN_TEXT,
              .help = "What it is to the tables, such as operator or kernel"},
    [CATEGORY] = {.name = "category",
                  .type = PX_COLUMN_TEXT,
                  .help = "Its category in the trace",
                  .detail = true},
    [NAME] = {.name = "name", .type = PX_COLUMN_TEXT, .help = "Its name"},
    [PID] = {.name = "pid",
             .type = PX_COLUMN_TEXT,
             .help = "Its process or device",
             .detail = true},
    [TID] = {.name = "tid", .type = PX_COLUMN_TEXT, .help = "Its thread or stream"},
    [START] = {.name = "start_us",
               .type = PX_COLUMN_TIME,
               .help = "Its start, from the trace's first event"},
    [DURATION] = {.name = "duration_us",
                  .type = PX_COLUMN_TIME,
                  .help = "Null for an instant or a counter"},
    [STEP] = {.name = "step",
              .type = PX_COLUMN_ID,
              .help = "The step that it starts in; device work goes by its launch"},
    [PARENT] = {.name = "parent_id",
                .type = PX_COLUMN_ID,
                .help = "The innermost span of its thread that holds all of it",
                .detail = true},
    [LAUNCH] = {.name = "launch_id",
                .type = PX_COLUMN_ID,
                .help = "The call that launched this device work",
                .detail = true},
    [OWNER] = {.name = "op_id",
               .type = PX_COLUMN_ID,
               .help = "The operator or range that owns this launch, device work or memory record",
               .detail = true},
    [ARGS] = {.name = "args",
              .type = PX_COLUMN_TEXT,
              .help = "With --args, a JSON object",
              .optional = true,
              .detail = true},
};

/* Millions of rows, so cells are stored in place and each text is looked up once. */
typedef struct listing {
    const px_query *query;
    px_table *table;
    px_indices events;   /* By row. */
    px_string *text_ids; /* By the trace's id, the table's plus one. */
    px_string kind_ids[PX_ROLE_COUNT];
    const px_links *links;
    const px_tree *tree;
    const px_steps *steps;
    const uint32_t *enclosing;
} listing;

static inline void put(listing *list, size_t row, size_t column, bool known, int64_t value) {
    px_table_column *target = &list->table->columns.items[column];
    target->values[row].integer = value;
    target->present[row] = known;
}

static inline void put_text(listing *list, size_t row, size_t column, px_string *id,
                            const char *text) {
    if (text && !*id) {
        *id = px_strings_add(&list->table->pool, &list->table->strings, text, strlen(text)) + 1;
    }
    put(list, row, column, text != NULL, text ? *id - 1 : 0);
}

static inline void put_string(listing *list, size_t row, size_t column, px_string id) {
    put_text(list, row, column, &list->text_ids[id], px_trace_text(list->query->trace, id));
}

static void put_own_values(listing *list) {
    const px_trace *trace = list->query->trace;
    const px_events *events = &trace->events;
    bool with_args = px_request_flag(list->query->request, "args");
    px_bytes json = {0};
    for (size_t row = 0; row < list->events.count; row++) {
        uint32_t event = list->events.items[row];
        const px_track *track = &trace->tracks.items[events->track[event]];
        uint8_t role = events->role[event];
        put(list, row, ID, true, event);
        put_text(list, row, KIND, &list->kind_ids[role], px_role_names[role]);
        put_string(list, row, CATEGORY, events->category[event]);
        put_string(list, row, NAME, events->name[event]);
        put_string(list, row, PID, track->pid);
        put_string(list, row, TID, track->tid);
        put(list, row, START, true, events->start[event] - trace->first_ns);
        if (with_args) {
            json.count = 0;
            px_bytes_add_args(list->query->scratch, &json, trace, event);
            px_table_set(list->table, row, ARGS, px_text(json.count ? json.items : "{}"));
        }
    }
}

/* It allocates nothing, so it can run beside put_own_values(). */
static void put_places(listing *list) {
    const px_trace *trace = list->query->trace;
    for (size_t row = 0; row < list->events.count; row++) {
        uint32_t event = list->events.items[row];
        uint32_t step = px_step_of_event(trace, list->steps, list->links, event);
        px_origin origin = px_origin_of(trace, list->links, list->tree, event);
        put(list, row, DURATION, trace->events.phase[event] == 'X', trace->events.duration[event]);
        put(list, row, STEP, step != PX_NONE,
            step == PX_NONE ? 0 : list->steps->items[step].number);
        put(list, row, PARENT, list->enclosing[event] != PX_NONE, list->enclosing[event]);
        put(list, row, LAUNCH, origin.launch != PX_NONE, origin.launch);
        put(list, row, OWNER, origin.owner != PX_NONE, origin.owner);
    }
}

static px_status put_half(void *list, size_t half, px_error *error) {
    (void)error;
    (half ? put_places : put_own_values)(list);
    return PX_OK;
}

static bool is_listed(const px_query *query, uint32_t event) {
    char phase = query->trace->events.phase[event];
    return (phase == 'X' || phase == 'i' || phase == 'I' || phase == 'C') &&
           px_event_is_timed(query->trace, event) && px_selected(query, event);
}

static const void *derive_enclosing(const px_trace *trace, px_pool *pool, px_pool *scratch) {
    return px_enclosing_spans(trace, px_events_by_track(trace, scratch), pool);
}

static void need_places(const px_trace *trace) {
    px_trace_steps(trace);
    px_trace_derived(trace, derive_enclosing);
}

static px_status list_events(const px_query *query, px_table *table, px_error *error) {
    const px_trace *trace = query->trace;
    listing list = {
        .query = query,
        .table = table,
        .text_ids = PX_NEW(query->scratch, px_string, trace->strings.entries.count),
        .links = px_trace_links(trace),
        .tree = px_trace_tree(trace),
        .steps = px_trace_steps(trace),
        .enclosing = px_trace_derived(trace, derive_enclosing),
    };
    for (uint32_t event = 0; event < trace->events.count; event++) {
        if (is_listed(query, event)) {
            PX_PUSH(query->scratch, &list.events, event);
        }
    }
    px_table_add_rows(table, list.events.count);
    px_status status =
        px_parallel(2, px_trace_is_worth_threads(trace) ? 2 : 1, put_half, &list, error);
    if (status == PX_OK) {
        px_explain_selection(query, table, ~0U);
    }
    return status;
}

const px_analysis px_analysis_events = {
    .name = "events",
    .help = "Every span, instant and counter sample, in the order of the file",
    PX_COLUMNS(columns),
    PX_PARAMETERS(parameters),
    .filters = PX_FILTER_ALL,
    .name_column = "name",
    .when_empty = "the trace has no events with a time",
    .needs = {px_need_tree, need_places},
    .run = list_events,
};
