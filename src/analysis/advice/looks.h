/* The samples of the steps under review, in sets that rules can weigh and name. All may raise. */
#pragma once

#include "analysis/advice/rule.h"
#include "analysis/samples/reasons.h"
#include "analysis/samples/sites.h"

typedef struct px_sampled {
    const px_samples *samples;  /* NULL if the trace has neither those nor Python calls. */
    const px_site_facts *facts; /* By site. */
    /* By time. Their weights are scaled to add up to the time under review. */
    px_explained_looks looks;
    int64_t period;   /* The mean weight. */
    int64_t queued;   /* The weight of those that had no core. */
    unsigned reasons; /* The bits of those that they would have with a core. */
} px_sampled;

/* Zeroed, it is empty. */
typedef struct px_look_set {
    PX_VECTOR(const px_explained_look *) looks;
    int64_t ns;
} px_look_set;

typedef PX_VECTOR(px_look_set) px_look_sets;

#define PX_REASON_BIT(reason) (1U << (reason))
enum {
    PX_REASONS_RUNNING = PX_REASON_BIT(PX_REASON_PYTHON) | PX_REASON_BIT(PX_REASON_OPERATOR),
    /* With fewer, a share is mostly chance. */
    PX_LEAST_LOOKS = 8,
};

const px_sampled *px_sample_review(const px_review *review);

/* The review's looks together with some from outside its time, which keep their weights. */
const px_sampled *px_sample_more(const px_review *review, const px_explained_looks *more);

void px_add_to_set(const px_review *review, px_look_set *set, const px_explained_look *look);
void px_join_sets(const px_review *review, px_look_set *set, const px_look_set *more);

/* The looks in `time` that would have one of `reasons` if the thread had a core. A stopwatch counts
 * the wait for one too, and so a busy machine hides no cause. */
px_look_set px_looks_in(const px_review *review, const px_intervals *time, unsigned reasons);

/* Those in `time` with a frame that has the trait. */
px_look_set px_looks_with(const px_review *review, const px_intervals *time, px_trait trait);

typedef uint64_t px_look_key(const px_review *review, const px_explained_look *look);
px_look_key px_key_of_line, px_key_of_reason, px_key_of_thread;
px_look_key px_key_of_operator; /* Its name. The look must be in one. */
px_look_key px_key_of_path; /* The line with the calls that led to it. The look must have a line. */

/* The sets of looks with equal keys, heaviest first. */
px_look_sets px_split_set(const px_review *review, const px_look_set *set, px_look_key *key);

/* The first of those; empty if `set` is. */
px_look_set px_heaviest_part(const px_review *review, const px_look_set *set, px_look_key *key);

/* Whether it is on a line of the user's, or in a branch of calls that never runs the model. */
bool px_is_side_work(const px_review *review, const px_explained_look *look);

/* Whether both are in one call of a function, and a few lines apart at most. */
bool px_lines_adjoin(const px_review *review, const px_explained_look *a,
                     const px_explained_look *b);

/* Whether a frame of the look's stack has the trait. */
static inline bool px_look_has(const px_review *review, const px_explained_look *look,
                               px_trait trait) {
    return look->site != PX_NONE &&
           px_meaning_has(review->sampled->facts[look->site].meaning, trait);
}

/* A page fault reads as I/O, and the model's own operators make those when they get memory. */
static inline bool px_is_page_fault(const px_review *review, const px_explained_look *look) {
    return look->with_core == PX_REASON_IO && look->operator_event != PX_NONE &&
           px_look_has(review, look, PX_TRAIT_RUNS_MODEL);
}

/* The step under review in which the look lies, or PX_NONE. */
uint32_t px_step_of_look(const px_review *review, const px_explained_look *look);

/* How a set is spread over the steps. */
typedef struct px_spread {
    int64_t steps;     /* Those that have some of it. */
    uint32_t heaviest; /* PX_NONE if none has. */
    int64_t in_heaviest, in_warm_up;
} px_spread;

px_spread px_spread_of(const px_review *review, const px_look_set *set);

/* Whether there are enough looks, and they take over `percent` of the time after the warm-up. What
 * falls in a single slow step is left to the rule for those. */
bool px_is_worth_advice(const px_review *review, const px_look_set *set, int percent);

/* The time that the looks stand for. */
px_intervals px_time_of_set(const px_review *review, const px_look_set *set);

/* Takes that time out of what later rules see. */
void px_claim_set(px_review *review, const px_look_set *set);

/* The index of the first look at or after `time`, or their count. */
size_t px_look_from(const px_review *review, int64_t time);
