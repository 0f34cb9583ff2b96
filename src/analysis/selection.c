#include "analysis/selection.h"

#include <inttypes.h>

#include "base/sort.h"
#include "base/text.h"
#include "trace/gaps.h"
#include "trace/nesting.h"
#include "trace/phases.h"
#include "trace/step_of.h"

enum {
    RANGE_ROLES = PX_ROLES_NODE | PX_ROLE_BIT(PX_ROLE_PYTHON),
    NAMES_SUGGESTED = 5,
};

static const px_interval all_time = {-PX_MAX_TIME, PX_MAX_TIME + 1};

typedef struct choice {
    const px_trace *trace;
    const px_request *request;
    px_pool *scratch;
    px_table *table;
    px_selection *selection;
} choice;

static void keep_time(const choice *how, px_intervals *time) {
    px_intervals_unite(how->scratch, time);
    px_selection *selection = how->selection;
    selection->host_time = px_intervals_intersect(how->scratch, &selection->host_time, time);
    selection->narrowed = true;
}

static void keep_window(px_selection *selection, px_interval window) {
    selection->window.start = PX_MAX(selection->window.start, window.start);
    selection->window.end = PX_MIN(selection->window.end, window.end);
}

static bool is_left_out(const choice *how, uint32_t event) {
    const px_trace *trace = how->trace;
    return !how->selection->children && trace->tracks.items[trace->events.track[event]].helper;
}

static void warn_of_step(const choice *how, const px_steps *steps, int64_t number) {
    int64_t low = INT64_MAX, high = INT64_MIN;
    PX_FOR_EACH (step, steps) {
        low = PX_MIN(low, step->number);
        high = PX_MAX(high, step->number);
    }
    const char *known = "it has none";
    if (steps->count && steps->items[0].event == PX_NONE) {
        known = "it marks none, so all of it is step 0";
    } else if (low == high) {
        known = px_pool_printf(how->scratch, "its only step is %" PRId64, low);
    } else if (low < high) {
        known = px_pool_printf(how->scratch, "its %zu steps run from %" PRId64 " to %" PRId64,
                               steps->count, low, high);
    }
    px_table_warn(how->table, "the trace has no step %" PRId64 ": %s", number, known);
}

static void choose_step(const choice *how) {
    const px_steps *steps = px_trace_steps(how->trace);
    int64_t number = px_request_integer(how->request, "step");
    px_intervals time = {0};
    px_interval window = {all_time.end, all_time.start};
    PX_FOR_EACH (step, steps) {
        if (step->number == number) {
            px_interval host = step->event == PX_NONE ? all_time : step->host;
            px_intervals_add(how->scratch, &time, host.start, host.end);
            window.start = PX_MIN(window.start, step->stretched.start);
            window.end = PX_MAX(window.end, step->stretched.end);
        }
    }
    bool is_missing = window.start > window.end;
    if (is_missing && how->trace->window) { /* A call may have lasted since then. */
        steps = px_trace_steps(how->trace->window->outline);
        PX_FOR_EACH (step, steps) {
            is_missing &= step->number != number;
            px_intervals_add(how->scratch, &time, step->host.start,
                             step->number == number ? step->host.end : INT64_MIN);
        }
    }
    if (is_missing) {
        warn_of_step(how, steps, number);
    }
    keep_time(how, &time);
    keep_window(how->selection, window);
}

static void choose_phase(const choice *how, px_phase phase) {
    px_intervals time = px_phase_time(how->trace, phase, how->scratch);
    if (!time.count) {
        px_table_warn(how->table, "the trace has no phase %s; `praxino phases` lists those it has",
                      px_phase_name(phase));
    }
    keep_time(how, &time);
    keep_window(how->selection, px_phase_steps(how->trace, phase)->window);
}

static int64_t time_of(const choice *how, const char *parameter, int64_t otherwise) {
    if (!px_request_text(how->request, parameter)) {
        return otherwise;
    }
    int64_t first = how->trace->first_ns, offset = px_request_integer(how->request, parameter);
    return first + PX_MIN(offset, PX_MAX_TIME - first);
}

static void choose_time(const choice *how) {
    const px_trace *trace = how->trace;
    px_interval chosen = {time_of(how, "from", all_time.start), time_of(how, "to", all_time.end)};
    if (chosen.start > trace->last_ns) {
        px_table_warn(how->table, "--from is past the end of the trace, which lasts %s",
                      px_readable_time(trace->last_ns - trace->first_ns).text);
    }
    px_intervals time = {0};
    px_intervals_add(how->scratch, &time, chosen.start, chosen.end);
    keep_time(how, &time);
    keep_window(how->selection, chosen);
}

static void warn_of_range(const choice *how, const char *part) {
    const px_trace *trace = how->trace;
    px_indices annotations = px_trace_events(trace, PX_ROLES_ANNOTATION, how->scratch);
    px_map listed = {0};
    px_bytes names = {0};
    PX_FOR_EACH (event, &annotations) {
        if (listed.count > NAMES_SUGGESTED || is_left_out(how, *event) ||
            px_map_add(how->scratch, &listed, trace->events.name[*event], *event) != *event) {
            continue;
        }
        if (listed.count > NAMES_SUGGESTED) {
            px_bytes_printf(how->scratch, &names, " and more");
        } else {
            px_bytes_printf(how->scratch, &names, "%s\"%s\"", names.count ? ", " : "",
                            px_event_name(trace, *event));
        }
    }
    px_table_warn(how->table, "no range has \"%s\" in its name; %s%s", part,
                  names.count ? "the annotations are " : "`praxino ops` lists the operators",
                  names.count ? names.items : "");
}

/* Python calls count only where nothing else matches: their file names contain many words. */
static px_indices find_ranges(const choice *how, const char *part, unsigned roles) {
    enum {
        UNSEEN,
        MATCHES,
        DIFFERS
    };
    const px_trace *trace = how->trace;
    uint8_t *verdicts = PX_NEW(how->scratch, uint8_t, trace->strings.entries.count);
    px_indices ranges = {0};
    for (uint32_t event = 0; event < trace->events.count; event++) {
        if (!px_event_is(trace, event, roles) || is_left_out(how, event)) {
            continue;
        }
        uint8_t *verdict = &verdicts[trace->events.name[event]];
        if (*verdict == UNSEEN) {
            *verdict = strstr(px_event_name(trace, event), part) ? MATCHES : DIFFERS;
        }
        if (*verdict == MATCHES) {
            PX_PUSH(how->scratch, &ranges, event);
        }
    }
    px_sort(how->scratch, ranges.items, ranges.count, px_outer_first, &trace->events);
    return ranges;
}

static void choose_ranges(const choice *how, const char *part) {
    px_indices ranges = find_ranges(how, part, PX_ROLES_NODE);
    if (!ranges.count) {
        ranges = find_ranges(how, part, RANGE_ROLES);
    }
    if (!ranges.count) {
        warn_of_range(how, part);
    } else if (px_request_text(how->request, "instance")) {
        size_t instance = (size_t)px_request_integer(how->request, "instance");
        if (instance < ranges.count) {
            ranges.items[0] = ranges.items[instance];
        } else {
            px_table_warn(how->table, "\"%s\" has no instance %zu: the last is %zu", part, instance,
                          ranges.count - 1);
        }
        ranges.count = instance < ranges.count;
    }
    px_intervals time = {0};
    PX_FOR_EACH (range, &ranges) {
        /* A range of no length still holds itself. */
        int64_t start = how->trace->events.start[*range];
        px_intervals_add(how->scratch, &time, start,
                         start + PX_MAX(how->trace->events.duration[*range], 1));
    }
    how->selection->ranges = ranges;
    keep_time(how, &time);
}

/* The stretch around a time that is wholly in a set, or wholly outside it. */
typedef struct answer {
    px_interval time;
    bool is_held;
} answer;

static answer look_up(const px_intervals *set, int64_t time) {
    size_t at = px_intervals_after(set, time);
    if (at < set->count && set->items[at].start <= time) {
        return (answer){set->items[at], true};
    }
    return (answer){{at ? set->items[at - 1].end : INT64_MIN,
                     at < set->count ? set->items[at].start : INT64_MAX},
                    false};
}

/* Neighbours in a file are close in time, so the last answer is tried first. */
static inline bool holds(const px_intervals *set, answer *last, int64_t time) {
    if (PX_UNLIKELY(time < last->time.start || time >= last->time.end)) {
        *last = look_up(set, time);
    }
    return last->is_held;
}

/* With a coarse clock, the callers of a range can start at the same instant as it. */
static void drop_callers(const choice *how, bool *in) {
    const px_trace *trace = how->trace;
    const px_events *events = &trace->events;
    px_map outermost = {0}; /* By start, among the ranges that no earlier one holds. */
    int64_t reach = INT64_MIN;
    PX_FOR_EACH (range, &how->selection->ranges) {
        if (events->start[*range] >= reach) {
            px_map_add(how->scratch, &outermost, (uint64_t)events->start[*range], *range);
        }
        reach = PX_MAX(reach, px_event_end(trace, *range));
    }
    for (uint32_t event = 0; outermost.count && event < events->count; event++) {
        if (in[event] && px_event_is(trace, event, RANGE_ROLES)) {
            uint32_t range = px_map_get(&outermost, (uint64_t)events->start[event]);
            in[event] = range == PX_NONE || events->track[range] != events->track[event] ||
                        events->duration[range] >= events->duration[event];
        }
    }
}

static void keep_owned_time(const choice *how) {
    px_selection *selection = how->selection;
    selection->owned = how->trace->window ? how->trace->window->owned : all_time;
    selection->asked = selection->host_time;
    if (how->trace->window) {
        const px_intervals owned = {&selection->owned, 1, 1};
        selection->host_time = px_intervals_intersect(how->scratch, &selection->asked, &owned);
    }
}

static bool has_helpers(const px_trace *trace) {
    PX_FOR_EACH (track, &trace->tracks) {
        if (track->helper) {
            return true;
        }
    }
    return false;
}

static const bool *mark_events(const choice *how, bool within) {
    const px_trace *trace = how->trace;
    const px_selection *selection = how->selection;
    const px_links *links = px_trace_links(trace);
    bool *in = PX_NEW(how->scratch, bool, trace->events.count);
    /* What lies in a gap is there to make steps, or is a helper's. */
    const px_intervals time =
        px_intervals_subtract(how->scratch, &selection->host_time, px_trace_gaps(trace));
    const px_events events = trace->events; /* A copy, which storing a mark cannot alias. */
    const bool leaves_out = !selection->children && has_helpers(trace);
    answer last = {0};
    for (uint32_t event = 0; event < events.count; event++) {
        bool follows =
            PX_ROLE_BIT(events.role[event]) & (PX_ROLES_ACTIVITY | PX_ROLE_BIT(PX_ROLE_SYNC));
        uint32_t host = follows ? px_launch_of(links, event) : event;
        if (host != PX_NONE) {
            in[event] =
                !(leaves_out && is_left_out(how, host)) && holds(&time, &last, events.start[host]);
        } else {
            /* An orphan has only its own time, and no range is known to have launched it. */
            int64_t start = events.start[event];
            in[event] = !within && !is_left_out(how, event) && start >= selection->window.start &&
                        start < selection->window.end && start >= selection->owned.start &&
                        start < selection->owned.end;
        }
    }
    drop_callers(how, in);
    return in;
}

/* A window lacks the steps in which its longest calls began. */
static void add_earlier_steps(const px_trace *trace, px_intervals *time, px_pool *pool) {
    const px_steps *steps = px_trace_steps(trace->window->outline), *own = px_trace_steps(trace);
    int64_t known_from = own->count ? own->items->host.start : trace->window->owned.start;
    known_from =
        PX_MAX(PX_MIN(known_from, trace->window->owned.start), trace->window->loaded.start);
    for (uint32_t event = 0; event < trace->events.count; event++) {
        int64_t start = trace->events.start[event];
        if (start < known_from && px_event_is(trace, event, PX_ROLES_NODE)) {
            uint32_t at = px_step_containing(steps, (px_interval){start, start + 1});
            if (px_step_counts(steps, at)) {
                px_intervals_add(pool, time, start, start + 1);
            }
        }
    }
}

/* Several tables ask for this one, so it is kept. */
static const void *derive_counted_steps(const px_trace *trace, px_pool *pool, px_pool *scratch) {
    const px_steps *steps = px_trace_steps(trace);
    px_selection *selection = PX_NEW(pool, px_selection, 1);
    *selection = (px_selection){.narrowed = true, .window = steps->window};
    for (uint32_t at = 0; at < steps->count; at++) {
        px_interval host = px_steps_are_marked(steps) ? steps->items[at].host : all_time;
        if (px_step_counts(steps, at)) {
            px_intervals_add(pool, &selection->host_time, host.start, host.end);
        }
    }
    if (trace->window) {
        add_earlier_steps(trace, &selection->host_time, pool);
        selection->window = px_trace_steps(trace->window->outline)->window;
    }
    px_intervals_unite(scratch, &selection->host_time);
    const choice how = {.trace = trace, .scratch = pool, .selection = selection};
    keep_owned_time(&how);
    selection->events = mark_events(&how, false);
    return selection;
}

/* An analysis may have a parameter of its own under a common name. */
static bool asks(const px_request *request, unsigned filter, const char *name) {
    return request->analysis->filters & filter && px_request_text(request, name);
}

px_status px_select(px_query *query, px_table *table, px_error *error) {
    const px_request *request = query->request;
    bool within = asks(request, PX_FILTER_WITHIN, "within");
    bool from = asks(request, PX_FILTER_TIME, "from"), to = asks(request, PX_FILTER_TIME, "to");
    if (!within && asks(request, PX_FILTER_WITHIN, "instance")) {
        return px_fail(error, PX_ERROR_USAGE, "--instance needs --within NAME");
    }
    if (to && px_request_integer(request, "to") <= px_request_integer(request, "from")) {
        return px_fail(error, PX_ERROR_USAGE, "--to must be later than %s", from ? "--from" : "0");
    }
    px_phase phase = px_phase_named(px_request_text(request, "phase"));
    if (!phase && asks(request, PX_FILTER_PHASE, "phase")) {
        return px_fail(error, PX_ERROR_USAGE, "--phase takes " PX_PHASE_NAMES ", not \"%s\"",
                       px_request_text(request, "phase"));
    }
    if (request->counted_steps && (query->trace->window || px_trace_steps(query->trace)->count)) {
        query->selection = px_trace_derived(query->trace, derive_counted_steps);
        return PX_OK;
    }
    px_selection *selection = PX_NEW(query->scratch, px_selection, 1);
    const choice how = {query->trace, request, query->scratch, table, selection};
    selection->children = px_request_flag(request, "children");
    selection->window = all_time;
    PX_PUSH(query->scratch, &selection->host_time, all_time);
    if (asks(request, PX_FILTER_STEP, "step")) {
        choose_step(&how);
    }
    if (phase) {
        choose_phase(&how, phase);
    }
    if (within) {
        choose_ranges(&how, px_request_text(request, "within"));
    }
    if (from || to) {
        choose_time(&how);
    }
    keep_owned_time(&how);
    if (selection->narrowed || query->trace->window || px_trace_gaps(query->trace)->count ||
        (!selection->children && has_helpers(query->trace))) {
        selection->events = mark_events(&how, within || phase);
    }
    query->selection = selection;
    return PX_OK;
}

bool px_carried_over(const px_query *query, uint32_t event) {
    const px_trace *trace = query->trace;
    const px_selection *selection = query->selection;
    int64_t start = trace->events.start[event];
    return start < selection->owned.start && px_event_end(trace, event) > selection->owned.start &&
           (selection->children || !trace->tracks.items[trace->events.track[event]].helper) &&
           px_intervals_hold(&selection->asked, start) &&
           !px_intervals_hold(px_trace_gaps(trace), start);
}

static int64_t time_given(const px_trace *trace, const px_request *request, const char *name,
                          int64_t otherwise) {
    int64_t first = trace->first_ns;
    return asks(request, PX_FILTER_TIME, name)
               ? first + PX_MIN(px_request_integer(request, name), PX_MAX_TIME - first)
               : otherwise;
}

px_interval px_time_asked_for(const px_trace *trace, const px_request *request) {
    px_interval time = {time_given(trace, request, "from", PX_ALL_TIME.start),
                        time_given(trace, request, "to", PX_ALL_TIME.end)};
    const px_steps *steps = px_trace_steps(trace);
    if (asks(request, PX_FILTER_STEP, "step") && px_steps_are_marked(steps)) {
        int64_t number = px_request_integer(request, "step");
        px_interval hull = {PX_ALL_TIME.end, PX_ALL_TIME.start};
        PX_FOR_EACH (step, steps) {
            if (step->number == number) {
                hull = (px_interval){PX_MIN(hull.start, step->host.start),
                                     PX_MAX(hull.end, step->host.end)};
            }
        }
        time = (px_interval){PX_MAX(time.start, hull.start), PX_MIN(time.end, hull.end)};
    }
    return time;
}

bool px_step_is_shared(const px_query *query, const px_step *step) {
    const px_trace_window *window = query->trace->window;
    const px_interval host = step->host;
    return window && (step->event == PX_NONE ||
                      (window->starts_in_step && host.start < window->owned.start &&
                       window->owned.start < host.end) ||
                      (window->ends_in_step && host.start < window->owned.end &&
                       window->owned.end < host.end));
}

bool px_step_selected(const px_query *query, const px_step *step) {
    if (px_request_text(query->request, "step") &&
        px_request_integer(query->request, "step") != step->number) {
        return false;
    }
    bool is_carried =
        px_step_is_shared(query, step) && step->host.start < query->selection->owned.start;
    if (!is_carried && !px_is_owned(query, step->host.start)) {
        return false;
    }
    const px_intervals *time = &query->selection->asked;
    if (px_request_text(query->request, "phase")) {
        size_t next = px_intervals_after(time, step->host.start);
        return next < time->count && time->items[next].start < step->host.end;
    }
    return px_intervals_hold(time, step->host.start);
}

px_indices px_selected_events(const px_query *query, unsigned roles) {
    px_indices events = px_trace_events(query->trace, roles, query->scratch);
    if (query->selection->events) {
        size_t kept = 0;
        PX_FOR_EACH (event, &events) {
            events.items[kept] = *event;
            kept += px_selected(query, *event);
        }
        events.count = kept;
    }
    return events;
}

void px_explain_selection(const px_query *query, px_table *table, unsigned roles) {
    if (table->row_count || table->notes.count || !query->selection->events ||
        !px_trace_events(query->trace, roles, query->scratch).count) {
        return;
    }
    if (query->selection->narrowed) {
        px_table_note(table, "no rows in the chosen step, range or time");
    } else if (!px_selected_events(query, roles).count) {
        px_table_note(table, "no rows: only helper processes have any; add --children");
    }
}
