#include "live/sampler/encoder.h"

#include "journal/samples.h"
#include "live/sampler/records.h"

static void put(px_sample_encoder *self, uint64_t value) {
    px_put_sample_number(&self->pool, &self->records, value);
}

static void begin(px_sample_encoder *self, px_sample_record kind, uint64_t value) {
    put(self, value << PX_SAMPLE_KIND_BITS | kind);
}

static uint32_t number_text(px_sample_encoder *self, const char *text) {
    size_t count = self->texts.entries.count, size = strlen(text);
    px_string id = px_strings_add(&self->pool, &self->texts, text, size);
    if (id == count) {
        begin(self, PX_SAMPLE_TEXT, size);
        px_bytes_add(&self->pool, &self->records, text, size);
    }
    return id + 1;
}

static uint32_t number_frame(px_sample_encoder *self, const px_strings *texts,
                             const px_source_line *line) {
    size_t count = self->frames.entries.count;
    px_string id = px_strings_add(&self->pool, &self->frames, (const char *)line, sizeof *line);
    if (id == count) {
        bool is_own;
        uint32_t file = number_text(
            self, px_short_source_path(&self->roots, px_strings_text(texts, line->file), &is_own));
        uint32_t function = number_text(self, px_strings_text(texts, line->function));
        begin(self, PX_SAMPLE_FRAME, (uint64_t)line->line);
        put(self, file);
        put(self, function);
        put(self, is_own);
    }
    return id + 1;
}

/* The outer frames are mostly those of the stack before, and need no search. */
static uint32_t number_stack(px_sample_encoder *self, const px_strings *texts,
                             const px_stack *stack) {
    size_t same = 0;
    while (same < PX_MIN(stack->lines.count, self->last_stack.count) &&
           !memcmp(&stack->lines.items[same], &self->last_stack.items[same].line,
                   sizeof(px_source_line))) {
        same++;
    }
    self->last_stack.count = same;
    uint32_t caller = same ? PX_LAST(&self->last_stack).site : 0;
    for (size_t i = same; i < stack->lines.count; i++) {
        const px_source_line *line = &stack->lines.items[i];
        uint32_t frame = number_frame(self, texts, line), next = (uint32_t)self->sites.count + 1;
        uint32_t site = px_map_add(&self->pool, &self->sites, px_key_pair(caller, frame), next);
        if (site == next) {
            begin(self, PX_SAMPLE_SITE, frame);
            put(self, caller ? site - caller : 0);
        }
        PX_PUSH(&self->pool, &self->last_stack, (px_encoded_frame){*line, site});
        caller = site;
    }
    return caller;
}

/* A target only drops threads and adds new ones at the end, so one pass matches them. */
static void encode_threads(px_sample_encoder *self, const px_target *target) {
    self->old_threads.count = 0;
    PX_FOR_EACH (thread, &self->threads) {
        PX_PUSH(&self->pool, &self->old_threads, *thread);
    }
    self->threads.count = 0;
    const px_encoded_thread *old = self->old_threads.items;
    size_t at = 0, count = self->old_threads.count;
    PX_FOR_EACH (thread, &target->threads) {
        for (; at < count && old[at].tid != thread->python.tid; at++) {
            begin(self, PX_SAMPLE_EXIT, (uint64_t)old[at].tid);
        }
        const px_encoded_thread *last = at < count ? &old[at++] : NULL;
        px_encoded_thread now = {
            thread->python.tid,
            last && !thread->has_moved ? last->site
                                       : number_stack(self, &target->codes.texts, &thread->stack),
            2 * thread->state + (target->is_gil_held && target->gil_holder == thread->python.tid)};
        if (!last || last->site != now.site || last->state != now.state) {
            begin(self, PX_SAMPLE_THREAD, (uint64_t)now.tid);
            put(self, now.site);
            put(self, now.state);
        }
        PX_PUSH(&self->pool, &self->threads, now);
    }
    for (; at < count; at++) {
        begin(self, PX_SAMPLE_EXIT, (uint64_t)old[at].tid);
    }
}

void px_sample_encoder_start(px_sample_encoder *self, pid_t pid, int64_t start) {
    *self = (px_sample_encoder){.time = start};
    self->roots = px_source_roots_of(pid, &self->pool);
}

void px_encode_look(px_sample_encoder *self, const px_target *target, int64_t now,
                    int64_t longest) {
    encode_threads(self, target);
    if (target->gil_holder != self->holder) {
        self->holder = target->gil_holder;
        begin(self, PX_SAMPLE_HOLDER, (uint64_t)self->holder);
    }
    int64_t elapsed_us = PX_MAX(now - self->time, 0) / 1000;
    int64_t weight_us = PX_MIN(elapsed_us, longest / 1000);
    if (weight_us < elapsed_us) {
        begin(self, PX_SAMPLE_GAP, (uint64_t)(elapsed_us - weight_us));
    }
    begin(self, PX_SAMPLE_LOOK, (uint64_t)weight_us);
    self->time += elapsed_us * 1000;
    self->looks++;
}

void px_encode_load(px_sample_encoder *self, const px_load *load) {
    begin(self, PX_SAMPLE_LOAD, (uint64_t)load->length_ns / 1000);
    put(self, load->running_ns / 1000);
    put(self, load->queued_ns / 1000);
    put(self, load->threads);
    put(self, load->cores);
    put(self, load->quota);
    put(self, load->throttled_ns / 1000);
    put(self, load->resident_bytes / 1024);
}
