/* What the steps' own threads were doing at each look, and on which line. All may raise. */
#pragma once

#include "analysis/selection.h"
#include "trace/samples.h"

#define PX_NO_SAMPLES                                                                              \
    "the trace has neither samples nor Python calls; `praxino record` takes samples, and so does " \
    "praxino.profiler with sample_rate"

/* The first that holds is the one. */
typedef enum px_reason {
    PX_REASON_GC,
    PX_REASON_GIL,
    PX_REASON_DESCHEDULED,
    PX_REASON_COMPILE,
    PX_REASON_COLLECTIVE,
    PX_REASON_GPU,
    PX_REASON_LOADER,
    PX_REASON_SLEEP,
    PX_REASON_IO,
    PX_REASON_WAIT,
    PX_REASON_OPERATOR,
    PX_REASON_PYTHON,
    PX_REASON_COUNT
} px_reason;

const char *px_reason_name(px_reason reason);

/* "asleep", "running Python": what time is spent doing. */
const char *px_doing(px_reason reason);

typedef struct px_explained_look {
    px_look look;
    px_reason reason;
    px_reason with_core;     /* What the reason would be if the thread had a core. */
    uint32_t track;          /* Of the thread that is to blame: for the GIL, its holder's. */
    uint32_t site;           /* That thread's stack; may be PX_NONE. */
    uint32_t place;          /* The frame to name, or PX_NONE. */
    uint32_t call;           /* The library's frame that the place has called, or PX_NONE. */
    uint32_t operator_event; /* The outermost that the thread was in, or PX_NONE. */
    bool is_loading;         /* It was in a data loader, or is a loader's worker. */
    bool has_gil;
} px_explained_look;

typedef PX_VECTOR(px_explained_look) px_explained_looks;

/* The looks in `time`, by thread and then by time. With `into_workers`, a look at which the thread
 * waited for a batch is shared among the helper processes that were at work then. The intervals of
 * `time` may touch, and traced calls are cut where they do. */
px_explained_looks px_explain_looks(const px_trace *trace, const px_samples *samples,
                                    const px_intervals *time, bool into_workers, px_pool *pool);

/* The same, handed over a few thousand at a time, for those who only sum them. */
typedef void px_look_taker(void *context, const px_explained_looks *looks);
void px_explain_in_batches(const px_trace *trace, const px_samples *samples,
                           const px_intervals *time, bool into_workers, px_pool *pool,
                           px_look_taker *take, void *context);

/* The looks in `time` of all other threads and helper processes, at which they were in the user's
 * own code and did not wait on a lock. */
px_explained_looks px_explain_other_threads(const px_trace *trace, const px_samples *samples,
                                            const px_intervals *time, px_pool *pool);

/* The name of what a look's line called, such as "deepcopy", "torch.save" or "aten::item"; NULL if
 * it is not known. */
const char *px_call_name(const px_trace *trace, const px_samples *samples,
                         const px_explained_look *look, px_pool *pool);
