#include "trace/args.h"

#include "base/text.h"
#include "trace/json.h"

static inline bool find(const px_trace *trace, uint32_t event, px_string key, bool outer,
                        px_arg *arg) {
    for (const char *at = px_args_of(trace, event); px_args_next(&at, arg);) {
        if (arg->key == key && arg->outer == outer) {
            return true;
        }
    }
    return false;
}

bool px_arg_find(const px_trace *trace, uint32_t event, px_string key, px_arg *arg) {
    return find(trace, event, key, false, arg);
}

bool px_arg_find_outer(const px_trace *trace, uint32_t event, px_string key, px_arg *arg) {
    return find(trace, event, key, true, arg);
}

static inline bool take_integer(const px_trace *trace, px_arg arg, int64_t *value) {
    if (arg.type == PX_ARG_INTEGER) {
        *value = arg.value;
        return true;
    }
    return px_whole_number(px_trace_text(trace, (px_string)arg.value), value);
}

bool px_arg_integer(const px_trace *trace, uint32_t event, px_string key, int64_t *value) {
    px_arg arg;
    return find(trace, event, key, false, &arg) && take_integer(trace, arg, value);
}

unsigned px_arg_integers(const px_trace *trace, uint32_t event, const px_string *keys, size_t count,
                         int64_t *values) {
    unsigned seen = 0, found = 0;
    px_arg arg;
    for (const char *at = px_args_of(trace, event); px_args_next(&at, &arg);) {
        for (size_t i = 0; i < count; i++) {
            if (arg.key == keys[i] && !arg.outer && !(seen >> i & 1)) {
                seen |= 1U << i;
                found |= (unsigned)take_integer(trace, arg, &values[i]) << i;
                break;
            }
        }
    }
    return found;
}

bool px_arg_real(const px_trace *trace, uint32_t event, px_string key, double *value) {
    px_arg arg;
    if (!find(trace, event, key, false, &arg)) {
        return false;
    }
    if (arg.type == PX_ARG_INTEGER) {
        *value = (double)arg.value;
        return true;
    }
    return px_parse_real(px_trace_text(trace, (px_string)arg.value), value);
}

px_string px_arg_string(const px_trace *trace, uint32_t event, px_string key) {
    px_arg arg;
    bool found = find(trace, event, key, false, &arg) && arg.type != PX_ARG_INTEGER;
    return found ? (px_string)arg.value : PX_NONE;
}
