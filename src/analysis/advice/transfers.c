/* Rules about the host and the GPU waiting for each other. */
#include "analysis/advice/place.h"
#include "base/sort.h"
#include "trace/args.h"

enum {
    MOST_STAGING_RATIO = 4,
    LEAST_STAGING_NS = 100000,
    LEAST_PERCENT = 3,
    LEAST_COPYING_PERCENT = 20,
    /* A smaller copy to the host is a look at a value, which pinning does not speed up. */
    LEAST_DOWNLOAD_BYTES = 64 << 10,
};

/* A call that returns only when the work queued before it is done. */
static bool drains_queue(const px_review *review, uint32_t call) {
    const px_trace *trace = review->trace;
    if (!px_event_has(trace, call, PX_TRAIT_COPIES)) {
        return px_event_has(trace, call, PX_TRAIT_SYNCHRONIZES);
    }
    px_event_list copies = px_activities_of(review->links, call);
    px_meaning copy =
        trace->meanings[copies.count ? trace->events.name[copies.items[0]] : PX_S_EMPTY];
    return px_event_has(trace, call, PX_TRAIT_BLOCKS)
               ? !px_meaning_has(copy, PX_TRAIT_WITHIN_DEVICE)
               : px_meaning_has(copy, PX_TRAIT_TO_HOST) && px_meaning_has(copy, PX_TRAIT_PAGEABLE);
}

px_intervals px_blocked_time(const px_review *review, px_indices *calls) {
    const px_trace *trace = review->trace;
    *calls = px_trace_events(trace, PX_ROLE_BIT(PX_ROLE_LAUNCH), review->scratch);
    size_t kept = 0;
    PX_FOR_EACH (call, calls) {
        calls->items[kept] = *call;
        kept += drains_queue(review, *call) && review->launches[trace->events.track[*call]] &&
                px_reviewed(review, *call);
    }
    calls->count = kept;
    px_sort_by_key(review->scratch, calls->items, kept, trace->events.start);
    return px_time_of(review, calls);
}

/* Unblocked, the host gets ahead by as much as it waited, which can fill only later idle time. */
static int64_t idle_after_waits(const px_review *review, const px_intervals *waits) {
    px_coverage idle = px_coverage_of(review->scratch, &review->idle);
    int64_t lead = 0, filled = 0;
    PX_FOR_EACH (wait, waits) {
        int64_t until = wait == &PX_LAST(waits) ? PX_MAX_TIME : wait[1].start;
        lead += wait->end - wait->start;
        int64_t after = px_coverage_within(&idle, wait->start, until), used = PX_MIN(lead, after);
        lead -= used;
        filled += used;
    }
    return filled;
}

static int64_t last_launch(const px_review *review) {
    const px_trace *trace = review->trace;
    px_indices work = px_trace_events(trace, PX_ROLES_ACTIVITY, review->scratch);
    int64_t last = INT64_MIN;
    PX_FOR_EACH (event, &work) {
        uint32_t launch = px_launch_of(review->links, *event);
        last = launch == PX_NONE ? last : PX_MAX(last, trace->events.start[launch]);
    }
    px_pool_release(review->scratch, work.items);
    return last;
}

static const char *change_for_sync(const px_review *review, uint32_t call) {
    uint32_t called = px_called_operator(review, call);
    if (px_event_has(review->trace, called, PX_TRAIT_MOVES_TENSOR)) {
        return "Copy with non_blocking=True, to or from pinned memory, and create constant "
               "tensors on the GPU once, outside the step.";
    }
    if (review->trace->events.role[called] != PX_ROLE_OPERATOR &&
        px_event_has(review->trace, call, PX_TRAIT_COPIES)) {
        return "Copy asynchronously, to or from pinned memory, and wait only when the data is "
               "needed.";
    }
    if (review->trace->events.role[called] != PX_ROLE_OPERATOR) {
        return "Remove the synchronizing call, unless the host needs the result. To time the GPU, "
               "record events and read them later.";
    }
    return "Keep values on the GPU inside the step: sum metrics in a tensor and read it every few "
           "hundred steps. .item(), .cpu(), print(), `if tensor`, nonzero() and boolean masks all "
           "wait for the GPU.";
}

void px_rule_host_sync(px_review *review) {
    const px_trace *trace = review->trace;
    px_indices calls;
    px_blocked_time(review, &calls);
    /* A wait with no work after it, like the profiler's own at the end, delays none. */
    int64_t last = calls.count ? last_launch(review) : 0;
    while (calls.count && trace->events.start[PX_LAST(&calls)] >= last) {
        calls.count--;
    }
    px_intervals waits = px_time_of(review, &calls);
    int64_t blocked = px_intervals_length(&waits), saving = idle_after_waits(review, &waits);
    if (!px_exceeds(review, saving, LEAST_PERCENT)) {
        return;
    }
    px_places places = {0};
    PX_FOR_EACH (call, &calls) {
        px_places_add(review, &places, *call, trace->events.duration[*call]);
    }
    uint32_t worst = px_heaviest_place(review, &places);
    const char *evidence =
        PX_SENTENCE(review,
                    "The host waits for the GPU in %s %s, for %s. Had it queued work meanwhile, "
                    "that could have filled %s of the GPU's idle time.",
                    px_mean_count(review, calls.count, "call", "calls"), review->per_step,
                    px_mean_time(review, blocked), px_mean_time(review, saving));
    bool for_each_token =
        px_reviews_decoding(review) && (int64_t)calls.count >= review->step_count - 1;
    const char *change =
        for_each_token ? "Keep each new token on the GPU. Test for the end of the text, and copy "
                         "tokens to the host, only every few steps, or a step late. .item(), "
                         ".tolist(), `if tensor` and a streamer all wait for the GPU."
                       : change_for_sync(review, worst);
    px_advise(review, (px_advice){for_each_token ? "token-sync" : "host-sync", saving, evidence,
                                  change, .event = worst});
}

/* The call stages the data through a pinned buffer, which is part of the cost. If it takes far
 * longer than the copy, it has waited for something else first. */
static px_interval staging_of(const px_review *review, uint32_t copy) {
    const px_events *events = &review->trace->events;
    uint32_t call = px_launch_of(review->links, copy);
    if (call == PX_NONE) {
        return (px_interval){0};
    }
    px_interval time = px_event_interval(review->trace, call);
    int64_t longest = MOST_STAGING_RATIO * PX_MIN(events->duration[copy], PX_MAX_TIME / 8);
    time.start = time.end - PX_MIN(time.end - time.start, longest + LEAST_STAGING_NS);
    return time;
}

void px_rule_pageable_copies(px_review *review) {
    const px_trace *trace = review->trace;
    px_indices copies = px_reviewed_with(review, PX_ROLE_BIT(PX_ROLE_MEMCPY), PX_TRAIT_PAGEABLE);
    px_intervals spans = {0};
    px_places places = {0};
    size_t count = 0;
    double bytes = 0;
    PX_FOR_EACH (copy, &copies) {
        int64_t size = 0;
        bool sized = px_arg_integer(trace, *copy, PX_S_BYTES, &size);
        if (sized && size < LEAST_DOWNLOAD_BYTES && px_event_has(trace, *copy, PX_TRAIT_TO_HOST)) {
            continue;
        }
        count++;
        bytes += (double)PX_MAX(size, 0);
        px_places_add(review, &places, *copy, trace->events.duration[*copy]);
        px_intervals_add_event(review->scratch, &spans, trace, *copy);
        px_interval staging = staging_of(review, *copy);
        px_intervals_add(review->scratch, &spans, staging.start, staging.end);
    }
    px_intervals_unite(review->scratch, &spans);
    px_intervals copying = px_intervals_intersect(review->scratch, &spans, &review->time);
    if (!px_exceeds(review, px_intervals_length(&copying), LEAST_PERCENT)) {
        return;
    }
    px_indices kernels = px_trace_events(trace, PX_ROLE_BIT(PX_ROLE_KERNEL), review->scratch);
    px_intervals computing = px_time_of(review, &kernels);
    px_intervals alone = px_intervals_subtract(review->scratch, &copying, &computing);
    int64_t exposed = px_intervals_length(&alone);
    if (!px_exceeds(review, exposed, LEAST_PERCENT)) {
        return;
    }
    int64_t mean_bytes = (int64_t)fmin(bytes / (double)review->step_count, 0x1p62);
    const char *evidence = PX_SENTENCE(
        review, "Pageable host memory is used by %s%s %s. No kernel runs during %s of them.",
        px_mean_count(review, count, "copy", "copies"),
        mean_bytes ? PX_SENTENCE(review, " (%s)", px_readable_bytes(mean_bytes).text) : "",
        review->per_step, px_mean_time(review, exposed));
    const char *change =
        !trace->role_count[PX_ROLE_OPERATOR]
            ? "Pin the host's buffers and copy asynchronously; on a second stream the copy also "
              "overlaps kernels."
            : "Pin the host tensors (pin_memory=True in the DataLoader) and copy with "
              "non_blocking=True; on a second stream the copy also overlaps kernels.";
    px_explain_idle(review, &alone);
    review->pageable = exposed;
    px_advise(review, (px_advice){"pageable-copies", exposed, evidence, change,
                                  .event = px_heaviest_place(review, &places)});
}

/* The name of the copies that take longest in all, those that pinning would help aside. */
static px_string heaviest_kind(const px_review *review, const px_indices *copies) {
    const px_events *events = &review->trace->events;
    int64_t *by_name = PX_NEW(review->scratch, int64_t, review->trace->strings.entries.count);
    px_string heaviest = PX_S_EMPTY;
    PX_FOR_EACH (copy, copies) {
        px_string name = events->name[*copy];
        if (!review->pageable || !px_event_has(review->trace, *copy, PX_TRAIT_PAGEABLE)) {
            by_name[name] += events->duration[*copy];
            heaviest = by_name[name] > by_name[heaviest] ? name : heaviest;
        }
    }
    return heaviest;
}

void px_rule_copies(px_review *review) {
    const px_trace *trace = review->trace;
    int64_t exposed = review->parts[PX_PART_MEMCPY] - review->pageable;
    if (!px_exceeds(review, exposed, LEAST_COPYING_PERCENT)) {
        return;
    }
    px_indices copies = px_reviewed_events(review, PX_ROLE_BIT(PX_ROLE_MEMCPY));
    px_string kind = heaviest_kind(review, &copies);
    px_places places = {0};
    size_t count = 0;
    PX_FOR_EACH (copy, &copies) {
        if (trace->events.name[*copy] == kind) {
            px_places_add(review, &places, *copy, trace->events.duration[*copy]);
            count++;
        }
    }
    if (!count) {
        return;
    }
    const char *evidence =
        PX_SENTENCE(review,
                    "The GPU copies with no kernel running for %s %s, %.1f%% of %s. The heaviest "
                    "kind is %s, with %s.",
                    px_mean_time(review, exposed), review->per_step, px_share(review, exposed),
                    review->the_step, px_trace_text(trace, kind),
                    px_mean_count(review, count, "copy", "copies"));
    const char *change =
        px_meaning_has(trace->meanings[kind], PX_TRAIT_WITHIN_DEVICE)
            ? "Copy less: work in place or on views, and keep tensors in the layout that their "
              "users need."
        : review->memory_is_full
            ? "Move less: use a narrower type, or do more work with each batch of data that is "
              "moved."
            : "Move less: keep weights and data on the GPU if they fit, in place of offloading "
              "them, or use a narrower type. `praxino copies` gives the sizes.";
    review->starved |= px_exceeds(review, exposed, PX_MOST_PERCENT);
    px_advise(review, (px_advice){"copies", exposed, evidence, change,
                                  .event = px_heaviest_place(review, &places)});
}
