/* Turns looks at one process into the records of journal/samples.h. */
#pragma once

#include "live/sampler/load.h"
#include "live/sampler/paths.h"
#include "live/sampler/target.h"

typedef struct px_encoded_thread {
    pid_t tid;
    uint32_t site;
    uint32_t state; /* As it is stored. */
} px_encoded_thread;

typedef struct px_encoded_frame {
    px_source_line line;
    uint32_t site;
} px_encoded_frame;

typedef struct px_sample_encoder {
    px_pool pool;
    px_bytes records; /* The caller takes them, and sets the count to 0. */
    uint64_t looks;
    /* Private. */
    px_source_roots roots;
    px_strings texts, frames;
    px_map sites;
    PX_VECTOR(px_encoded_frame) last_stack;
    PX_VECTOR(px_encoded_thread) threads, old_threads;
    pid_t holder;
    int64_t time;
} px_sample_encoder;

/* Both may raise. Times count from `start`. End with px_pool_clear() of its pool. */
void px_sample_encoder_start(px_sample_encoder *self, pid_t pid, int64_t start);

/* The look stands for the time since the last, but for no more than `longest`. */
void px_encode_look(px_sample_encoder *self, const px_target *target, int64_t now, int64_t longest);

/* It is for the time up to the last look. */
void px_encode_load(px_sample_encoder *self, const px_load *load);
