#include "analysis/worker/memory_log.h"

#include <inttypes.h>
#include <stdlib.h>
#include <strings.h>

#include "analysis/worker/devices.h"
#include "analysis/worker/groups.h"
#include "base/sort.h"
#include "trace/args.h"

/* PyTorch's numbers for kinds of device. */
enum {
    DEVICE_CPU = 0,
    DEVICE_CUDA = 1,
    DEVICE_HIP = 6,
};

typedef struct log_key {
    int64_t type, id;
    int64_t helper; /* The helper's pid, as a string id; -1 for the worker itself. */
} log_key;

enum {
    BYTES,
    ADDRESS,
    ALLOCATED,
    RESERVED,
    TYPE,
    ID,
    FIELD_COUNT
};

static px_memory_record decode(const px_trace *trace, const px_string *keys, uint32_t event,
                               log_key *log) {
    int64_t fields[FIELD_COUNT] = {[ALLOCATED] = -1, [RESERVED] = -1, [TYPE] = DEVICE_CPU};
    unsigned found = px_arg_integers(trace, event, keys, FIELD_COUNT, fields);
    const px_track *track = &trace->tracks.items[trace->events.track[event]];
    *log = (log_key){fields[TYPE] == DEVICE_HIP ? DEVICE_CUDA : fields[TYPE],
                     fields[TYPE] == DEVICE_CPU ? 0 : fields[ID],
                     track->helper ? (int64_t)track->pid : -1};
    return (px_memory_record){.event = event,
                              .bytes = fields[BYTES],
                              .address = fields[ADDRESS],
                              .allocated = fields[ALLOCATED],
                              .reserved = fields[RESERVED],
                              .has_address = found >> ADDRESS & 1};
}

static void describe(const px_query *query, log_key key, px_memory_log *log) {
    if (key.type == DEVICE_CPU) {
        log->device = "CPU";
        log->is_cpu = true;
    } else if (key.type == DEVICE_CUDA) {
        log->device = px_pool_printf(query->scratch, "GPU%" PRId64, key.id);
        log->capacity = PX_MAX(px_trace_device(query->trace, key.id)->memory_bytes, 0);
    } else {
        log->device = px_pool_printf(query->scratch, "%" PRId64 ":%" PRId64, key.type, key.id);
    }
    if (key.helper >= 0) {
        log->device = px_pool_printf(query->scratch, "%s (process %s)", log->device,
                                     px_trace_text(query->trace, (px_string)key.helper));
    }
}

/* The [memory] records and the failed requests, by time. */
static px_indices events_in_order(const px_query *query) {
    const px_trace *trace = query->trace;
    px_indices events = px_trace_events(trace, PX_ROLE_BIT(PX_ROLE_MEMORY), query->scratch);
    for (uint32_t event = 0; event < trace->events.count; event++) {
        if (trace->events.name[event] == PX_S_OUT_OF_MEMORY && trace->events.phase[event] != 'X' &&
            !(trace->events.flags[event] & (PX_EVENT_IGNORED | PX_EVENT_NO_START)) &&
            px_selected(query, event)) {
            PX_PUSH(query->scratch, &events, event);
        }
    }
    px_sort_by_key(query->scratch, events.items, events.count, trace->events.start);
    return events;
}

static void note_failure(const px_trace *trace, px_memory_log *log, px_memory_record request) {
    if (!log->failure.happened) {
        log->failure =
            (px_memory_failure){true, trace->events.start[request.event] - trace->first_ns,
                                request.bytes, request.allocated, log->records.count};
    }
}

/* A DataLoader's batch lies in shared memory, whose allocator reports 0 as the CPU's total. */
static void forget_false_totals(px_memory_log *log) {
    int64_t total = -1;
    PX_FOR_EACH (record, &log->records) {
        bool is_shared = record->bytes > 0
                             ? record->reserved == record->bytes
                             : record->reserved == 0 && total > 0 && total != -record->bytes;
        if (record->allocated == 0 && record->bytes && is_shared) {
            record->allocated = record->reserved = -1;
        }
        total = record->allocated < 0 ? total : record->allocated;
    }
}

static px_memory_logs read_logs(const px_query *query) {
    const px_trace *trace = query->trace;
    const px_string keys[FIELD_COUNT] = {
        px_trace_find(trace, "Bytes"),           px_trace_find(trace, "Addr"),
        px_trace_find(trace, "Total Allocated"), px_trace_find(trace, "Total Reserved"),
        px_trace_find(trace, "Device Type"),     px_trace_find(trace, "Device Id")};
    px_indices events = events_in_order(query);
    px_memory_logs logs = {0};
    px_groups devices = {0};
    __int128 moved = 0;
    PX_FOR_EACH (event, &events) {
        log_key key;
        px_memory_record record = decode(trace, keys, *event, &key);
        if (key.helper >= 0 && !query->selection->children) {
            continue;
        }
        px_memory_log *log = PX_GROUP(query->scratch, &devices, &logs, key);
        if (!log->device) {
            describe(query, key, log);
        }
        if (trace->events.role[*event] != PX_ROLE_MEMORY) {
            note_failure(trace, log, record);
            continue;
        }
        moved += record.bytes < 0 ? -(__int128)record.bytes : record.bytes;
        PX_PUSH(query->scratch, &log->records, record);
    }
    if (moved > INT64_MAX) {
        px_raise(PX_ERROR_LIMIT, "the memory records add up to more than the limit of 8 EiB");
    }
    return logs;
}

static void add_level(const px_query *query, px_memory_log *log, const px_memory_record *record,
                      int64_t time) {
    PX_PUSH(query->scratch, &log->levels,
            (px_memory_level){time - query->trace->first_ns, record->allocated, record->reserved,
                              (size_t)(record - log->records.items) + 1});
}

static void find_levels(const px_query *query, px_memory_log *log) {
    const px_intervals *chosen = &query->selection->host_time;
    const px_memory_record *held = NULL;
    size_t next = 0;
    PX_FOR_EACH (record, &log->records) {
        int64_t time = query->trace->events.start[record->event];
        if (record->allocated < 0) {
            continue;
        }
        for (; next < chosen->count && chosen->items[next].start <= time; next++) {
            if (held && chosen->items[next].start < time) {
                add_level(query, log, held, chosen->items[next].start);
            }
        }
        if (px_selected(query, record->event)) {
            add_level(query, log, record, time);
        }
        held = record;
    }
    if (held && next < chosen->count && chosen->items[next].start <= query->trace->last_ns) {
        add_level(query, log, held, chosen->items[next].start);
    }
    PX_FOR_EACH (level, &log->levels) {
        log->peak = !log->peak || level->allocated > log->peak->allocated ? level : log->peak;
    }
}

static int by_device(const void *a, const void *b) {
    return strverscmp(((const px_memory_log *)a)->device, ((const px_memory_log *)b)->device);
}

px_memory_logs px_memory_logs_of(const px_query *query, px_table *table) {
    px_memory_logs logs = read_logs(query);
    if (!logs.count) {
        return logs;
    }
    qsort(logs.items, logs.count, sizeof *logs.items, by_device);
    const char *wanted = px_request_text(query->request, "device");
    px_bytes others = {0};
    size_t kept = 0;
    PX_FOR_EACH (log, &logs) {
        if (wanted && strcasecmp(wanted, log->device) != 0) {
            px_bytes_printf(query->scratch, &others, "%s%s", others.count ? ", " : "", log->device);
        } else {
            if (log->is_cpu) {
                forget_false_totals(log);
            }
            find_levels(query, log);
            logs.items[kept++] = *log;
        }
    }
    logs.count = kept;
    if (!kept) {
        px_table_warn(table, "the trace has no memory records of %s, only of %s", wanted,
                      others.items);
    }
    return logs;
}

void px_explain_memory(const px_query *query, px_table *table, const char *otherwise) {
    const unsigned records = PX_ROLE_BIT(PX_ROLE_MEMORY);
    if (otherwise && !table->row_count && !table->notes.count &&
        px_selected_events(query, records).count) {
        px_table_note(table, "no rows: %s", otherwise);
    }
    px_explain_selection(query, table, records);
}
