#include "trace/layout.h"

#include "base/json_text.h"
#include "base/merge_sort.h"
#include "trace/args.h"

const char *const px_role_names[PX_ROLE_COUNT] = {
    [PX_ROLE_OPERATOR] = "operator", [PX_ROLE_ANNOTATION] = "annotation",
    [PX_ROLE_LOADER] = "loader",     [PX_ROLE_STEP] = "step",
    [PX_ROLE_MODULE] = "module",     [PX_ROLE_PYTHON] = "python",
    [PX_ROLE_LAUNCH] = "launch",     [PX_ROLE_KERNEL] = "kernel",
    [PX_ROLE_MEMCPY] = "memcpy",     [PX_ROLE_MEMSET] = "memset",
    [PX_ROLE_SYNC] = "sync",         [PX_ROLE_MEMORY] = "memory",
    [PX_ROLE_PHASE] = "phase",
};

px_track_names *px_name_tracks(const px_trace *trace, px_pool *pool) {
    const px_events *events = &trace->events;
    px_track_names *names = PX_NEW(pool, px_track_names, trace->tracks.count);
    px_string process_labels = px_trace_find(trace, "process_labels");
    px_string labels = px_trace_find(trace, "labels");
    px_map process_by_pid = {0}, label_by_pid = {0}, thread_by_track = {0};
    for (uint32_t event = 0; event < events->count; event++) {
        if (events->phase[event] != 'M') {
            continue;
        }
        px_string kind = events->name[event], pid = trace->tracks.items[events->track[event]].pid;
        px_string text = px_arg_string(trace, event, kind == process_labels ? labels : PX_S_NAME);
        if (text == PX_NONE || text == PX_S_EMPTY) {
            continue;
        }
        if (kind == PX_S_PROCESS_NAME) {
            px_map_set(pool, &process_by_pid, pid, text);
        } else if (kind == process_labels) {
            px_map_set(pool, &label_by_pid, pid, text);
        } else if (kind == PX_S_THREAD_NAME) {
            px_map_set(pool, &thread_by_track, events->track[event], text);
        }
    }
    for (uint32_t track = 0; track < trace->tracks.count; track++) {
        px_string pid = trace->tracks.items[track].pid;
        names[track] =
            (px_track_names){px_map_get(&process_by_pid, pid), px_map_get(&label_by_pid, pid),
                             px_map_get(&thread_by_track, track)};
    }
    return names;
}

static inline bool goes_outside(const void *context, const void *first, const void *second) {
    const px_events *events = context;
    uint32_t a = *(const uint32_t *)first, b = *(const uint32_t *)second;
    if (events->start[a] != events->start[b]) {
        return events->start[a] < events->start[b];
    }
    if (events->duration[a] != events->duration[b]) {
        return events->duration[a] > events->duration[b];
    }
    return events->phase[a] == 'X' && events->phase[b] != 'X';
}

px_indices *px_events_by_track(const px_trace *trace, px_pool *pool) {
    const px_events *events = &trace->events;
    px_indices *by_track = PX_NEW(pool, px_indices, trace->tracks.count);
    for (uint32_t event = 0; event < events->count; event++) {
        if (events->phase[event] != 'M' && px_event_is_timed(trace, event)) {
            PX_PUSH(pool, &by_track[events->track[event]], event);
        }
    }
    for (size_t track = 0; track < trace->tracks.count; track++) {
        px_merge_sort(pool, (char *)by_track[track].items, by_track[track].count, sizeof(uint32_t),
                      goes_outside, events);
    }
    return by_track;
}

/* A span of no length holds no other span, but a flow at its very instant is meant for it. */
static bool holds(const px_trace *trace, uint32_t span, uint32_t event) {
    const px_events *events = &trace->events;
    int64_t end = px_event_end(trace, span);
    return (events->start[event] < end && px_event_end(trace, event) <= end) ||
           (events->phase[event] != 'X' && events->start[event] == events->start[span]);
}

uint32_t *px_enclosing_spans(const px_trace *trace, const px_indices *by_track, px_pool *pool) {
    size_t count = trace->events.count;
    uint32_t *enclosing = px_pool_resize(pool, NULL, count, sizeof *enclosing);
    memset(enclosing, 0xff, count * sizeof *enclosing);
    for (size_t track = 0; track < trace->tracks.count; track++) {
        uint32_t open = PX_NONE;
        PX_FOR_EACH (event, &by_track[track]) {
            while (open != PX_NONE && !holds(trace, open, *event)) {
                open = enclosing[open];
            }
            enclosing[*event] = open;
            if (trace->events.phase[*event] == 'X') {
                open = *event;
            }
        }
    }
    return enclosing;
}

static void add_json_value(px_pool *pool, px_bytes *json, const px_trace *trace, px_arg arg) {
    if (arg.type == PX_ARG_INTEGER) {
        char digits[24], *at = digits + sizeof digits;
        uint64_t size = arg.value < 0 ? -(uint64_t)arg.value : (uint64_t)arg.value;
        do {
            *--at = (char)('0' + size % 10);
        } while (size /= 10);
        if (arg.value < 0) {
            *--at = '-';
        }
        px_bytes_add(pool, json, at, (size_t)(digits + sizeof digits - at));
        return;
    }
    px_string_entry text = px_valid_text(trace, (px_string)arg.value, pool);
    (arg.type == PX_ARG_STRING ? px_bytes_add_json : px_bytes_add)(pool, json, text.text,
                                                                   text.size);
}

void px_bytes_add_args(px_pool *pool, px_bytes *json, const px_trace *trace, uint32_t event) {
    size_t before = json->count;
    px_arg arg;
    for (const char *at = px_args_of(trace, event); px_args_next(&at, &arg);) {
        if (!arg.outer) {
            px_bytes_add(pool, json, json->count > before ? "," : "{", 1);
            add_json_value(pool, json, trace, (px_arg){.type = PX_ARG_STRING, .value = arg.key});
            px_bytes_add(pool, json, ":", 1);
            add_json_value(pool, json, trace, arg);
        }
    }
    if (json->count > before) {
        px_bytes_add(pool, json, "}", 1);
    }
}

px_origin px_origin_of(const px_trace *trace, const px_links *links, const px_tree *tree,
                       uint32_t event) {
    bool launched = px_event_is(trace, event, PX_ROLES_ACTIVITY | PX_ROLE_BIT(PX_ROLE_SYNC));
    uint32_t launch = launched ? px_launch_of(links, event) : PX_NONE;
    uint32_t owned =
        px_event_is(trace, event, PX_ROLE_BIT(PX_ROLE_LAUNCH) | PX_ROLE_BIT(PX_ROLE_MEMORY))
            ? event
            : launch;
    uint32_t node = owned == PX_NONE ? PX_NONE : px_node_of(tree, owned);
    return (px_origin){launch, node == PX_NONE ? PX_NONE : tree->event[node]};
}
