#include "trace/derived.h"

#include "base/parallel.h"

enum {
    MAX_DERIVATIONS = 64,
    EVENTS_WORTH_A_THREAD = 20000,
};

typedef struct result {
    px_derivation *derive;
    bool is_running;
    _Atomic bool is_done; /* The rest then never changes, and is read without the lock. */
    const void *value;
    px_pool pool;
} result;

/* Different derivations run side by side. None needs itself, so waiting for one cannot deadlock. */
struct px_derived {
    pthread_mutex_t lock;
    pthread_cond_t one_has_ended;
    _Atomic size_t count;
    result results[MAX_DERIVATIONS];
    px_trace *_Atomic adopted;
};

typedef struct attempt {
    const px_trace *trace;
    result *result;
    px_pool scratch;
} attempt;

px_derived *px_derived_new(px_pool *pool) {
    px_derived *derived = PX_NEW(pool, px_derived, 1);
    pthread_mutex_init(&derived->lock, NULL);
    pthread_cond_init(&derived->one_has_ended, NULL);
    return derived;
}

void px_derived_free(px_derived *derived) {
    if (derived) {
        for (size_t i = 0; i < derived->count; i++) {
            px_pool_clear(&derived->results[i].pool);
        }
        px_trace_free(derived->adopted);
        pthread_cond_destroy(&derived->one_has_ended);
        pthread_mutex_destroy(&derived->lock);
    }
}

void px_derived_adopt(px_derived *derived, px_trace *trace) {
    px_trace_free(derived->adopted); /* Of an attempt that failed later. */
    derived->adopted = trace;
}

size_t px_derived_size(px_derived *derived) {
    const px_trace *adopted = derived->adopted;
    size_t size = adopted ? px_trace_size(adopted) : 0;
    for (size_t i = 0; i < derived->count; i++) {
        size += derived->results[i].is_done ? derived->results[i].pool.size : 0;
    }
    return size;
}

static result *find(px_derived *derived, px_derivation *derive) {
    for (size_t i = 0, count = derived->count; i < count; i++) {
        if (derived->results[i].derive == derive) {
            return &derived->results[i];
        }
    }
    return NULL;
}

/* Returns a result that is done, or else one that this thread now has to make; NULL for no room. */
static result *wait_or_claim(px_derived *derived, px_derivation *derive) {
    pthread_mutex_lock(&derived->lock);
    result *own = find(derived, derive);
    if (!own && derived->count < MAX_DERIVATIONS) {
        own = &derived->results[derived->count];
        own->derive = derive;
        derived->count++;
    }
    while (own && own->is_running) {
        pthread_cond_wait(&derived->one_has_ended, &derived->lock);
    }
    if (own && !own->is_done) {
        own->is_running = true;
    }
    pthread_mutex_unlock(&derived->lock);
    return own;
}

static void run_derivation(void *context) {
    attempt *work = context;
    work->result->value = work->result->derive(work->trace, &work->result->pool, &work->scratch);
}

static void make(const px_trace *trace, result *own) {
    attempt work = {trace, own, {.budget = trace->pool.budget}};
    own->pool = work.scratch;
    px_error error;
    px_status status = px_attempt(run_derivation, &work, &error);
    px_pool_clear(&work.scratch);
    if (status != PX_OK) {
        px_pool_clear(&own->pool);
    }
    pthread_mutex_lock(&trace->derived->lock);
    own->is_running = false;
    own->is_done = status == PX_OK;
    pthread_cond_broadcast(&trace->derived->one_has_ended);
    pthread_mutex_unlock(&trace->derived->lock);
    px_must(status, &error);
}

const void *px_trace_derived(const px_trace *trace, px_derivation *derive) {
    result *own = find(trace->derived, derive);
    if (!own || !own->is_done) {
        own = wait_or_claim(trace->derived, derive);
    }
    if (!own) {
        px_raise(PX_ERROR_LIMIT, "too many derived structures");
    }
    if (!own->is_done) {
        make(trace, own);
    }
    return own->value;
}

typedef struct preparation {
    const px_trace *trace;
    px_need *needs[2];
} preparation;

static px_status meet_need(void *context, size_t index, px_error *error) {
    (void)error;
    const preparation *work = context;
    work->needs[index](work->trace);
    return PX_OK;
}

bool px_trace_is_worth_threads(const px_trace *trace) {
    return trace->threads > 1 && trace->events.count >= EVENTS_WORTH_A_THREAD;
}

void px_trace_prepare(const px_trace *trace, px_need *first, px_need *second) {
    if (px_trace_is_worth_threads(trace)) {
        px_error ignored;
        px_parallel(2, 2, meet_need, &(preparation){trace, {first, second}}, &ignored);
    }
}
