/* The steps' time by reason and line, for the table and for whatever else speaks of it. */
#pragma once

#include "analysis/samples/reasons.h"

typedef struct px_cause_total {
    px_reason reason;
    uint32_t place; /* A frame of the samples' stacks, or PX_NONE. */
    double ns;      /* Scaled, so that all add up to the time that was asked about. */
    int64_t looks;
    px_explained_look typical; /* The first look of the call that took the most of it. */
} px_cause_total;

typedef PX_VECTOR(px_cause_total) px_cause_totals;

/* Sums the looks by reason, place and call, and leaves them unscaled. May raise. */
px_cause_totals px_sum_calls(const px_trace *trace, const px_explained_looks *looks, px_pool *pool);

/* The same for the looks of px_explain_looks(), without keeping them. May raise. */
px_cause_totals px_sum_calls_in(const px_trace *trace, const px_samples *samples,
                                const px_intervals *time, bool into_workers, px_pool *pool);

/* Sums those sums by reason and place, and scales them to `total_ns`. May raise. */
px_cause_totals px_sum_causes(px_cause_totals calls, double total_ns, px_pool *pool);

/* The steps that means are taken over, or what the selection leaves of all steps. A trace of
 * samples alone is one step. */
typedef struct px_step_time {
    px_intervals host;
    PX_VECTOR(px_interval) each; /* The steps on the host. Those of several threads overlap. */
    double total_ns;             /* With whole steps stretched over their device work. */
    size_t count;
    bool is_makeshift; /* No step in the selection counts, so it is of those that do not. */
} px_step_time;

/* May raise. */
px_step_time px_step_time_of(const px_query *query, const px_samples *samples);
