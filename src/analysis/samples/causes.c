#include "analysis/samples/causes.h"

typedef struct summing {
    const px_trace *trace;
    px_pool *pool;
    px_cause_totals calls;
    px_map by_place, by_call;
} summing;

static void add_looks(void *context, const px_explained_looks *looks) {
    summing *self = context;
    px_cause_totals *calls = &self->calls;
    PX_FOR_EACH (look, looks) {
        uint32_t place =
            px_map_add(self->pool, &self->by_place, px_key_pair(look->reason, look->place),
                       (uint32_t)self->by_place.count);
        /* Frames count up from 0, and operators' names down from the top. */
        uint32_t callee = look->call != PX_NONE || look->operator_event == PX_NONE
                              ? look->call
                              : ~self->trace->events.name[look->operator_event] - 1;
        PX_RESERVE(self->pool, calls, 1);
        uint32_t at = px_map_add(self->pool, &self->by_call, px_key_pair(place, callee),
                                 (uint32_t)calls->count);
        if (at == calls->count) {
            calls->items[calls->count++] =
                (px_cause_total){look->reason, look->place, .typical = *look};
        }
        calls->items[at].ns += (double)look->look.weight;
        calls->items[at].looks++;
    }
}

px_cause_totals px_sum_calls(const px_trace *trace, const px_explained_looks *looks,
                             px_pool *pool) {
    summing self = {trace, .pool = pool};
    add_looks(&self, looks);
    return self.calls;
}

px_cause_totals px_sum_calls_in(const px_trace *trace, const px_samples *samples,
                                const px_intervals *time, bool into_workers, px_pool *pool) {
    summing self = {trace, .pool = pool};
    px_explain_in_batches(trace, samples, time, into_workers, pool, add_looks, &self);
    return self.calls;
}

px_cause_totals px_sum_causes(px_cause_totals calls, double total_ns, px_pool *pool) {
    px_cause_totals totals = {0};
    double *most = PX_NEW(pool, double, calls.count), sampled_ns = 0;
    px_map by_place = {0};
    PX_FOR_EACH (call, &calls) {
        PX_RESERVE(pool, &totals, 1);
        uint32_t at = px_map_add(pool, &by_place, px_key_pair(call->reason, call->place),
                                 (uint32_t)totals.count);
        if (at == totals.count) {
            totals.items[totals.count++] =
                (px_cause_total){call->reason, call->place, .typical = call->typical};
        }
        if (call->ns > most[at]) {
            most[at] = call->ns;
            totals.items[at].typical = call->typical;
        }
        totals.items[at].ns += call->ns;
        totals.items[at].looks += call->looks;
        sampled_ns += call->ns;
    }
    PX_FOR_EACH (total, &totals) {
        total->ns *= sampled_ns > 0 ? total_ns / sampled_ns : 0;
    }
    return totals;
}

px_step_time px_step_time_of(const px_query *query, const px_samples *samples) {
    const px_steps *steps = px_trace_steps(query->trace);
    const px_interval sampled = {samples->time.start, samples->time.end + 1};
    const px_step whole = {.host = sampled, .stretched = sampled};
    const px_steps alone = {.items = &whole, .count = 1};
    /* A step that is asked for by its number counts, whole or not. */
    bool takes_all = !steps->complete_count || px_request_text(query->request, "step") ||
                     px_request_text(query->request, "within");
    px_step_time time = {0};
    for (int pass = 0; pass < 2 && !time.host.count; pass++) {
        time.is_makeshift = pass > 0;
        PX_FOR_EACH (step, steps->count ? steps : &alone) {
            int64_t chosen = px_intervals_within(&query->selection->host_time, step->host);
            if (!chosen || ((step->incomplete || step->is_other_kind) && !takes_all && !pass) ||
                !px_overlap(step->host, sampled)) {
                continue;
            }
            /* Windows share a step that is too large for one. */
            const px_interval before = {step->host.start,
                                        PX_MIN(query->selection->owned.start, step->host.end)};
            bool is_whole = chosen == step->host.end - step->host.start;
            time.total_ns +=
                (double)(is_whole ? step->stretched.end - step->stretched.start : chosen);
            time.count += before.start >= before.end ||
                          !px_intervals_within(&query->selection->asked, before);
            PX_PUSH(query->scratch, &time.each, step->host);
            px_intervals_add(query->scratch, &time.host, step->host.start, step->host.end);
        }
    }
    px_intervals_unite(query->scratch, &time.host);
    time.host = px_intervals_intersect(query->scratch, &time.host, &query->selection->host_time);
    return time;
}
