/* Rules about how much of a GPU the job uses: its tensor cores and its memory. */
#include "analysis/advice/place.h"
#include "analysis/worker/devices.h"
#include "analysis/worker/tensor_cores.h"
#include "trace/args.h"
#include "trace/threads.h"

enum {
    LEAST_PERCENT = 3,
    FULL_PERCENT = 90,
    FIRST_WITH_TENSOR_CORES = 7,
    DEVICE_TYPE_CUDA = 1,
    DEVICE_TYPE_HIP = 6,
};

static bool has_narrow_inputs(const px_trace *trace, uint32_t event) {
    px_string list = px_arg_string(trace, event, PX_S_INPUT_TYPE);
    const char *types = list == PX_NONE ? "" : px_trace_text(trace, list);
    return strstr(types, "Half") || strstr(types, "BFloat16") || strstr(types, "Float8");
}

/* By node: whether it is, or lies in, an innermost eligible operator that works in full precision.
 */
static const bool *find_candidates(const px_review *review, const px_tensor_cores *cores) {
    const px_tree *tree = review->tree;
    bool *candidate = PX_NEW(review->scratch, bool, tree->count);
    for (uint32_t node = 0; node < tree->count; node++) {
        candidate[node] = cores->eligible[node] == PX_ELIGIBLE_ITSELF
                              ? !has_narrow_inputs(review->trace, tree->event[node])
                              : tree->parent[node] != PX_NONE && candidate[tree->parent[node]];
    }
    return candidate;
}

static bool uses_tensor_cores(const px_review *review) {
    const px_trace *trace = review->trace;
    PX_FOR_EACH (work, &review->device_work) {
        if (px_event_has(trace, *work, PX_TRAIT_TENSOR_CORES) && trace->events.duration[*work]) {
            return true;
        }
    }
    return false;
}

/* The most that a generation's tensor cores outrun its FP32 units, by the makers' peak rates. */
static int tensor_core_speedup(int64_t compute_major) {
    return compute_major <= 7 ? 8 : compute_major <= 9 ? 16 : 32;
}

bool px_is_awaited(const px_review *review, const uint32_t *work, const px_intervals *blocked) {
    const px_trace *trace = review->trace;
    int64_t end = px_event_end(trace, *work);
    uint32_t launch =
        work == &PX_LAST(&review->device_work) ? PX_NONE : px_launch_of(review->links, work[1]);
    return launch == PX_NONE || trace->events.start[launch] < end ||
           px_intervals_hold(blocked, end - 1);
}

/* The least that the steps would take with the fastest of GPUs: the host's operators and loading,
 * less its runtime calls, in which it may have waited. */
static int64_t host_work(const px_review *review) {
    const px_trace *trace = review->trace;
    const px_tree *tree = review->tree;
    const uint8_t *threads = px_trace_threads(trace);
    const unsigned roles = PX_ROLE_BIT(PX_ROLE_OPERATOR) | PX_ROLE_BIT(PX_ROLE_LOADER);
    const uint32_t *launch = tree->launches.items, *end = launch + tree->launches.count;
    int64_t work = 0;
    for (uint32_t node = 0; node < tree->count;) {
        uint32_t event = tree->event[node];
        bool is_work = px_event_is(trace, event, roles);
        bool counts = is_work && threads[trace->events.track[event]] != PX_THREAD_BACKGROUND &&
                      px_reviewed(review, event);
        node = is_work ? tree->after[node] : node + 1;
        work += counts ? trace->events.duration[event] : 0;
        for (; launch < end && px_node_of(tree, *launch) < node; launch++) {
            work -= counts ? trace->events.duration[*launch] : 0;
        }
    }
    return work;
}

void px_rule_mixed_precision(px_review *review) {
    const px_trace *trace = review->trace;
    if (review->starved || !review->parts[PX_PART_KERNEL] || uses_tensor_cores(review)) {
        return;
    }
    const bool *candidate = find_candidates(review, px_trace_tensor_cores(trace));
    px_indices kernels = {0}, calls;
    px_intervals blocked = px_blocked_time(review, &calls);
    px_places places = {0};
    int64_t eligible = 0, owned = 0, newest = 0;
    PX_FOR_EACH (work, &review->device_work) {
        uint32_t node = px_node_of_activity(review->tree, review->links, *work);
        if (node == PX_NONE || trace->events.role[*work] != PX_ROLE_KERNEL) {
            continue;
        }
        int64_t duration = trace->events.duration[*work], id;
        int64_t major = candidate[node] && px_activity_device(trace, *work, &id)
                            ? px_trace_device(trace, id)->compute_major
                            : 0;
        owned += duration;
        if (major >= FIRST_WITH_TENSOR_CORES) {
            newest = PX_MAX(newest, major);
            eligible += duration;
            if (px_is_awaited(review, work, &blocked)) {
                PX_PUSH(review->scratch, &kernels, *work);
            }
            px_places_add(review, &places, *work, duration);
        }
    }
    px_intervals time = px_time_of(review, &kernels);
    int64_t spent = px_intervals_length(&time),
            saving = spent - spent / tensor_core_speedup(newest);
    int64_t room =
        px_exceeds(review, saving, LEAST_PERCENT) ? review->total - host_work(review) : saving;
    bool host_limits = room < saving;
    saving = PX_MIN(saving, room);
    if (!px_exceeds(review, saving, LEAST_PERCENT)) {
        return;
    }
    const char *evidence = PX_SENTENCE(
        review,
        "No kernel's name shows tensor cores, yet %.1f%% of the operators' kernel time (%s %s) is "
        "in matrix products and convolutions that could use them, at up to %d times the speed.%s",
        100 * (double)eligible / (double)owned, px_mean_time(review, eligible), review->per_step,
        tensor_core_speedup(newest), host_limits ? " The host's own work limits the gain." : "");
    px_advise(review, (px_advice){"mixed-precision", saving, evidence,
                                  "Use mixed precision: run the forward pass under torch.autocast.",
                                  .event = px_heaviest_place(review, &places)});
}

void px_rule_memory(px_review *review) {
    const px_trace *trace = review->trace;
    const px_string keys[] = {px_trace_find(trace, "Device Type"),
                              px_trace_find(trace, "Device Id"),
                              px_trace_find(trace, "Total Allocated")};
    px_indices records = px_selected_events(review->query, PX_ROLE_BIT(PX_ROLE_MEMORY));
    struct {
        double percent;
        int64_t id, bytes, size;
        uint32_t record;
    } peak = {.percent = FULL_PERCENT, .record = PX_NONE};
    PX_FOR_EACH (record, &records) {
        int64_t values[PX_COUNT_OF(keys)] = {0};
        unsigned found = px_arg_integers(trace, *record, keys, PX_COUNT_OF(keys), values);
        int64_t type = values[0], id = values[1], bytes = values[2];
        if (found != (1U << PX_COUNT_OF(keys)) - 1 ||
            (type != DEVICE_TYPE_CUDA && type != DEVICE_TYPE_HIP)) {
            continue;
        }
        int64_t size = px_trace_device(trace, id)->memory_bytes;
        double percent = size > 0 ? 100 * (double)bytes / (double)size : 0;
        if (percent > peak.percent) {
            peak = (__typeof__(peak)){percent, id, bytes, size, *record};
        }
    }
    if (peak.record == PX_NONE) {
        return;
    }
    const char *evidence = PX_SENTENCE(review, "GPU %lld peaks at %s allocated, %.1f%% of its %s.",
                                       (long long)peak.id, px_readable_bytes(peak.bytes).text,
                                       peak.percent, px_readable_bytes(peak.size).text);
    const char *change = PX_SENTENCE(review,
                                     "To stay clear of running out, use activation checkpointing "
                                     "(torch.utils.checkpoint)%s. `praxino memory` has more.",
                                     uses_tensor_cores(review) ? "" : " or mixed precision");
    review->memory_is_full = true;
    px_advise(review,
              (px_advice){"gpu-memory", PX_SAVING_UNKNOWN, evidence, change, .event = peak.record});
}
