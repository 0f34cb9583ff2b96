#include "live/record.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/text.h"
#include "journal/place.h"
#include "journal/samples.h"
#include "live/collect.h"
#include "live/prune.h"
#include "live/sampler/sampling.h"
#include "live/tally.h"

enum {
    LOOK_EVERY_MS = 1000
};

typedef struct watcher {
    const px_record_request *request;
    const px_listener *listener;
    px_recording recording;
    px_ring_watch *rings; /* May be NULL. */
    px_tally tally;
    px_pruning pruning;
    bool told_of_gap, told_of_cutoff;
} watcher;

static void tell_of_cutoff(watcher *self) {
    px_cutoff cutoff = self->tally.cutoff;
    if (!cutoff && !self->told_of_gap && (self->tally.has_gap || self->pruning.removed)) {
        self->told_of_gap = true;
        self->listener->warn(
            "the trace has reached its size limit of %s (--max-size); it keeps the "
            "time of every step, and the detail of the first and the latest",
            px_readable_bytes((int64_t)self->recording.max_size).text);
    }
    if (!cutoff || self->told_of_cutoff) {
        return;
    }
    self->told_of_cutoff = true;
    uint64_t limit = self->recording.max_size;
    if (cutoff != PX_CUTOFF_MAX_SIZE) {
        self->listener->warn(
            "%s, and later events are dropped",
            cutoff == PX_CUTOFF_DISK_FULL    ? "the disk is full or its quota is exceeded"
            : cutoff == PX_CUTOFF_FILE_LIMIT ? "the trace has reached the limit of ulimit -f"
                                             : "the trace can no longer be written");
        return;
    }
    bool is_for_the_disk = !self->request->max_size && limit < PX_DEFAULT_MAX_SIZE;
    self->listener->warn("the trace has reached its size limit of %s, and later events are "
                         "dropped; %s, or record less with --skip and --steps",
                         px_readable_bytes((int64_t)limit).text,
                         is_for_the_disk
                             ? "that is half of what was free on the disk, so free some space"
                             : "raise --max-size");
}

/* Returns whether the command has ended. */
static bool wait_a_while(const watcher *self, px_child *child, int milliseconds) {
    if (!self->rings) {
        return px_child_wait(child, milliseconds);
    }
    for (; milliseconds > 0; milliseconds -= PX_RING_LOOK_MS) {
        if (px_child_wait(child, PX_RING_LOOK_MS)) {
            return true;
        }
        px_ring_watch_look(self->rings);
    }
    return false;
}

/* Returns when the command has ended. */
static void watch(watcher *self, px_child *child) {
    /* A long job can leave thousands of journals, so the looks grow rarer. */
    while (!wait_a_while(self, child, (int)PX_MIN(LOOK_EVERY_MS + 5 * self->tally.files, 60000))) {
        if (!self->told_of_cutoff) {
            px_tally_folder(&self->recording, &self->tally);
            px_prune_helpers(&self->pruning, &self->recording, self->tally.worker);
            tell_of_cutoff(self);
        }
    }
}

/* A folder that was renamed holds the trace, unless later processes have made the old one again. */
static void follow_rename(watcher *self) {
    px_recording moved = self->recording;
    if (!px_recording_follow_folder(&moved)) {
        return;
    }
    px_tally_folder(&moved, &self->tally);
    if (!self->tally.files && !self->tally.traces) {
        return;
    }
    self->listener->warn("%s was renamed to %s while the command ran", self->recording.shown,
                         moved.shown);
    px_tally_folder(&self->recording, &self->tally);
    if (!self->tally.traces) {
        self->recording = moved;
    }
}

static void take_stock(watcher *self) {
    size_t cleared = self->rings ? px_ring_watch_finish(self->rings) : 0;
    follow_rename(self);
    px_error error;
    if (access(self->recording.folder, F_OK) == 0 &&
        px_journal_collect(self->recording.folder, &error) != PX_OK) {
        self->listener->warn("%s", error.message);
    }
    px_tally_finally(&self->recording, cleared + self->pruning.removed, &self->tally);
    tell_of_cutoff(self);
}

static void explain_missing(const px_tally *tally, px_record_outcome *outcome) {
    for (px_cause cause = 0; cause < PX_CAUSE_COUNT; cause++) {
        size_t used = strlen(outcome->why_missing);
        if (tally->missing[cause]) {
            snprintf(outcome->why_missing + used, sizeof outcome->why_missing - used, "%s%s",
                     used ? "; and " : "", px_cause_text(cause));
        }
    }
}

static const char all_skipped[] =
    "the command made no more steps than --skip lets go by; it counts ProfilerStep#N ranges, an "
    "optimizer's steps or a model's calls, but not calls of forward() or of a compiled function";

/* Such a command may still leave a journal, with its compilations. */
static bool is_all_skipped(const px_recording *recording, const px_record_request *asked) {
    return strstr(asked->torch_settings, "skip=") && px_recording_reached(recording, "torch") &&
           !px_recording_reached(recording, "window") &&
           !px_recording_reached(recording, "fallback") &&
           !px_recording_reached(recording, "failure");
}

static const char *why_nothing(const px_recording *recording, const px_record_request *asked) {
    if (px_recording_reached(recording, "fallback")) {
        return "torch.profiler, which collected in place of our hooks, saw no operator on the main "
               "thread, or the command died before its trace was written";
    }
    if (px_recording_reached(recording, "failure")) {
        return "PyTorch's hooks could not be set up; `praxino doctor` tells more";
    }
    if (px_recording_reached(recording, "torch")) {
        return strstr(asked->torch_settings, "skip=") ? all_skipped
                                                      : "PyTorch was imported, but ran no operator";
    }
    if (px_recording_reached(recording, "python")) {
        return "Python ran, but never imported torch";
    }
    return "the command used neither CUDA nor NVTX, made no event through libpraxino-record, and "
           "started no Python that reads PYTHONPATH (-E, -I and -S keep it from doing so)";
}

static px_sampling *start_sampling(const watcher *self, pid_t child) {
    const px_record_request *asked = self->request;
    uint64_t limit = asked->ring.size ? asked->ring.size : self->recording.max_size;
    uint64_t share = px_share_of_samples(limit);
    const px_sampling_request request = {
        .rate = asked->sample_rate,
        .roots = &child,
        .root_count = 1,
        .folder = self->recording.folder,
        .recording = self->recording.id,
        .awaits_journals = strstr(asked->torch_settings, "skip="),
        .flags = strstr(asked->torch_settings, "steps=") ? PX_SAMPLES_END_WITH_EVENTS : 0,
        .max_size = asked->ring.size ? 0 : share,
        .ring_size = asked->ring.size ? share : 0};
    return px_sampling_start(&request, self->listener);
}

px_status px_record(const px_record_request *request, const px_listener *listener,
                    px_record_outcome *outcome, px_error *error) {
    *outcome = (px_record_outcome){0};
    px_status status = px_recording_add_backends(request->cuda, request->backend, listener, error);
    if (status != PX_OK) {
        return status;
    }
    if (request->cuda_syncs) {
        setenv("PRAXINO_CUDA_SYNCS", "1", 1);
    }
    if (request->on_demand) {
        if ((status = px_recording_set_up_on_demand(request->max_size, error)) == PX_OK) {
            px_child_become(&outcome->child, request->command);
        }
        return status;
    }
    watcher self = {.request = request, .listener = listener};
    status = px_recording_set_up(&self.recording, request->output,
                                 px_ring_saves_traces(&request->ring) ? "latest" : NULL,
                                 request->max_size, request->torch_settings, error);
    if (status != PX_OK) {
        return status;
    }
    px_pool pool = {0};
    self.rings = px_ring_watch_start(&request->ring, &self.recording, listener, &pool);
    if (request->sample_rate && !request->ring.size) {
        px_recording_charge(&self.recording, (int64_t)px_share_of_samples(self.recording.max_size));
    }
    status = px_child_start(&outcome->child, request->command, error);
    if (status == PX_OK) {
        px_sampling *sampling = start_sampling(&self, outcome->child.pid);
        watch(&self, &outcome->child);
        /* A job that uses PyTorch and has no journal is better told why. */
        bool uses_torch = px_recording_reached(&self.recording, "torch") &&
                          !strstr(request->torch_settings, "minimal=");
        size_t sampled_alone =
            px_sampling_finish(sampling, uses_torch ? PX_DROP_STRAYS : PX_KEEP_LASTING_STRAYS);
        take_stock(&self);
        explain_missing(&self.tally, outcome);
        outcome->has_trace = self.tally.traces + sampled_alone > 0;
        if (!outcome->has_trace && !outcome->why_missing[0]) {
            snprintf(outcome->why_missing, sizeof outcome->why_missing, "%s",
                     why_nothing(&self.recording, request));
        }
        if (outcome->has_trace && !outcome->why_missing[0] &&
            is_all_skipped(&self.recording, request)) {
            snprintf(outcome->why_missing, sizeof outcome->why_missing, "%s", all_skipped);
        }
        memcpy(outcome->folder, self.recording.shown, sizeof outcome->folder);
    }
    px_pool_clear(&pool);
    px_recording_clean_up(&self.recording);
    return status;
}
