#include "trace/trace.h"

#include <stdlib.h>

#include "base/text.h"
#include "trace/derived.h"
#include "trace/outline.h"

void px_trace_free(px_trace *trace) {
    if (trace) {
        if (trace->detail) {
            trace->detail->free(trace->detail);
        }
        px_derived_free(trace->derived);
        px_pool_clear(&trace->pool);
        free(trace);
    }
}

size_t px_trace_size(const px_trace *trace) {
    size_t size = trace->pool.size + px_derived_size(trace->derived);
    const px_trace *kept[] = {trace->detail ? trace->detail->excerpt : NULL,
                              trace->detail ? trace->detail->whole : NULL};
    for (size_t i = 0; i < PX_COUNT_OF(kept); i++) {
        size += kept[i] ? kept[i]->pool.size + px_derived_size(kept[i]->derived) : 0;
    }
    return size;
}

px_string px_trace_find(const px_trace *trace, const char *text) {
    return px_strings_find(&trace->strings, text, strlen(text));
}

const char *px_trace_metadata(const px_trace *trace, const char *key) {
    PX_FOR_EACH (entry, &trace->metadata) {
        if (px_equal(px_trace_text(trace, entry->key), key)) {
            return px_trace_text(trace, entry->json);
        }
    }
    return NULL;
}

enum {
    ROLES_AT_ONCE = 128
};

/* `roles` must not be empty. It tests their range, of which the compiler can make vector code. */
static bool may_hold(const uint8_t *block, unsigned roles) {
    uint8_t lowest = (uint8_t)__builtin_ctz(roles), nearest = UINT8_MAX;
    for (size_t i = 0; i < ROLES_AT_ONCE; i++) {
        uint8_t above = (uint8_t)(block[i] - lowest);
        nearest = PX_MIN(nearest, above);
    }
    return nearest <= 31 - __builtin_clz(roles) - lowest;
}

px_indices px_trace_events(const px_trace *trace, unsigned roles, px_pool *pool) {
    px_indices found = {.capacity = 1}; /* The loop below writes one item past the last. */
    for (unsigned role = 0; role < PX_ROLE_COUNT; role++) {
        found.capacity += roles & PX_ROLE_BIT(role) ? trace->role_count[role] : 0;
    }
    found.items = px_pool_resize(pool, NULL, found.capacity, sizeof *found.items);
    const uint8_t *role = trace->events.role;
    /* Events of one role mostly stand together, so most blocks can be passed over. */
    for (size_t first = 0; first < trace->events.count && found.count + 1 < found.capacity;
         first += ROLES_AT_ONCE) {
        size_t end = PX_MIN(first + ROLES_AT_ONCE, trace->events.count);
        if (end - first == ROLES_AT_ONCE && !may_hold(role + first, roles)) {
            continue;
        }
        for (size_t event = first; event < end; event++) {
            found.items[found.count] = (uint32_t)event;
            found.count += roles >> role[event] & 1;
        }
    }
    return found;
}

px_indices px_trace_events_with(const px_trace *trace, unsigned roles, px_trait trait,
                                px_pool *pool) {
    px_indices found = px_trace_events(trace, px_trace_has(trace, trait) ? roles : 0, pool);
    size_t kept = 0;
    PX_FOR_EACH (event, &found) {
        found.items[kept] = *event;
        kept += px_event_has(trace, *event, trait);
    }
    found.count = kept;
    found.capacity = kept + 1;
    found.items = px_pool_resize(pool, found.items, found.capacity, sizeof *found.items);
    return found;
}
