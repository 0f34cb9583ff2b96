/* What the names of events mean. vocabulary.def holds every pattern, and nothing past trace/
 * matches a name against a literal: it asks for a trait. A new engine or vendor is a few lines
 * there. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/pool.h"

/* What a name is the name of. Each trait belongs to one subject. */
typedef enum px_subject {
    PX_SUBJECT_CATEGORY,
    PX_SUBJECT_HOST,       /* An operator or a range. */
    PX_SUBJECT_CALL,       /* A runtime or driver call. */
    PX_SUBJECT_ACTIVITY,   /* A kernel, a copy or a memset. */
    PX_SUBJECT_SYNC,       /* A cuda_sync event. */
    PX_SUBJECT_FRAME,      /* A Python call. Its traits are in stacks.h. */
    PX_SUBJECT_COLLECTIVE, /* A kernel, a range or an argument that names a collective. */
    PX_SUBJECT_PHASE,      /* A range of that category. */
    PX_SUBJECT_COUNT
} px_subject;

typedef enum px_trait {
    /* Categories */
    PX_TRAIT_HOLDS_CALLS,
    /* Operators and ranges */
    PX_TRAIT_MARKS_STEP,
    PX_TRAIT_IS_RANGE, /* Though older PyTorch files it as an operator. */
    PX_TRAIT_LOADS,
    PX_TRAIT_DATA_LOADER,
    PX_TRAIT_LOADS_IN_WORKERS,
    PX_TRAIT_FETCHES, /* A loader's worker makes a batch. */
    PX_TRAIT_OPTIMIZES,
    PX_TRAIT_DATA_PARALLEL,
    PX_TRAIT_DISTRIBUTED,
    PX_TRAIT_GROUP_RANGE,     /* A process group's range around a collective. */
    PX_TRAIT_HOST_COLLECTIVE, /* Such a range that does the work itself, with no kernel. */
    PX_TRAIT_GROUP_CALL,      /* An operator that only hands a collective to its group. */
    PX_TRAIT_AUTOGRAD_ENGINE,
    PX_TRAIT_BACKWARD_ROOT, /* The engine's operator around one backward function. */
    PX_TRAIT_BACKWARD,
    PX_TRAIT_ACCUMULATES,
    PX_TRAIT_ATEN,
    PX_TRAIT_ONLY_ALLOCATES,
    PX_TRAIT_MOVES_TENSOR,
    PX_TRAIT_MAKES_PIECES, /* It cuts a tensor up, as iterating over one does. */
    PX_TRAIT_TENSOR_CORE_ELIGIBLE,
    PX_TRAIT_COMPILES,
    PX_TRAIT_COMPILED_REGION,
    PX_TRAIT_RECOMPILED_REGION,
    PX_TRAIT_NAMED_AS_KERNEL, /* Inductor's operator around one kernel of its own. */
    PX_TRAIT_LIGHTNING_MODULE,
    PX_TRAIT_UNLISTED, /* torch.profiler leaves it out of its tables. */
    /* Runtime and driver calls */
    PX_TRAIT_QUEUES_WORK,
    PX_TRAIT_LAUNCHES_KERNEL,
    PX_TRAIT_LAUNCHES_GRAPH,
    PX_TRAIT_SYNCHRONIZES,
    PX_TRAIT_COPIES,
    PX_TRAIT_FILLS,
    PX_TRAIT_JOINS_STREAMS,
    PX_TRAIT_BLOCKS, /* It waits for the device, or asks whether that is done. */
    PX_TRAIT_BEGINS_CAPTURE,
    PX_TRAIT_ENDS_CAPTURE,
    /* Activities */
    PX_TRAIT_COMMUNICATES,
    PX_TRAIT_COPY_KERNEL, /* A copy or a fill that is filed as a kernel. */
    PX_TRAIT_ELEMENTWISE, /* A kernel of one element-wise operator of PyTorch. */
    PX_TRAIT_FUSES_WITH_ELEMENTWISE,
    PX_TRAIT_TENSOR_CORES,
    PX_TRAIT_TF32,
    PX_TRAIT_TO_HOST,
    PX_TRAIT_WITHIN_DEVICE,
    PX_TRAIT_PAGEABLE,
    PX_TRAIT_MTIA_COPY,
    PX_TRAIT_MTIA_MARKER,
    /* Sync events */
    PX_TRAIT_WAITS_FOR_STREAM,
    PX_TRAIT_WAITS_FOR_DEVICE,
    PX_TRAIT_WAITS_FOR_EVENT,
    PX_TRAIT_HOLDS_STREAM,
    /* Frames */
    PX_TRAIT_BUILT_IN,
    PX_TRAIT_LIBRARY, /* PyTorch's, the profiler's or Python's own. */
    PX_TRAIT_IN_PYTORCH,
    PX_TRAIT_PASSES_ON, /* Such as _call_impl, which says less than the forward() that it calls. */
    PX_TRAIT_EXPORTED,  /* Its package's name goes before its own, as in torch.save. */
    PX_TRAIT_COMPREHENSION,
    PX_TRAIT_RUNS_MODEL, /* It calls a module, a backward pass or an optimizer. */
    /* Frames below which PyTorch calls collectives from C++ */
    PX_TRAIT_RUNS_BACKWARD,
    PX_TRAIT_SYNCS_REPLICAS,
    /* Frames whose trait holds for all that they call */
    PX_TRAIT_IN_COMPILER,
    PX_TRAIT_IN_COLLECTIVE,
    PX_TRAIT_IN_MACHINERY, /* An import, or code that a compiler wrote. */
    PX_TRAIT_AWAITS_DEVICE,
    PX_TRAIT_AWAITS_BATCH,
    PX_TRAIT_STARTS_WORKERS, /* Or ends them. */
    PX_TRAIT_DETECTS_ANOMALIES,
    PX_TRAIT_IN_DATA_SET,     /* It fetches a batch from one. */
    PX_TRAIT_RECEIVES_TENSOR, /* From another process. */
    PX_TRAIT_WAKES_THREAD,
    PX_TRAIT_AWAITS_PROCESS, /* Though to the kernel it sleeps, or reads a pipe. */
    PX_TRAIT_COUNT
} px_trait;

/* The arithmetic of an operator, the kind of a collective, or what a range stands for. */
typedef enum px_operation {
    PX_NO_OPERATION,
    PX_PRODUCT,
    PX_PRODUCT_WITH_BIAS,
    PX_SCALED_PRODUCT,
    PX_INTEGER_PRODUCT,
    PX_GROUPED_PRODUCT,
    PX_CONV2D,
    PX_CONVOLUTION,
    PX_CONVOLUTION_BACKWARD,
    PX_FLASH_ATTENTION,
    PX_MASKED_ATTENTION,
    PX_ATTENTION_BACKWARD,
    PX_CUDNN_ATTENTION_BACKWARD,
    PX_ADD_OR_MULTIPLY,
    PX_BINARY,
    PX_UNARY,
    PX_COPY,
    PX_ALLREDUCE,
    PX_ALLGATHER,
    PX_REDUCESCATTER,
    PX_ALLTOALL,
    PX_BROADCAST,
    PX_SENDRECV,
    PX_SEND,
    PX_RECV,
    PX_REDUCE,
    PX_EMBEDDING,
    PX_COMPILED_GRAPH,
    PX_MODEL_CALL,
    PX_GENERATION_STEP,
    PX_BACKWARD_PASS,
    PX_EVALUATION,
    PX_CHECKPOINT,
    PX_COMPILATION,
    /* The steps of engines, which engines.h reads. */
    PX_VLLM_STEP,
    PX_OLDER_VLLM_STEP,
    PX_SGLANG_STEP,
    PX_TENSORRT_LLM_STEP,
    PX_OPERATION_COUNT
} px_operation;

typedef unsigned __int128 px_traits; /* A bit for each. */

typedef struct px_meaning {
    px_traits traits : 120;
    px_traits operation : 8;
} px_meaning;

_Static_assert(PX_TRAIT_COUNT <= 120, "the traits must fit their field");

static inline bool px_meaning_has(px_meaning meaning, px_trait trait) {
    return (px_traits)meaning.traits >> trait & 1;
}

static inline bool px_is_product(px_operation operation) {
    return operation >= PX_PRODUCT && operation <= PX_GROUPED_PRODUCT;
}

/* A trace has worked this out for its events' names: see px_event_has(). May raise. */
px_meaning px_meaning_of(px_subject subject, const char *name, px_pool *scratch);

/* Names that hold values. */

/* The names under which all steps, and all DataLoaders, are summed. */
#define PX_STEP_NAME "ProfilerStep"
#define PX_DATA_LOADER_NAME "enumerate(DataLoader)"

/* Whether the name is ProfilerStep#N. */
bool px_step_number(const char *name, int64_t *number);

/* PX_TRAIT_BACKWARD_ROOT, for a reader, whose trace has no meanings yet. */
bool px_is_backward_root(const char *name);

/* "Linear_3" of "nn.Module: Linear_3", and "Linear: net.fc" of "[pl][module]Linear: net.fc". */
const char *px_module_label(const char *name);

/* "allreduce" and so on; "other" for what is no collective. */
const char *px_collective_name(px_operation kind);

/* The floating-point operations that one unit of a hardware counter stands for. */
uint8_t px_flops_per_count(const char *counter);
