#include "analysis/selection.h"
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
    const px_trace *trace;
    px_table *table;
    size_t row;
    px_string *text_ids; /* By the trace's id, the table's plus one. */
    px_string kind_ids[PX_ROLE_COUNT];
    const px_links *links;
    const px_tree *tree;
    const px_steps *steps;
    const uint32_t *enclosing;
} listing;

static inline void put(listing *list, size_t column, bool known, int64_t value) {
    px_table_column *target = &list->table->columns.items[column];
    target->values[list->row].integer = value;
    target->present[list->row] = known;
}

static inline void put_text(listing *list, size_t column, px_string *id, const char *text) {
    if (text && !*id) {
        *id = px_strings_add(&list->table->pool, &list->table->strings, text, strlen(text)) + 1;
    }
    put(list, column, text != NULL, text ? *id - 1 : 0);
}

static inline void put_string(listing *list, size_t column, px_string id) {
    put_text(list, column, &list->text_ids[id], px_trace_text(list->trace, id));
}

static void put_event(listing *list, uint32_t event) {
    const px_trace *trace = list->trace;
    const px_events *events = &trace->events;
    const px_track *track = &trace->tracks.items[events->track[event]];
    uint32_t step = px_step_of_event(trace, list->steps, list->links, event);
    px_origin origin = px_origin_of(trace, list->links, list->tree, event);
    uint8_t role = events->role[event];
    put(list, ID, true, event);
    put_text(list, KIND, &list->kind_ids[role], px_role_names[role]);
    put_string(list, CATEGORY, events->category[event]);
    put_string(list, NAME, events->name[event]);
    put_string(list, PID, track->pid);
    put_string(list, TID, track->tid);
    put(list, START, true, events->start[event] - trace->first_ns);
    put(list, DURATION, events->phase[event] == 'X', events->duration[event]);
    put(list, STEP, step != PX_NONE, step == PX_NONE ? 0 : list->steps->items[step].number);
    put(list, PARENT, list->enclosing[event] != PX_NONE, list->enclosing[event]);
    put(list, LAUNCH, origin.launch != PX_NONE, origin.launch);
    put(list, OWNER, origin.owner != PX_NONE, origin.owner);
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
    (void)error;
    const px_trace *trace = query->trace;
    px_pool *scratch = query->scratch;
    listing list = {
        .trace = trace,
        .table = table,
        .text_ids = PX_NEW(scratch, px_string, trace->strings.entries.count),
        .links = px_trace_links(trace),
        .tree = px_trace_tree(trace),
        .steps = px_trace_steps(trace),
        .enclosing = px_trace_derived(trace, derive_enclosing),
    };
    px_indices events = {0};
    for (uint32_t event = 0; event < trace->events.count; event++) {
        if (is_listed(query, event)) {
            PX_PUSH(scratch, &events, event);
        }
    }
    px_table_add_rows(table, events.count);
    bool with_args = px_request_flag(query->request, "args");
    px_bytes json = {0};
    for (; list.row < events.count; list.row++) {
        put_event(&list, events.items[list.row]);
        if (with_args) {
            json.count = 0;
            px_bytes_add_args(scratch, &json, trace, events.items[list.row]);
            px_table_set(table, list.row, ARGS, px_text(json.count ? json.items : "{}"));
        }
    }
    px_explain_selection(query, table, ~0U);
    return PX_OK;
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
