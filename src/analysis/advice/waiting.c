/* Rules about a loop that stands still: for the collector, or in a blocking call. */
#include "analysis/advice/wording.h"

enum {
    LEAST_PERCENT = 5,
    LEAST_SCATTERED_PERCENT = 10, /* For lines none of which is worth advice alone. */
};

/* Python collects for a long time as it exits, when no line of the program is running any more. */
static px_look_set collections_of_program(const px_review *review) {
    px_look_set all = px_looks_in(review, &review->idle, PX_REASON_BIT(PX_REASON_GC)), own = {0};
    PX_FOR_EACH (look, &all.looks) {
        if ((*look)->site != PX_NONE || px_steps_are_marked(review->steps)) {
            px_add_to_set(review, &own, *look);
        }
    }
    return own;
}

void px_rule_garbage_collection(px_review *review) {
    px_look_set set = collections_of_program(review);
    if (!px_is_worth_advice(review, &set, LEAST_PERCENT)) {
        return;
    }
    /* Any program has a full collection now and then, which a short recording overrates. */
    px_spread spread = px_spread_of(review, &set);
    if (review->step_count == 1 ||
        px_exceeds(review, 2 * (set.ns - spread.in_heaviest), LEAST_PERCENT)) {
        px_advise_on_set(review,
                         (px_sampled_advice){"garbage-collection", &set, px_doing(PX_REASON_GC),
                                             .change = px_cure_of(PX_REASON_GC)});
    }
}

/* Whoever was at work during most of a wait is likely what it waited for. */
static const char *tell_who_works(const px_review *review, const px_look_set *waits) {
    px_intervals time = px_time_of_set(review, waits);
    px_look_set others = px_looks_of_others(review, &time);
    px_look_set line = px_heaviest_part(review, &others, px_key_of_line);
    if (line.ns < waits->ns / 3) {
        return NULL;
    }
    uint32_t track = px_heaviest_part(review, &line, px_key_of_thread).looks.items[0]->track;
    return PX_SENTENCE(review, " Meanwhile %s is %s.", px_thread_label(review, track),
                       px_doing_where(review, &line));
}

static void advise_on_blocking(px_review *review, px_reason reason, const px_look_set *set) {
    const char *rule = reason == PX_REASON_SLEEP ? "sleep"
                       : reason == PX_REASON_IO  ? "blocking-io"
                                                 : "lock-wait";
    px_sampled_advice advice = {rule, set, px_doing(reason), .change = px_cure_of(reason)};
    if (reason == PX_REASON_WAIT) {
        advice.detail = tell_who_works(review, set);
    }
    if (!advice.detail && set->looks.count &&
        px_look_has(review, set->looks.items[0], PX_TRAIT_AWAITS_PROCESS)) {
        advice.doing = "waiting for another process";
        advice.change = "Start that process or ask it less often, or take its result a step later.";
    }
    px_advise_on_set(review, advice);
}

/* The time in which the same line runs, as when it formats what it then writes. For I/O, also that
 * in which the lines around it are in the kernel, as when they open the file. */
static px_look_set running_nearby(const px_review *review, const px_explained_look *blocked) {
    px_look_set running = px_looks_in(review, &review->idle, PX_REASONS_RUNNING), set = {0};
    const px_site_facts *facts = review->sampled->facts;
    PX_FOR_EACH (each, &running.looks) {
        const px_explained_look *look = *each;
        bool is_in_kernel = blocked->with_core == PX_REASON_IO &&
                            look->with_core == PX_REASON_PYTHON && !look->has_gil;
        if (look->place != PX_NONE && !facts[facts[look->site].place_site].leads_to_model &&
            (look->place == blocked->place ||
             (is_in_kernel && px_lines_adjoin(review, look, blocked)))) {
            px_add_to_set(review, &set, look);
        }
    }
    return set;
}

static px_look_set blocked_for(const px_review *review, px_reason reason) {
    px_look_set all = px_looks_in(review, &review->idle, PX_REASON_BIT(reason)), kept = {0};
    PX_FOR_EACH (look, &all.looks) {
        if (reason != PX_REASON_IO ||
            (px_is_side_work(review, *look) && !px_is_page_fault(review, *look))) {
            px_add_to_set(review, &kept, *look);
        }
    }
    return kept;
}

static void review_blocking(px_review *review, px_reason reason) {
    px_look_set all = blocked_for(review, reason), rest = {0};
    px_look_sets lines = px_split_set(review, &all, px_key_of_line);
    PX_FOR_EACH (line, &lines) {
        if (!px_exceeds(review, line->ns, LEAST_PERCENT)) {
            px_join_sets(review, &rest, line);
        } else if (px_is_worth_advice(review, line, LEAST_PERCENT)) {
            px_look_set running = running_nearby(review, line->looks.items[0]);
            /* A line that mostly runs is left to the rule for slow Python. */
            if (running.ns <= line->ns) {
                px_join_sets(review, line, &running);
                advise_on_blocking(review, reason, line);
            }
        }
    }
    if (px_is_worth_advice(review, &rest, LEAST_SCATTERED_PERCENT)) {
        advise_on_blocking(review, reason, &rest);
    }
}

void px_rule_sleep(px_review *review) {
    review_blocking(review, PX_REASON_SLEEP);
}

static void note_page_faults(const px_review *review) {
    px_look_set all = px_looks_in(review, &review->idle, PX_REASON_BIT(PX_REASON_IO)), faults = {0};
    PX_FOR_EACH (look, &all.looks) {
        if (px_is_page_fault(review, *look)) {
            px_add_to_set(review, &faults, *look);
        }
    }
    if (px_is_worth_advice(review, &faults, LEAST_SCATTERED_PERCENT)) {
        px_table_note(
            review->table,
            "the model's operators are blocked for %.0f%% of %s, most likely on pages of memory: "
            "see whether the machine is short of it, or the weights are mapped from a file",
            px_share(review, faults.ns), review->the_step);
    }
}

void px_rule_blocking(px_review *review) {
    note_page_faults(review);
    review_blocking(review, PX_REASON_IO);
    review_blocking(review, PX_REASON_WAIT);
}
