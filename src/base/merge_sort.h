/* The sort behind sort.h, for items of up to 8 bytes. It is inlined into its caller, so that the
 * item size and the comparison are constants there. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "base/pool.h"

enum {
    PX_INSERTION_LIMIT = 16,
    PX_FEW_IN = 32, /* One item in so many counts as few. */
};

typedef bool px_goes_before(const void *context, const void *a, const void *b);

PX_INLINE void px_insertion_sort(char *items, size_t count, size_t size, px_goes_before *before,
                                 const void *context) {
    for (size_t i = 1; i < count; i++) {
        _Alignas(int64_t) char item[sizeof(int64_t)];
        memcpy(item, items + i * size, size);
        char *hole = items + i * size;
        for (; hole > items && before(context, item, hole - size); hole -= size) {
            memcpy(hole, hole - size, size);
        }
        memcpy(hole, item, size);
    }
}

/* Merges from the back, so that only the part where the two runs interleave is moved. */
PX_INLINE void px_merge_runs(char *items, char *middle, char *end, char *spare, size_t size,
                             px_goes_before *before, const void *context) {
    size_t low = 0;
    for (size_t high = (size_t)(end - middle) / size; low < high;) {
        size_t probe = (low + high) / 2;
        if (before(context, middle + probe * size, middle - size)) {
            low = probe + 1;
        } else {
            high = probe;
        }
    }
    char *left = middle, *right = spare + low * size, *out = middle + low * size;
    memcpy(spare, middle, low * size);
    while (right > spare && left > items) {
        out -= size;
        if (before(context, right - size, left - size)) {
            left -= size;
            memcpy(out, left, size);
        } else {
            right -= size;
            memcpy(out, right, size);
        }
    }
    memcpy(items, spare, (size_t)(right - spare));
}

PX_INLINE void px_sort_by_halves(px_pool *scratch, char *items, size_t count, size_t size,
                                 px_goes_before *before, const void *context) {
    for (size_t at = 0; at < count; at += PX_INSERTION_LIMIT) {
        px_insertion_sort(items + at * size, PX_MIN((size_t)PX_INSERTION_LIMIT, count - at), size,
                          before, context);
    }
    if (count <= PX_INSERTION_LIMIT) {
        return;
    }
    char *spare = px_pool_resize(scratch, NULL, count / 2 + 1, size);
    for (size_t width = PX_INSERTION_LIMIT; width < count; width *= 2) {
        for (size_t at = 0; at + width < count; at += 2 * width) {
            char *middle = items + (at + width) * size;
            if (before(context, middle, middle - size)) {
                px_merge_runs(items + at * size, middle,
                              items + PX_MIN(at + 2 * width, count) * size, spare, size, before,
                              context);
            }
        }
    }
    px_pool_release(scratch, spare);
}

/* Places each of the few items of the second run by a search, from the last to the first. */
PX_INLINE void px_merge_few(px_pool *scratch, char *items, size_t many, size_t few, size_t size,
                            px_goes_before *before, const void *context) {
    char *spare = memcpy(px_pool_resize(scratch, NULL, few, size), items + many * size, few * size);
    while (few--) {
        size_t low = 0;
        for (size_t high = many; low < high;) {
            size_t probe = (low + high) / 2;
            if (before(context, spare + few * size, items + probe * size)) {
                high = probe;
            } else {
                low = probe + 1;
            }
        }
        memmove(items + (low + few + 1) * size, items + low * size, (many - low) * size);
        memcpy(items + (low + few) * size, spare + few * size, size);
        many = low;
    }
    px_pool_release(scratch, spare);
}

/* Events are mostly in order already, but for a few that a reader adds at the end. */
PX_INLINE void px_merge_sort(px_pool *scratch, char *items, size_t count, size_t size,
                             px_goes_before *before, const void *context) {
    size_t sorted = 1;
    while (sorted < count && !before(context, items + sorted * size, items + (sorted - 1) * size)) {
        sorted++;
    }
    if (sorted >= count) {
        return;
    }
    size_t kept = count - sorted < count / PX_FEW_IN ? sorted : 0;
    px_sort_by_halves(scratch, items + kept * size, count - kept, size, before, context);
    if (kept) {
        px_merge_few(scratch, items, kept, count - kept, size, before, context);
    }
}
