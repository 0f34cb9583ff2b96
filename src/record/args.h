/* Writes arguments as the journal stores them. */
#pragma once

#include "base/macros.h"
#include "journal/layout.h"

#include <praxino/record.h>
#include <string.h>

enum {
    PX_ARG_WORD_LIMIT = (1 << 20) / 8 + 1
};

/* Most arguments are such, and fit in their head. */
static inline bool px_is_small_integer(const px_record_arg *arg) {
    return PX_LIKELY(arg->type == PX_RECORD_INT &&
                     arg->value.integer == (int32_t)arg->value.integer);
}

/* For any argument but a small integer. */
static inline size_t px_arg_bytes(const px_record_arg *arg) {
    switch (arg->type) {
    case PX_RECORD_INT:
    case PX_RECORD_DOUBLE:
        return sizeof(int64_t);
    case PX_RECORD_STRING:
    case PX_RECORD_JSON:
    case PX_RECORD_INTS: {
        size_t count = arg->count < INT32_MAX ? arg->count : INT32_MAX;
        return !arg->value.data ? 0 : arg->type == PX_RECORD_INTS ? count * sizeof(int64_t) : count;
    }
    default:
        return 0;
    }
}

static inline size_t px_args_words(const px_record_arg *args, size_t count) {
    size_t words = count;
    for (size_t i = 0; i < count; i++) {
        words += px_is_small_integer(&args[i]) ? 0 : px_words_for(px_arg_bytes(&args[i]));
    }
    return words;
}

/* Readers pass over padding, so it needs no store. */
static inline uint64_t *px_put_bytes(uint64_t *out, const void *bytes, size_t size) {
    if (size > 0) {
        memcpy(out, bytes, size);
    }
    return out + px_words_for(size);
}

static inline uint64_t *px_put_arg(uint64_t *out, const px_record_arg *arg) {
    if (px_is_small_integer(arg)) {
        *out = px_arg_head(PX_STORED_INT32, arg->key, (uint32_t)arg->value.integer);
        return out + 1;
    }
    size_t size = px_arg_bytes(arg);
    const void *bytes = arg->value.data;
    px_stored_type type;
    switch (arg->type) {
    case PX_RECORD_INT:
        type = PX_STORED_INT64;
        bytes = &arg->value;
        break;
    case PX_RECORD_DOUBLE:
        type = PX_STORED_DOUBLE;
        bytes = &arg->value;
        break;
    case PX_RECORD_NAME:
        *out = px_arg_head(PX_STORED_NAME, arg->key, (uint32_t)arg->value.integer);
        return out + 1;
    case PX_RECORD_INTS:
        type = PX_STORED_INTS;
        break;
    case PX_RECORD_JSON:
        type = PX_STORED_JSON;
        break;
    default:
        type = PX_STORED_STRING;
        break;
    }
    *out = px_arg_head(type, arg->key, (uint32_t)size);
    return px_put_bytes(out + 1, bytes, size);
}
