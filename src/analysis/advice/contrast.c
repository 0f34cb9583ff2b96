#include "analysis/advice/contrast.h"

#include "analysis/advice/wording.h"

enum {
    LEAST_LOOKS = 3,
    BUSY_PERCENT = 10,
};

typedef struct comparison {
    const px_review *review;
    const uint8_t *sides;
    int64_t steps[PX_LONGER + 1]; /* By side. */
} comparison;

typedef struct name_total {
    int64_t ns[PX_LONGER + 1]; /* By side. */
    int64_t longest;
    uint32_t event;
} name_total;

static px_contrast contrast_of(const comparison *self, const int64_t *ns) {
    int64_t usual = ns[PX_USUAL] / PX_MAX(self->steps[PX_USUAL], 1);
    return (px_contrast){ns[PX_LONGER] / PX_MAX(self->steps[PX_LONGER], 1) - usual, usual,
                         PX_REASON_COUNT, .event = PX_NONE};
}

static void add_time(const comparison *self, name_total *total, uint32_t event, int64_t time) {
    const px_review *review = self->review;
    uint32_t step = px_step_of_event(review->trace, review->steps, review->links, event);
    px_side side = step == PX_NONE ? PX_NEITHER : self->sides[step];
    if (side != PX_NEITHER) {
        total->ns[side] += time;
    }
    if (side == PX_LONGER && time > total->longest) {
        total->longest = time;
        total->event = event;
    }
}

/* Waits for the GPU stay out, since the work waited for is the cause. */
static px_contrast contrast_events(const comparison *self) {
    const px_review *review = self->review;
    const px_trace *trace = review->trace;
    size_t names = trace->strings.entries.count;
    name_total *totals = PX_NEW(review->scratch, name_total, names + 1);
    const px_step_parts *parts = px_trace_step_parts(trace);
    px_contrast found = {.reason = PX_REASON_COUNT};
    for (uint32_t step = 0; step < review->steps->count; step++) {
        uint32_t event = review->steps->items[step].event;
        found.event = self->sides[step] == PX_LONGER ? event : found.event;
        add_time(self, &totals[names], event, parts[step].ns[PX_PART_OTHER]);
    }
    for (uint32_t node = 0; node < review->tree->count; node++) {
        uint32_t event = review->tree->event[node];
        if (trace->events.role[event] != PX_ROLE_STEP) {
            add_time(self, &totals[trace->events.name[event]], event,
                     review->tree->host_self[node]);
        }
    }
    px_indices others =
        px_trace_events(trace, PX_ROLE_BIT(PX_ROLE_LAUNCH) | PX_ROLES_ACTIVITY, review->scratch);
    PX_FOR_EACH (event, &others) {
        if (!px_event_has(trace, *event, PX_TRAIT_BLOCKS)) {
            add_time(self, &totals[trace->events.name[*event]], *event,
                     trace->events.duration[*event]);
        }
    }
    for (const name_total *total = totals; total <= totals + names; total++) {
        px_contrast each = contrast_of(self, total->ns);
        if (each.excess > 0 && (each.excess > found.excess ||
                                (each.excess == found.excess && total->event < found.event))) {
            found = each;
            found.event = total->event;
        }
    }
    found.what = trace->events.role[found.event] == PX_ROLE_STEP
                     ? "outside any operator"
                     : PX_SENTENCE(review, "in %s", px_event_name(trace, found.event));
    return found;
}

static px_side side_of(const comparison *self, const px_explained_look *look) {
    uint32_t step = px_step_of_look(self->review, look);
    return step == PX_NONE ? PX_NEITHER : self->sides[step];
}

/* Narrows the set to its part that has grown the most. */
static px_contrast narrow(const comparison *self, px_look_set *set, px_look_key *key) {
    px_contrast found = {0};
    px_look_sets parts = px_split_set(self->review, set, key);
    PX_FOR_EACH (part, &parts) {
        int64_t ns[PX_LONGER + 1] = {0};
        PX_FOR_EACH (look, &part->looks) {
            ns[side_of(self, *look)] += (*look)->look.weight;
        }
        px_contrast each = contrast_of(self, ns);
        if (each.excess > found.excess) {
            found = each;
            *set = *part;
        }
    }
    return found;
}

/* Its excess is 0 if the samples do not tell. */
static px_contrast contrast_looks(const comparison *self) {
    const px_review *review = self->review;
    px_look_set set = px_looks_in(review, &review->time, ~0U), longer = {0};
    px_contrast found = narrow(self, &set, px_key_of_line);
    found.looks = set;
    if (!found.excess || !narrow(self, &set, px_key_of_reason).excess) {
        return (px_contrast){0};
    }
    PX_FOR_EACH (look, &set.looks) {
        if (side_of(self, *look) == PX_LONGER) {
            px_add_to_set(review, &longer, *look);
        }
    }
    if (longer.looks.count < LEAST_LOOKS && !review->sampled->samples->are_traced) {
        return (px_contrast){0};
    }
    found.reason = longer.looks.items[0]->with_core;
    found.what = px_doing_where(review, &longer);
    found.place = px_place_of_set(review, &longer);
    return found;
}

px_contrast px_contrast_steps(const px_review *review, const uint8_t *sides) {
    comparison self = {review, sides, {0}};
    for (uint32_t step = 0; step < review->steps->count; step++) {
        self.steps[sides[step]]++;
    }
    px_contrast by_events = contrast_events(&self), by_looks = contrast_looks(&self);
    const px_trace *trace = review->trace;
    if (by_looks.excess <= by_events.excess / 3 || by_looks.reason == PX_REASON_GPU ||
        px_event_is(trace, by_events.event, PX_ROLES_ACTIVITY)) {
        return by_events;
    }
    by_looks.event = by_events.event;
    if (by_looks.reason == PX_REASON_OPERATOR &&
        trace->events.role[by_events.event] == PX_ROLE_OPERATOR) {
        by_looks.what = PX_SENTENCE(review, "%s, most of all %s", by_looks.what, by_events.what);
    }
    return by_looks;
}

static bool runs_model(const px_review *review, const px_explained_look *look) {
    return look->with_core == PX_REASON_OPERATOR || look->with_core == PX_REASON_COLLECTIVE ||
           (look->with_core == PX_REASON_PYTHON && look->site != PX_NONE &&
            review->sampled->facts[look->site].side_work == PX_NONE);
}

const px_step_load *px_step_loads(const px_review *review) {
    const px_steps *steps = review->steps;
    px_step_load *loads = PX_NEW(review->scratch, px_step_load, steps->count);
    const px_step_parts *parts = px_trace_step_parts(review->trace);
    for (uint32_t step = 0; step < steps->count; step++) {
        px_interval time = steps->items[step].stretched;
        loads[step].length = time.end - time.start - parts[step].ns[PX_PART_BACKLOG] -
                             steps->items[step].interrupted;
    }
    uint32_t step = PX_NONE;
    PX_FOR_EACH (look, &review->sampled->looks) {
        if (step == PX_NONE || look->look.time >= steps->items[step].host.end) {
            step = px_step_of_look(review, look);
        }
        if (step != PX_NONE) {
            bool is_held_up =
                look->reason == PX_REASON_DESCHEDULED || px_is_page_fault(review, look);
            loads[step].queued += is_held_up ? look->look.weight : 0;
            loads[step].in_model += runs_model(review, look) ? look->look.weight : 0;
        }
    }
    return loads;
}

px_step_load px_mean_load(const px_review *review, const px_step_load *loads, const uint8_t *sides,
                          px_side side) {
    px_step_load sum = {0};
    int64_t count = 0;
    for (uint32_t step = 0; step < review->steps->count; step++) {
        if (sides[step] == side) {
            sum.length += loads[step].length;
            sum.queued += loads[step].queued;
            sum.in_model += loads[step].in_model;
            count++;
        }
    }
    count = PX_MAX(count, 1);
    return (px_step_load){sum.length / count, sum.queued / count, sum.in_model / count};
}

bool px_machine_explains(const px_review *review, px_step_load longer, px_step_load usual) {
    int64_t over = longer.length - usual.length, queued = longer.queued - usual.queued;
    /* The wait for a core is booked when it ends, so a few samples of it fall in the next step. */
    bool is_busy = px_exceeds(review, review->sampled->queued, BUSY_PERCENT);
    if (is_busy && over - queued < LEAST_LOOKS * review->sampled->period) {
        return true;
    }
    /* An operator's threads spin while one of them has no core, which reads as running. */
    if (queued > over / 5 && longer.in_model - usual.in_model > over / 2) {
        return true;
    }
    /* More work waits for a core in the same proportion, so its time on one grows as much. */
    double with_core = (double)PX_MAX(usual.length - usual.queued, 1);
    return (double)(over - queued) / with_core < (double)over / (double)usual.length / 2;
}
