/* The step waits for its data. */
#include "analysis/advice/wording.h"

enum {
    LEAST_PERCENT = 5,
    LEAST_HANDOVER_PERCENT = 15, /* Every loader with workers pays some of this. */
};

/* A pause of the loop is a wait for a background loader only if that delivers a batch in it. */
static px_intervals waits_for_batches(const px_review *review, const px_indices *loaders) {
    px_loading loading = px_loading_of(review->trace, review->scratch);
    const px_intervals *working = &loading.working;
    px_intervals pauses = {0};
    for (size_t i = 0; loading.awaited.count && i < loaders->count; i++) {
        int64_t end = px_event_end(review->trace, loaders->items[i]);
        size_t next = px_intervals_after(working, end);
        int64_t resumes = next < working->count ? working->items[next].start : PX_MAX_TIME;
        if (resumes >= end) {
            px_intervals_add(review->scratch, &pauses,
                             next ? working->items[next - 1].end : -PX_MAX_TIME, resumes);
        }
    }
    px_intervals_unite(review->scratch, &pauses);
    px_intervals awaited = px_intervals_intersect(review->scratch, &loading.awaited, &pauses);
    return px_intervals_union(review->scratch, &loading.own, &awaited);
}

/* What the loading itself consists of, on whichever thread or process does it. */
static px_look_set looks_at_loading(const px_review *review, const px_intervals *waits,
                                    bool has_workers) {
    const px_samples *samples = review->sampled->samples;
    px_look_set own = px_looks_in(review, waits, ~0U), set = {0};
    if (!own.ns) {
        return own;
    }
    if (has_workers) {
        px_explained_looks looks =
            px_explain_looks(review->trace, samples, waits, true, review->scratch);
        PX_FOR_EACH (look, &looks) {
            px_add_to_set(review, &set, look);
        }
        return set;
    }
    if (px_heaviest_part(review, &own, px_key_of_reason).looks.items[0]->with_core ==
        PX_REASON_LOADER) {
        set = px_looks_of_others(review, waits);
    }
    return set.ns ? set : own;
}

static const char *tell_loading(const px_review *review, const px_look_set *looks) {
    px_look_set line = px_heaviest_part(review, looks, px_key_of_line);
    if (line.looks.count < PX_LEAST_LOOKS / 2 || !line.ns ||
        line.looks.items[0]->place == PX_NONE ||
        px_heaviest_part(review, &line, px_key_of_reason).looks.items[0]->with_core ==
            PX_REASON_LOADER) {
        return "";
    }
    px_bytes text = {0};
    px_bytes_printf(review->scratch, &text, " %.0f%% of the loading is spent %s.",
                    100 * (double)line.ns / (double)looks->ns, px_doing_where(review, &line));
    px_tell_library(review, &line, &text);
    return text.items;
}

/* Whether samples show that the workers load for under two thirds of their time. */
static bool workers_have_time(const px_review *review) {
    const px_trace *trace = review->trace;
    if (!trace->samples) {
        return false;
    }
    const px_weight *before = px_weigh_looks(trace->samples, &review->time, review->scratch);
    px_weight *alive = PX_NEW(review->scratch, px_weight, trace->tracks.count);
    px_weight *loading = PX_NEW(review->scratch, px_weight, trace->tracks.count);
    bool has_helpers = false;
    PX_FOR_EACH (row, &trace->samples->rows) {
        if (trace->tracks.items[row->track].helper && row->site != PX_NONE) {
            has_helpers = true;
            px_weight_add(&alive[row->track], px_weight_of(before, row));
            if (px_meaning_has(review->sampled->facts[row->site].meaning, PX_TRAIT_IN_DATA_SET)) {
                px_weight_add(&loading[row->track], px_weight_of(before, row));
            }
        }
    }
    double all = 0, busy = 0;
    for (size_t track = 0; track < trace->tracks.count; track++) {
        all += loading[track].ns ? (double)alive[track].ns : 0;
        busy += (double)loading[track].ns;
    }
    return has_helpers && 3 * busy <= 2 * all;
}

static bool is_mostly_handover(const px_review *review, const px_intervals *waits) {
    px_look_set all = px_looks_in(review, waits, ~0U);
    int64_t ns = 0;
    PX_FOR_EACH (look, &all.looks) {
        bool receives = (*look)->with_core != PX_REASON_LOADER ||
                        px_look_has(review, *look, PX_TRAIT_RECEIVES_TENSOR);
        ns += receives ? (*look)->look.weight : 0;
    }
    return ns >= all.ns / 2;
}

/* Returns NULL if the waits are no fault. */
static const char *cure_for_workers(const px_review *review, const px_intervals *waits,
                                    int64_t waiting) {
    if (!workers_have_time(review)) {
        return "The DataLoader's workers do not keep up. Raise num_workers if cores are free; "
               "else make each sample cheaper to load, or cache it.";
    }
    if (!is_mostly_handover(review, waits)) {
        return "The workers have time to spare, yet some batches are late. If those begin "
               "an epoch, set persistent_workers=True; if they are slow to load, raise "
               "prefetch_factor.";
    }
    return !px_exceeds(review, waiting, LEAST_HANDOVER_PERCENT)
               ? NULL
               : "The workers keep up, but each tensor that they hand over has a cost. Return "
                 "fewer and "
                 "larger ones, or set pin_memory=True, whose thread takes them over in the "
                 "background.";
}

/* No range covers the start of a loader's workers, and a light recording has no ranges at all. */
static px_look_set unmarked_waits(const px_review *review, int64_t *restarting) {
    px_look_set starts = px_looks_with(review, &review->idle, PX_TRAIT_STARTS_WORKERS);
    px_look_set waits = px_looks_with(review, &review->idle, PX_TRAIT_AWAITS_BATCH), set = starts;
    *restarting += starts.ns;
    PX_FOR_EACH (look, &waits.looks) {
        if (!px_look_has(review, *look, PX_TRAIT_STARTS_WORKERS)) {
            px_add_to_set(review, &set, *look);
        }
    }
    return set;
}

void px_rule_data_loader(px_review *review) {
    px_indices loaders =
        px_trace_events(review->trace, PX_ROLE_BIT(PX_ROLE_LOADER), review->scratch);
    px_intervals waits = waits_for_batches(review, &loaders);
    px_intervals idle = px_intervals_intersect(review->scratch, &waits, &review->idle);
    int64_t waiting = PX_MIN(review->parts[PX_PART_DATALOADER], px_intervals_length(&idle)),
            restarting = 0;
    px_explain_idle(review, &waits);
    px_look_set unmarked = unmarked_waits(review, &restarting);
    if (unmarked.looks.count >= PX_LEAST_LOOKS ||
        (unmarked.ns && review->sampled->samples->are_traced)) {
        px_intervals time = px_time_of_set(review, &unmarked);
        idle = px_intervals_union(review->scratch, &idle, &time);
        waiting += unmarked.ns;
        px_explain_idle(review, &time);
    }
    if (!px_exceeds(review, waiting, LEAST_PERCENT)) {
        return;
    }
    loaders = px_reviewed_events(review, PX_ROLE_BIT(PX_ROLE_LOADER));
    uint32_t longest = px_longest(review->trace, &loaders);
    bool has_workers = longest == PX_NONE
                           ? unmarked.ns > 2 * restarting
                           : px_event_has(review->trace, longest, PX_TRAIT_LOADS_IN_WORKERS);
    const char *change =
        restarting > waiting / 5 ? "Much of that is the start of each epoch. Keep the workers "
                                   "alive with persistent_workers=True, or make the epochs longer."
        : has_workers            ? cure_for_workers(review, &idle, waiting)
                      : "Load in worker processes: give the DataLoader a num_workers above 0, up "
                        "to the number of free cores.";
    if (!change) {
        return;
    }
    px_look_set looks = looks_at_loading(review, &idle, has_workers);
    review->named = px_intervals_union(review->scratch, &review->named, &idle);
    const char *evidence =
        PX_SENTENCE(review, "Waiting for the data loader takes %s %s, %.1f%% of %s%s.%s",
                    px_mean_time(review, waiting), review->per_step, px_share(review, waiting),
                    review->the_step, review->device_work.count ? ", with the GPU idle" : "",
                    tell_loading(review, &looks));
    px_advise(review, (px_advice){"data-loader", waiting, evidence, change,
                                  px_place_of_set(review, &looks), .event = longest});
}
