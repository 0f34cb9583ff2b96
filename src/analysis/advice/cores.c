/* The loop could run, but has no core. That is the job's own doing if it has more threads at work
 * than cores, or uses up its quota. Otherwise it is the machine's, which gets a note and no advice.
 */
#include "analysis/advice/wording.h"

enum {
    LEAST_PERCENT = 10,
    CROWDED_PERCENT = 125, /* Threads that want a core, of the cores. */
    /* A job that gets less of its cores than this also has neighbours to blame. */
    ALONE_PERCENT = 60,
    /* They keep all its threads queued for longer, so it then takes more to make a crowd. */
    CROWDED_AMONG_OTHERS_PERCENT = 200,
    /* The threads of a pool that is far too large sleep between operators, and leave cores idle. */
    OVERSIZED_POOL_RATIO = 2,
    ALONE_WITH_SUCH_A_POOL_PERCENT = 30,
};

/* Means over the time under review, in cores or threads. */
typedef struct usage {
    double native_ready, python_ready, helpers_ready; /* On a core or queued for one. */
    double running;
    double throttled;
    uint32_t native_threads, cores, quota, helpers;
} usage;

static void add_loads(const px_review *review, usage *used) {
    px_coverage reviewed = px_coverage_of(review->scratch, &review->time);
    double covered = 0;
    PX_FOR_EACH (load, &review->sampled->samples->loads) {
        int64_t within = px_coverage_within(&reviewed, load->time.start, load->time.end);
        if (!within) {
            continue;
        }
        double share = (double)within / (double)(load->time.end - load->time.start);
        covered += (double)within;
        used->native_ready += share * ((double)load->running_ns + (double)load->queued_ns);
        used->running += share * (double)load->running_ns;
        used->throttled += share * (double)load->throttled_ns;
        used->native_threads = PX_MAX(used->native_threads, load->threads);
        used->cores = load->cores;
        used->quota = load->quota;
    }
    if (covered > 0) {
        used->native_ready /= covered;
        used->running /= covered;
        used->throttled /= covered;
    }
}

static void add_python_threads(const px_review *review, usage *used) {
    const px_samples *samples = review->sampled->samples;
    const px_weight *before = px_weigh_looks(samples, &review->time, review->scratch);
    double length = (double)px_intervals_length(&review->time);
    px_map helpers = {0};
    PX_FOR_EACH (row, &samples->rows) {
        double share = (double)px_weight_of(before, row).ns / length;
        const px_track *track = &review->trace->tracks.items[row->track];
        if (row->state > PX_STATE_COLLECTING || share <= 0) {
            continue;
        }
        *(track->helper ? &used->helpers_ready : &used->python_ready) += share;
        used->running += row->state == PX_STATE_QUEUED ? 0 : share;
        if (track->helper) {
            px_map_add(review->scratch, &helpers, track->pid, 0);
        }
    }
    used->helpers = (uint32_t)helpers.count;
    if (review->gil_is_contended) { /* Its holder has been named already. */
        used->python_ready = fmin(used->python_ready, 1);
    }
}

static const char *cores_in_words(const px_review *review, uint32_t count) {
    return PX_SENTENCE(review, "%u core%s", count, count == 1 ? "" : "s");
}

/* Whether the operators' own pool is too large, even with nothing else running. */
static bool has_large_pool(const usage *used) {
    return 100 * (used->native_ready + 1) > CROWDED_PERCENT * used->quota;
}

static const char *cure_for_crowd(const px_review *review, const usage *used) {
    if (has_large_pool(used) && used->native_ready + 1 > used->helpers_ready &&
        used->native_ready + 1 > used->python_ready) {
        return PX_SENTENCE(
            review,
            "Call torch.set_num_threads(%u) or set OMP_NUM_THREADS=%u, and use fewer "
            "still if other ranks or loader workers share the cores.",
            used->quota, used->quota);
    }
    if (used->helpers_ready > used->python_ready - 1) {
        return PX_SENTENCE(review,
                           "Its %u helper processes take the cores. Lower the DataLoader's "
                           "num_workers, make their work cheaper, or ask for more cores.",
                           used->helpers);
    }
    return "Other Python threads take the cores. Run fewer at a time, or ask for more cores.";
}

/* If the operators' pool is not at fault, the line to name is that of the other threads. */
static const char *place_of_crowd(const px_review *review, const px_look_set *queued,
                                  const usage *used) {
    px_intervals time = px_time_of_set(review, queued);
    px_look_set others =
                    has_large_pool(used) ? (px_look_set){0} : px_looks_of_others(review, &time),
                ready = {0};
    PX_FOR_EACH (look, &others.looks) {
        if (PX_REASON_BIT((*look)->with_core) & PX_REASONS_RUNNING) {
            px_add_to_set(review, &ready, *look);
        }
    }
    return px_place_of_set(review, ready.ns > queued->ns / 2 ? &ready : queued);
}

static void advise_on_cores(px_review *review, const char *rule, const px_look_set *queued,
                            const usage *used, int64_t saving, const char *why,
                            const char *change) {
    const char *evidence = PX_SENTENCE(
        review, "%s The loop waits for a core for %s %s, %.1f%% of %s%s (%s of %s samples).", why,
        px_mean_time(review, queued->ns), review->per_step, px_share(review, queued->ns),
        review->the_step, review->device_work.count ? ", with the GPU idle" : "",
        px_readable_count((int64_t)queued->looks.count).text,
        px_readable_count((int64_t)review->sampled->looks.count).text);
    px_advise(review, (px_advice){rule, saving, evidence, change,
                                  place_of_crowd(review, queued, used), .event = PX_NONE});
}

/* Returns whether it found the job itself at fault. */
static bool review_usage(px_review *review, const px_look_set *queued, const usage *used) {
    double ready = used->native_ready + used->python_ready + used->helpers_ready;
    if (used->quota && used->throttled * (double)review->total > (double)queued->ns / 3) {
        const char *why = PX_SENTENCE(
            review, "The job keeps using up its CPU quota of at most %s, and the kernel pauses it.",
            cores_in_words(review, used->quota));
        const char *change = PX_SENTENCE(review, "Raise the container's CPU limit.%s%s",
                                         ready > used->quota ? " " : "",
                                         ready > used->quota ? cure_for_crowd(review, used) : "");
        advise_on_cores(review, "cpu-quota", queued, used, queued->ns, why, change);
        return true;
    }
    bool is_oversized =
        has_large_pool(used) && used->native_threads > OVERSIZED_POOL_RATIO * used->quota;
    unsigned alone_percent = is_oversized ? ALONE_WITH_SUCH_A_POOL_PERCENT : ALONE_PERCENT;
    bool is_alone = 100 * used->running >= alone_percent * used->quota;
    if (!used->quota ||
        100 * ready <= (is_alone ? CROWDED_PERCENT : CROWDED_AMONG_OTHERS_PERCENT) * used->quota) {
        return false;
    }
    int64_t saving =
        is_alone ? queued->ns : (int64_t)((double)queued->ns * (1 - used->quota / ready));
    const char *pool =
        !has_large_pool(used)
            ? ""
            : PX_SENTENCE(review, " Besides Python's, %u threads run, such as OpenMP's.",
                          used->native_threads);
    const char *why =
        PX_SENTENCE(review, "The job has %s, but on average %.1f of its threads want one.%s",
                    cores_in_words(review, used->quota), ready, pool);
    advise_on_cores(review, "too-many-threads", queued, used, saving, why,
                    cure_for_crowd(review, used));
    return true;
}

void px_rule_cores(px_review *review) {
    if (!review->sampled->queued) {
        return;
    }
    px_look_set open = px_looks_in(review, &review->idle, ~0U), queued = {0};
    PX_FOR_EACH (look, &open.looks) {
        if ((*look)->reason == PX_REASON_DESCHEDULED) {
            px_add_to_set(review, &queued, *look);
        }
    }
    if (queued.looks.count < PX_LEAST_LOOKS || !px_exceeds(review, queued.ns, LEAST_PERCENT)) {
        return;
    }
    usage used = {0};
    add_loads(review, &used);
    add_python_threads(review, &used);
    if (!review_usage(review, &queued, &used)) {
        px_table_note(
            review->table,
            "the machine was busy: other processes kept the loop from a core for %.0f%% "
            "of %s, which adds to all of its times",
            px_share(review, review->gil_is_contended ? queued.ns : review->sampled->queued),
            review->the_step);
    }
}
