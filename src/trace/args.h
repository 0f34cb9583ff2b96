/* An event's arguments, packed until someone asks for them.
 *
 * Each is two varints: (key << 3 | outer << 2 | type), then its value. A zero byte ends the list,
 * and offset 0 is the empty list. */
#pragma once

#include "trace/trace.h"

typedef enum px_arg_type {
    PX_ARG_INTEGER = 1,
    PX_ARG_STRING = 2, /* The value is the id of the text, unescaped. */
    PX_ARG_JSON = 3,   /* The id of any other value's valid JSON, with no space outside strings. */
} px_arg_type;

typedef struct px_arg {
    px_string key; /* Under today's name. */
    px_arg_type type;
    bool outer; /* A key of the event itself, such as a flow's "id", not of its "args". */
    int64_t value;
} px_arg;

enum {
    PX_ARG_MAX_SIZE = 15
};

static inline char *px_varint_put(char *at, uint64_t value) {
    for (; value >= 0x80; value >>= 7) {
        *at++ = (char)(value | 0x80);
    }
    *at++ = (char)value;
    return at;
}

static inline uint64_t px_varint_take(const char **at) {
    uint64_t value = 0;
    for (unsigned shift = 0;; shift += 7) {
        uint8_t byte = (uint8_t) * (*at)++;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80) {
            return value;
        }
    }
}

/* Writes at most PX_ARG_MAX_SIZE bytes, and returns their end. */
static inline char *px_arg_put(char *at, px_arg arg) {
    at = px_varint_put(at, (uint64_t)arg.key << 3 | (unsigned)arg.outer << 2 | arg.type);
    return px_varint_put(at, (uint64_t)arg.value << 1 ^ (arg.value < 0 ? UINT64_MAX : 0));
}

/* for (const char *at = px_args_of(trace, event); px_args_next(&at, &arg);) */
static inline const char *px_args_of(const px_trace *trace, uint32_t event) {
    return trace->arg_bytes.items + trace->events.args[event];
}

static inline bool px_args_next(const char **at, px_arg *arg) {
    if (!**at) {
        return false;
    }
    uint64_t header = px_varint_take(at);
    uint64_t zigzag = px_varint_take(at);
    *arg = (px_arg){(px_string)(header >> 3), (px_arg_type)(header & 3), header & 4,
                    (int64_t)(zigzag >> 1 ^ -(zigzag & 1))};
    return true;
}

/* These look in "args". `key` may be PX_NONE, which no event has. */
bool px_arg_find(const px_trace *trace, uint32_t event, px_string key, px_arg *arg);

/* They take a number in a string too, and leave `value` alone if there is no such number. */
bool px_arg_integer(const px_trace *trace, uint32_t event, px_string key, int64_t *value);
bool px_arg_real(const px_trace *trace, uint32_t event, px_string key, double *value);

/* Several in one pass. Returns a bit for each of the `count` keys whose number was found. */
unsigned px_arg_integers(const px_trace *trace, uint32_t event, const px_string *keys, size_t count,
                         int64_t *values);

/* The id of a string's text, or of a list's JSON. PX_NONE if it is missing or an integer. */
px_string px_arg_string(const px_trace *trace, uint32_t event, px_string key);

/* Looks among the event's own keys. */
bool px_arg_find_outer(const px_trace *trace, uint32_t event, px_string key, px_arg *arg);
