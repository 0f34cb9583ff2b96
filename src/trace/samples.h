/* A trace's samples. At each look the sampler saw every thread of one process, and a row is a run
 * of looks in which one thread's stack and state stayed the same. */
#pragma once

#include "base/thread_state.h"
#include "trace/builder.h"
#include "trace/intervals.h"
#include "trace/stacks.h"

/* The top-level key that holds them in a JSON file. */
#define PX_KEY_SAMPLES "praxino_samples"

typedef struct px_look {
    int64_t time;
    int64_t weight; /* The time that it stands for, which is that since the look before. */
} px_look;

typedef struct px_sample_row {
    int64_t start, duration;
    uint32_t first_look, look_count;
    uint32_t track;
    uint32_t site; /* PX_NONE if the thread was in no Python frame. */
    /* Of a thread that waits for the GIL: who had it, and where. Else, or if unknown, PX_NONE. */
    uint32_t holder_track, holder_site;
    uint8_t state, holder_state; /* Each a px_thread_state. */
    bool has_gil;
} px_sample_row;

/* How a worker fared for about a second, and its threads outside Python, such as OpenMP's. */
typedef struct px_native_load {
    px_interval time;
    int64_t running_ns, queued_ns; /* Summed over the threads. */
    uint32_t threads;              /* Those that ran. */
    uint32_t cores;                /* Those that the process may run on. */
    uint32_t quota;                /* In cores, rounded up; `cores` if there is none. */
    int64_t throttled_ns;          /* How long the quota held its group back, summed over cores. */
    int64_t resident_bytes;        /* At the end, less mapped files and shared memory. */
} px_native_load;

typedef struct px_samples {
    px_stacks stacks;
    PX_VECTOR(px_look) looks;        /* A process's are in a row, and by time. */
    PX_VECTOR(px_sample_row) rows;   /* By start. Those of one track do not overlap. */
    PX_VECTOR(px_native_load) loads; /* By start. */
    px_interval time;                /* Around all rows. */
    int64_t weight;                  /* Of all looks. */
    bool are_traced; /* They are exact stretches between traced calls, with no states. */
} px_samples;

/* Equal for rows with the same thread, state and stack. */
static inline uint64_t px_sample_key(const px_sample_row *row) {
    return px_key_pair(row->track * PX_STATE_COUNT + row->state, row->site);
}

/* How much of a row lies in a set of time. */
typedef struct px_weight {
    int64_t ns, looks;
} px_weight;

/* By look, the sum of those before it that lie in `time`; one more gives the sum of all. May raise.
 */
const px_weight *px_weigh_looks(const px_samples *samples, const px_intervals *time, px_pool *pool);

static inline px_weight px_weight_of(const px_weight *before, const px_sample_row *row) {
    const px_weight *first = &before[row->first_look], *end = first + row->look_count;
    return (px_weight){end->ns - first->ns, end->looks - first->looks};
}

/* Sums over threads stop at the largest number rather than overflow. */
static inline void px_weight_add(px_weight *sum, px_weight more) {
    sum->ns = more.ns > INT64_MAX - sum->ns ? INT64_MAX : sum->ns + more.ns;
    sum->looks += more.looks;
}

/* For readers. All may raise. */

/* The trace's, made if need be. Their memory is the trace's pool's. */
px_samples *px_builder_samples(px_builder *builder);

/* `name` is as in "train.py(12): step". The sampler knows whose code it is by its whole path. */
uint32_t px_add_sampled_frame(px_builder *builder, const char *name, size_t size, bool is_users);

/* Adds the look, and returns true, unless its times are impossible. */
bool px_add_look(px_builder *builder, px_look look);

/* Works out the row's start and duration, and adds it if it has looks. */
void px_add_sample_row(px_builder *builder, px_sample_row row);

/* Copies another trace's samples. `tracks` gives the new track of each, and `move` the new time. */
void px_copy_samples(px_builder *builder, const px_samples *from, const uint32_t *tracks,
                     int64_t (*move)(const void *context, int64_t time), const void *context,
                     px_pool *scratch);

/* The builder calls it last. */
void px_finish_samples(px_builder *builder);

/* samples_json.c */

/* Appends the value of PX_KEY_SAMPLES. */
void px_samples_to_json(const px_trace *trace, px_pool *pool, px_bytes *json);

/* Moves that key, if the trace has it, from its metadata into its samples. */
void px_samples_from_json(px_builder *builder);

/* traced_samples.c */

/* The trace's samples, else the same worked out from its Python calls, else NULL. Rows from calls
 * are by track, and only then by start. May raise. */
const px_samples *px_trace_samples_or_calls(const px_trace *trace);
px_need px_need_samples;
