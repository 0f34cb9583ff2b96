/* What the rules of the advice share. docs/reference/advice.md states each rule. Everything may
 * raise. */
#pragma once

#include "analysis/selection.h"
#include "analysis/worker/step_parts.h"
#include "base/text.h"
#include "trace/step_of.h"
#include "trace/tree.h"

/* One worker's steps under review: the complete ones, or those that were asked for. */
typedef struct px_review {
    const px_trace *trace;
    const px_query *query;
    px_pool *scratch;
    px_table *table;
    const px_links *links;
    const px_tree *tree;
    const px_steps *steps;
    const bool *covers; /* By step. */
    int64_t step_count;
    bool cut;          /* The trace marks no steps, and only a part of it was asked for. */
    px_intervals time; /* The steps, stretched, less their backlog. */
    int64_t total;     /* Its length. */
    int64_t parts[PX_PART_COUNT];
    px_indices device_work;           /* Of those steps, by start. */
    const bool *launches;             /* By track: it feeds the device, which its waits hold up. */
    int64_t all_idle;                 /* How much of `time` has no device at work. */
    px_intervals idle;                /* The part of that which nothing has explained so far. */
    const char *per_step;             /* "per step", or "in the trace" where no steps are marked. */
    const char *the_step;             /* "the step", or "the trace". */
    const struct px_sampled *sampled; /* See looks.h. */
    const struct px_slow_steps *slow_steps; /* See slow_step.h. */
    /* What earlier rules have reported, so that later ones neither repeat nor contradict it. */
    bool launch_bound, tiny_operators, gil_is_contended, idle_is_reported;
    px_intervals named;  /* Time whose cause a rule has named. */
    bool starved;        /* The GPU mostly waits, so faster kernels would not help. */
    bool memory_is_full; /* A larger batch would not fit. */
    int64_t pageable;    /* Exposed time of the copies that pinning would help. */
    bool recomputes;     /* It generates with no KV cache. */
} px_review;

enum {
    PX_SAVING_UNKNOWN = -1,
    PX_MOST_PERCENT = 50,
    /* A longer pause has another cause than the cost of one call. */
    PX_LONG_PAUSE_NS = 500000,
    PX_TINY_NS = 20000, /* An operator or kernel this short costs more to issue than to run. */
    PX_ROLES_NAMED = PX_ROLE_BIT(PX_ROLE_OPERATOR) | PX_ROLES_ANNOTATION,
};

typedef struct px_advice {
    const char *rule;
    int64_t saving; /* At most, over all steps under review. */
    const char *evidence, *change;
    const char *place; /* NULL: that of the event. */
    uint32_t event;    /* A telling one; may be PX_NONE. */
} px_advice;

void px_advise(px_review *review, px_advice advice);

/* Puts the latest advice before any saving, as what it has found would end the job. */
void px_lead_with_latest(px_review *review);

typedef void px_rule(px_review *review);

px_rule px_rule_data_loader, px_rule_communication, px_rule_overlap, px_rule_data_parallel,
    px_rule_backend, px_rule_launch_bound, px_rule_tiny_operators, px_rule_gpu_idle,
    px_rule_host_sync, px_rule_pageable_copies, px_rule_copies, px_rule_mixed_precision,
    px_rule_fusion, px_rule_memory, px_rule_recompilation, px_rule_slow_step, px_rule_slow_calls,
    px_rule_memory_growth, px_rule_cores, px_rule_garbage_collection, px_rule_gil, px_rule_sleep,
    px_rule_blocking, px_rule_slow_python, px_rule_side_operators, px_rule_anomaly_detection,
    px_rule_slowdown, px_rule_unexplained, px_rule_stuck_step;

px_rule px_rule_recompile_limit, px_rule_graph_breaks, px_rule_checkpoints, px_rule_kv_cache,
    px_rule_decode_overhead, px_rule_between_steps, px_rule_evaluation;

/* Whether most of the steps under review add a token to sequences. */
bool px_reviews_decoding(const px_review *review);

static inline bool px_reviewed(const px_review *review, uint32_t event) {
    uint32_t step = px_step_of_event(review->trace, review->steps, review->links, event);
    return step != PX_NONE && review->covers[step] &&
           (!review->cut || px_selected(review->query, event));
}

/* The events under review that have one of `roles`, in file order. */
px_indices px_reviewed_events(const px_review *review, unsigned roles);

/* Those of them that have the trait. */
px_indices px_reviewed_with(const px_review *review, unsigned roles, px_trait trait);

/* Sets the review's idle time. Collectives on the host, compiling and graph capture explain theirs.
 */
void px_find_idle_time(px_review *review, const px_intervals *busy);

/* Takes `time` out of the idle time that later rules see. */
void px_explain_idle(px_review *review, const px_intervals *time);

/* The stretches of idle time, shorter than `longest`, that began before the next work was launched.
 */
px_intervals px_waits_for_host(const px_review *review, int64_t longest);

/* When the host waits for a device, in the calls that this puts into `calls` by start. */
px_intervals px_blocked_time(const px_review *review, px_indices *calls);

/* A faster kernel saves time only if something waits for it: later work, the host, or the end.
 * `work` points into the review's device work. */
bool px_is_awaited(const px_review *review, const uint32_t *work, const px_intervals *blocked);

/* The longest of the events, or PX_NONE. */
uint32_t px_longest(const px_trace *trace, const px_indices *events);

/* The time under review in which one of the events runs. */
px_intervals px_time_of(const px_review *review, const px_indices *events);

static inline bool px_exceeds(const px_review *review, int64_t ns, int percent) {
    return (__int128)ns * 100 > (__int128)review->total * percent;
}

static inline double px_share(const px_review *review, int64_t ns) {
    return 100 * (double)ns / (double)review->total;
}

/* Means per step, as text. */
const char *px_mean_time(const px_review *review, int64_t ns);
const char *px_mean_count(const px_review *review, size_t count, const char *one, const char *many);

#define PX_SENTENCE(review, ...) px_pool_printf((review)->scratch, __VA_ARGS__)
