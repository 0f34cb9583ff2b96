/* What each sampled stack shows by itself. */
#pragma once

#include "trace/samples.h"

typedef struct px_site_facts {
    px_meaning meaning; /* The traits of all its frames. */
    /* Frames, or PX_NONE. The place is the innermost of the user's own code, else the innermost
     * outside PyTorch, else the innermost. The call is what that has called. */
    uint32_t place, call;
    uint32_t place_site; /* Where on the stack the place is. */
    /* The outermost site of the stack below which no sample runs the model, or PX_NONE. */
    uint32_t side_work;
    bool leads_to_model;  /* Some stack runs the model here or below. */
    bool calls_library;   /* One other than PyTorch, below the place. */
    bool ends_in_pytorch; /* Its innermost frame is PyTorch's. */
    /* The same for a frame that may wait for other ranks with no frame to show it. */
    bool ends_in_backward, ends_in_replica_sync;
} px_site_facts;

/* By site. May raise. */
const px_site_facts *px_facts_of_sites(const px_stacks *stacks, px_pool *pool);
