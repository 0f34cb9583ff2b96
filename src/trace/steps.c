#include "trace/steps.h"

#include "base/sort.h"
#include "trace/gaps.h"
#include "trace/interruptions.h"
#include "trace/model_calls.h"
#include "trace/outline.h"
#include "trace/ranges.h"
#include "trace/step_kinds.h"
#include "trace/window_steps.h"

static const px_interval nowhere = {INT64_MAX, INT64_MIN};

static void widen(px_interval *all, px_interval part) {
    *all = (px_interval){PX_MIN(all->start, part.start), PX_MAX(all->end, part.end)};
}

px_step px_stretch_of(const px_trace *trace, uint32_t event, px_phase phase) {
    return (px_step){.event = event,
                     .incomplete =
                         trace->events.flags[event] & (PX_EVENT_INCOMPLETE | PX_EVENT_UNFINISHED),
                     .host = px_event_interval(trace, event),
                     .phase = phase,
                     .model = PX_NONE,
                     .turn = -1};
}

static px_step_list marked_steps(const px_trace *trace, px_pool *pool, px_pool *scratch) {
    px_indices marks = px_trace_events(trace, PX_ROLE_BIT(PX_ROLE_STEP), scratch);
    px_sort_by_key(scratch, marks.items, marks.count, trace->events.start);
    px_step_list steps = {0};
    PX_RESERVE(pool, &steps, marks.count + 1);
    PX_FOR_EACH (mark, &marks) {
        px_step step = px_stretch_of(trace, *mark, PX_NO_PHASE);
        px_step_number(px_event_name(trace, *mark), &step.number);
        if (!trace->tracks.items[trace->events.track[*mark]].helper) {
            PX_PUSH(pool, &steps, step);
        }
    }
    return steps;
}

/* A loop that waits for a loader is timed whole. Any other time between calls may be a server's
 * wait for a request, and is in no step. */
static px_step_list steps_from_calls(const px_trace *trace, const px_model_calls *calls,
                                     px_pool *pool, px_pool *scratch) {
    px_indices loaders = px_ranges_with(trace, PX_ROLES_ANNOTATION, PX_TRAIT_LOADS, scratch);
    px_drop_background(trace, &loaders);
    px_intervals loading = px_time_in(trace, &loaders, scratch);
    px_coverage loads = px_coverage_of(scratch, &loading);
    const px_intervals *compiling = &px_trace_interruptions(trace)->time[PX_PHASE_COMPILE];
    px_step_list steps = {0};
    int64_t edge = INT64_MIN;
    PX_FOR_EACH (call, &calls->list) {
        px_step step = *call;
        if (steps.count && edge < step.host.start &&
            px_coverage_within(&loads, edge, step.host.start)) {
            step.host.start = edge;
        }
        /* A compiled function's range opens only once it has been compiled. */
        size_t after = px_intervals_after(compiling, step.host.start);
        if (after && compiling->items[after - 1].start >= edge &&
            px_event_has(trace, step.model, PX_TRAIT_COMPILED_REGION)) {
            step.host.start = PX_MIN(step.host.start, compiling->items[after - 1].start);
        }
        edge = PX_MAX(edge, step.host.end);
        PX_PUSH(pool, &steps, step);
    }
    return steps;
}

/* Around the operators; failing those, the GPU's work; failing that, whatever ran. */
static px_interval whole_run(const px_trace *trace, const px_links *links) {
    px_interval extents[] = {nowhere, nowhere, nowhere};
    for (uint32_t event = 0; event < trace->events.count; event++) {
        if (px_event_is(trace, event, PX_ROLE_BIT(PX_ROLE_OTHER) | PX_ROLE_BIT(PX_ROLE_MEMORY)) ||
            px_event_of_helper(trace, links, event)) {
            continue;
        }
        bool gpu = px_event_is(trace, event, PX_ROLE_BIT(PX_ROLE_LAUNCH) | PX_ROLES_ACTIVITY);
        size_t kind = trace->events.category[event] == PX_S_CPU_OP ? 0 : gpu ? 1 : 2;
        widen(&extents[kind], px_event_interval(trace, event));
    }
    size_t kind = 0;
    while (kind + 1 < PX_COUNT_OF(extents) && extents[kind].start > extents[kind].end) {
        kind++;
    }
    return extents[kind];
}

void px_need_steps(const px_trace *trace) {
    px_trace_steps(trace);
}

uint32_t px_step_containing(const px_steps *steps, px_interval interval) {
    size_t low = 0;
    for (size_t high = steps->count; low < high;) {
        size_t middle = (low + high) / 2;
        /* NOLINTNEXTLINE(*NullDereference): there are `count` items */
        if (steps->items[middle].reach >= interval.end) {
            high = middle;
        } else {
            low = middle + 1;
        }
    }
    return low < steps->count && steps->items[low].host.start <= interval.start ? (uint32_t)low
                                                                                : PX_NONE;
}

uint32_t px_step_of_activity(const px_trace *trace, const px_steps *steps, const px_links *links,
                             uint32_t activity) {
    uint32_t launch = px_launch_of(links, activity);
    return launch == PX_NONE || px_event_of_helper(trace, links, launch)
               ? PX_NONE
               : px_step_containing(steps, px_event_interval(trace, launch));
}

/* `steps` is the writable form of `view`'s items. */
/* A loop that trains with no optimizer: each step begins with the call after a backward pass. */
static px_step_list steps_from_passes(const px_trace *trace, px_pool *pool, px_pool *scratch) {
    unsigned ours = PX_ROLE_BIT(PX_ROLE_PHASE);
    px_indices passes = px_ranges_of(trace, ours, PX_BACKWARD_PASS, scratch);
    px_indices calls = px_ranges_of(trace, ours, PX_MODEL_CALL, scratch);
    px_intervals backward = px_time_in(trace, &passes, scratch);
    px_coverage in_backward = px_coverage_of(scratch, &backward);
    px_step_list steps = {0};
    PX_FOR_EACH (call, &calls) {
        px_step step = px_stretch_of(trace, *call, PX_NO_PHASE);
        step.number = px_step_of_call(trace, *call);
        if (step.number < 0 ||
            (steps.count &&
             !px_coverage_within(&in_backward, PX_LAST(&steps).host.start, step.host.start))) {
            continue;
        }
        if (steps.count) {
            PX_LAST(&steps).host.end = step.host.start;
        }
        PX_PUSH(pool, &steps, step);
    }
    if (steps.count) { /* Nothing shows where the last one ends. */
        px_step *last = &PX_LAST(&steps);
        last->host.end = PX_MAX(last->host.end, whole_run(trace, px_trace_links(trace)).end);
        last->incomplete = true;
    }
    return steps;
}

static void stretch(const px_trace *trace, const px_steps *view, px_step *steps, px_pool *scratch) {
    const px_links *links = px_trace_links(trace);
    px_indices events = px_trace_events(trace, PX_ROLES_ACTIVITY, scratch), unowned = {0};
    int64_t first_owned = INT64_MAX;
    bool any_owned = false;
    PX_FOR_EACH (event, &events) {
        uint32_t owner = px_step_of_activity(trace, view, links, *event);
        if (owner != PX_NONE) {
            any_owned = true;
            steps[owner].device_events++;
            widen(&steps[owner].stretched, px_event_interval(trace, *event));
            first_owned = owner ? first_owned : PX_MIN(first_owned, trace->events.start[*event]);
        } else if (!px_event_of_helper(trace, links, *event)) {
            PX_PUSH(scratch, &unowned, *event);
        }
    }
    /* The first step does not pay for work that was already queued when it began. */
    int64_t edge = steps[0].host.start;
    PX_FOR_EACH (event, &unowned) {
        if (steps[0].device_events && px_event_end(trace, *event) < first_owned) {
            edge = PX_MAX(edge, px_event_end(trace, *event));
        }
    }
    for (px_step *step = steps; any_owned && step < steps + view->count; step++) {
        step->stretched.start = PX_MAX(edge, step->host.start);
        edge = step->stretched.end = PX_MAX(step->stretched.start, step->stretched.end);
    }
}

static bool is_like(const px_trace *trace, const px_step *step, const px_step *other) {
    return step->phase == other->phase &&
           (step->phase != PX_PHASE_INFERENCE || step->model == PX_NONE ||
            trace->events.name[step->model] == trace->events.name[other->model]);
}

/* A recording that stops while the device is still at work lacks its last device events. */
static void mark_cut_steps(const px_trace *trace, px_step *steps, size_t count) {
    size_t after = count;
    while (after && !steps[after - 1].device_events) {
        after--;
    }
    if (!after) {
        return;
    }
    px_step *last = &steps[after - 1];
    if (after > 1 && !last[-1].incomplete && is_like(trace, last, last - 1) &&
        5 * last->device_events < 4 * last[-1].device_events) {
        last->incomplete = true;
    }
    /* If only the start-up used the device, the steps after it have lost nothing. */
    bool only_start_up = after == 1 && last->incomplete;
    for (size_t i = after; i < count && !only_start_up; i++) {
        steps[i].incomplete = true;
    }
}

px_steps px_steps_of(px_step_list *list) {
    px_steps steps = {.items = list->items, .count = list->count};
    px_interval complete = nowhere, all = nowhere;
    int64_t reach = INT64_MIN;
    PX_FOR_EACH (step, list) {
        reach = step->reach = PX_MAX(reach, step->host.end);
        widen(&all, step->stretched);
        if (!step->incomplete) {
            widen(&complete, step->stretched);
            steps.complete_count++;
        }
    }
    steps.window = steps.complete_count ? complete : all;
    return steps;
}

void px_stretch_steps(const px_trace *trace, px_step_list *list, px_pool *scratch) {
    PX_FOR_EACH (step, list) {
        step->stretched = step->host;
    }
    if (list->count) {
        const px_steps view = px_steps_of(list);
        stretch(trace, &view, list->items, scratch);
    }
}

static px_step_list find_steps(const px_trace *trace, px_pool *pool, px_pool *scratch) {
    px_step_list list = marked_steps(trace, pool, scratch);
    const px_model_calls *calls = px_trace_model_calls(trace);
    /* A ring marks the model's calls as it goes, but cannot know where each one's work ends. */
    if (calls->list.count && !calls->is_one_guess && !px_trace_trains(trace) &&
        (!list.count || calls->were_counted)) {
        return steps_from_calls(trace, calls, pool, scratch);
    }
    if (!list.count && px_trace_trains(trace) && !px_trace_has(trace, PX_TRAIT_OPTIMIZES)) {
        list = steps_from_passes(trace, pool, scratch);
    }
    if (!list.count) {
        px_interval run = trace->window ? px_unmarked_time(trace->window->outline)
                                        : whole_run(trace, px_trace_links(trace));
        if (run.start <= run.end) {
            PX_PUSH(pool, &list, (px_step){.event = PX_NONE, .host = run, .model = PX_NONE});
        }
    }
    px_name_phases(trace, &list);
    return list;
}

static const void *derive_steps(const px_trace *trace, px_pool *pool, px_pool *scratch) {
    px_steps *steps = PX_NEW(pool, px_steps, 1);
    px_step_list list = find_steps(trace, pool, scratch);
    if (list.count) {
        px_adopt_steps(trace, &list);
        px_stretch_steps(trace, &list, scratch);
        px_mark_time_only(trace, &list);
        if (px_has_the_end(trace)) {
            mark_cut_steps(trace, list.items, list.count);
        }
        px_note_interruptions(trace, &list, scratch);
        *steps = px_steps_of(&list);
        steps->main_phase = px_find_usual_steps(trace, &list, scratch);
        px_adopt_verdicts(trace, &list, steps);
    }
    return steps;
}

const px_steps *px_trace_steps(const px_trace *trace) {
    return px_trace_derived(px_as_recorded(trace), derive_steps);
}
