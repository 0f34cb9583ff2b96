#include "format/journal/decoder.h"

#include "base/sort.h"

/* Counter reads are not ordered, and cores differ a little. Further out of order is damage. */
#define TOLERANCE_NS INT64_C(10000000)

/* How long after its last sync point a journal that was never closed is still believed. */
#define LONGEST_SILENCE_NS (INT64_C(30) * 86400 * 1000000000)

typedef struct thread {
    px_decoder *decoder;
    const px_stretch *stretch;
    int32_t tid;
    uint32_t track;
    px_string name;
    px_ticks base;
    int64_t now;     /* Never goes back, so spans nest. */
    int64_t horizon; /* No record of the chunk in hand is later. */
    int64_t earlier; /* How long before the window the record in hand was written. */
    int64_t floor;   /* The start of the window, or the end of a gap. */
    int64_t stop;    /* Later records are left out. */
} thread;

static inline bool advance_to(thread *self, px_ticks ticks) {
    int64_t time = px_decode_time(self->decoder, ticks);
    if (PX_UNLIKELY(time > self->horizon || time < self->now - TOLERANCE_NS)) {
        return time < self->now && self->now == self->floor;
    }
    self->now = PX_MAX(self->now, time);
    return true;
}

/* What was open when the window starts is cut to it, since its children before that are gone. */
static void note_clipping(thread *self) {
    px_decoder *decoder = self->decoder;
    if (PX_UNLIKELY(self->earlier > 0)) {
        px_string key = px_builder_text(decoder->builder, "Began earlier by (ns)");
        PX_PUSH(&decoder->pool, &decoder->args,
                (px_arg){.key = key, .type = PX_ARG_INTEGER, .value = self->earlier});
    }
}

static inline void end_at(px_decoder *decoder, uint32_t event, int64_t time) {
    px_events *events = &decoder->builder->trace->events;
    events->duration[event] = PX_MAX(time - events->start[event], 0);
}

static void end_unfinished_at(px_decoder *decoder, uint32_t event, int64_t time) {
    end_at(decoder, event, time);
    decoder->builder->trace->events.flags[event] |= PX_EVENT_UNFINISHED;
}

PX_INLINE void push_span(thread *self, uint32_t name) {
    px_decoder *decoder = self->decoder;
    uint32_t event = px_emit_span(decoder, px_decode_name(decoder, name), self->track, self->now);
    PX_PUSH(&decoder->pool, &decoder->stack, event);
}

/* With nothing open, the span began before the recording did. */
static inline void pop_span(thread *self) {
    px_indices *stack = &self->decoder->stack;
    if (stack->count > 0) {
        end_at(self->decoder, stack->items[--stack->count], self->now);
    }
}

/* Records are missing, so the ends that follow cannot be matched with what is open. */
static void lose_track(thread *self) {
    px_indices *stack = &self->decoder->stack;
    while (stack->count > 0) {
        end_unfinished_at(self->decoder, stack->items[--stack->count], self->now);
    }
}

static bool begin_span(thread *self, uint32_t name, const uint64_t *args, const uint64_t *end) {
    px_decoder *decoder = self->decoder;
    if (decoder->skips_operator_args && name < decoder->names.count &&
        px_span_category(decoder->names.items[name]) == PX_S_CPU_OP) {
        decoder->args.count = 0;
        push_span(self, name);
        return true;
    }
    if (!px_decode_args(decoder, args, end)) {
        return false;
    }
    px_note_autograd(decoder, decoder->stack.count ? PX_LAST(&decoder->stack) : PX_NONE);
    note_clipping(self);
    push_span(self, name);
    return true;
}

static bool begin_range(thread *self, uint32_t name, const uint64_t *payload, const uint64_t *end) {
    px_decoder *decoder = self->decoder;
    if (!px_decode_args(decoder, payload + 1, end)) {
        return false;
    }
    px_note_autograd(decoder, PX_NONE);
    note_clipping(self);
    uint32_t event = px_emit_span(decoder, px_decode_name(decoder, name), self->track, self->now);
    decoder->builder->trace->events.flags[event] = PX_EVENT_UNFINISHED;
    PX_PUSH(&decoder->pool, &decoder->open_ranges, (px_open_range){*payload, event});
    return true;
}

static void close_range(px_decoder *decoder, uint32_t event, int64_t time) {
    end_at(decoder, event, time);
    decoder->builder->trace->events.flags[event] &= ~PX_EVENT_UNFINISHED;
}

/* Nearly all ranges nest, Python's calls above all, and so need no search. */
static void end_range(thread *self, uint64_t id) {
    px_decoder *decoder = self->decoder;
    if (decoder->open_ranges.count && PX_LAST(&decoder->open_ranges).id == id) {
        close_range(decoder, decoder->open_ranges.items[--decoder->open_ranges.count].event,
                    self->now);
    } else {
        PX_PUSH(&decoder->pool, &decoder->range_closes, (px_range_close){id, self->now});
    }
}

/* An event of no length. Without a category of its own it gets `usual`, or else its name. */
static px_event point_event(thread *self, uint32_t id, px_string usual) {
    px_journal_name name = px_decode_name(self->decoder, id);
    usual = usual == PX_NONE ? name.text : usual;
    return (px_event){.start = self->now,
                      .name = name.text,
                      .category = name.category == PX_NONE ? usual : name.category,
                      .track = self->track};
}

static bool add_instant(thread *self, uint32_t name, const uint64_t *args, const uint64_t *end) {
    px_decoder *decoder = self->decoder;
    px_builder *builder = decoder->builder;
    if (!px_decode_args(decoder, args, end)) {
        return false;
    }
    px_arg scope = {px_builder_text(builder, "s"), PX_ARG_STRING, true,
                    px_builder_text(builder, "t")};
    PX_PUSH(&decoder->pool, &decoder->args, scope);
    px_event event = point_event(self, name, PX_S_CPU_INSTANT_EVENT);
    event.phase = 'i';
    event.args = px_builder_args(builder, decoder->args.items, decoder->args.count);
    px_builder_add(builder, &event);
    return true;
}

static void add_counter(thread *self, uint32_t name, uint64_t bits) {
    px_builder *builder = self->decoder->builder;
    double value;
    memcpy(&value, &bits, sizeof value);
    px_arg arg = px_real_arg(self->decoder, px_builder_text(builder, "value"), value);
    px_event event = point_event(self, name, px_builder_text(builder, "counter"));
    event.phase = 'C';
    event.args = px_builder_args(builder, &arg, 1);
    px_builder_add(builder, &event);
}

static void mark_step(thread *self, int64_t number) {
    PX_PUSH(&self->decoder->pool, &self->decoder->step_marks,
            (px_step_mark){self->now, number, self->tid, self->earlier > 0});
}

static void name_thread(thread *self, uint32_t name, const uint64_t *payload, const uint64_t *end) {
    const char *text = (const char *)payload;
    size_t size = strnlen(text, (size_t)((const char *)end - text));
    self->name = name ? px_decode_name(self->decoder, name).text
                      : px_builder_string(self->decoder->builder, text, size);
}

/* The kinds whose payload starts with one word of their own. */
static bool decode_worded(thread *self, px_record_kind kind, uint32_t name, const uint64_t *payload,
                          const uint64_t *end) {
    px_decoder *decoder = self->decoder;
    switch (kind) {
    case PX_KIND_RANGE_BEGIN:
        return begin_range(self, name, payload, end);
    case PX_KIND_RANGE_END:
        end_range(self, *payload);
        break;
    case PX_KIND_COUNTER:
        add_counter(self, name, *payload);
        break;
    case PX_KIND_STEP_BEGIN:
        mark_step(self, (uint32_t)*payload);
        break;
    default:
        px_emit_flow(decoder, point_event(self, name, PX_NONE), kind == PX_KIND_FLOW_END,
                     (int64_t)*payload);
        break;
    }
    return true;
}

static bool decode_long(thread *self, const uint64_t *record, size_t words) {
    px_record_kind kind = px_head_kind(*record);
    if (kind > PX_LAST_KIND_OF_THREADS) {
        return true; /* From a later recorder: even its time may be on another clock. */
    }
    const uint64_t *payload = record + PX_LONG_HEAD_WORDS, *end = record + words;
    uint32_t name = px_head_name(*record);
    px_ticks ticks = {record[1]};
    if (!kind || !advance_to(self, ticks)) {
        return false;
    }
    if (self->now > self->stop && kind != PX_KIND_BASE && kind < PX_KIND_ACTIVITY) {
        return true;
    }
    int64_t start = self->floor;
    self->earlier = self->now == start ? start - px_decode_time(self->decoder, ticks) : 0;
    switch (kind) {
    case PX_KIND_BASE:
        self->base = ticks;
        return true;
    case PX_KIND_BEGIN:
        return begin_span(self, name, payload, end);
    case PX_KIND_INSTANT:
        return add_instant(self, name, payload, end);
    case PX_KIND_STEP_END:
        mark_step(self, -1);
        return true;
    case PX_KIND_THREAD:
        name_thread(self, name, payload, end);
        return true;
    case PX_KIND_ACTIVITY:
    case PX_KIND_DEVICE_CLOCK:
    case PX_KIND_DEVICE_LOSS:
        return self->decoder->is_partial ||
               px_collect_report(self->decoder, record, words, self->now);
    case PX_KIND_THREAD_EXIT:
        while (self->decoder->stack.count > 0) {
            pop_span(self);
        }
        return true;
    default:
        return payload < end && decode_worded(self, kind, name, payload, end);
    }
}

/* Stops at the first record that makes no sense. */
static void decode_records(thread *self, px_records *records) {
    while (records->at < records->end) {
        uint64_t head = *records->at;
        px_record_tag tag = px_head_tag(head);
        if (tag != PX_TAG_BEGIN && tag != PX_TAG_END) {
            size_t words = px_long_record_words(records);
            if (!words || !decode_long(self, records->at, words)) {
                return;
            }
            records->at += words;
            continue;
        }
        if (!advance_to(self, (px_ticks){self->base.count + px_head_offset(head)})) {
            return;
        }
        records->at++;
        if (PX_UNLIKELY(self->now > self->stop)) {
            continue;
        }
        if (tag == PX_TAG_BEGIN) {
            self->decoder->args.count = 0;
            push_span(self, px_head_name(head));
        } else {
            pop_span(self);
        }
    }
}

/* Passes over the records that px_track_chunk() has taken in. */
static void skip_earlier(thread *self, px_records *records) {
    const uint64_t from = self->stretch->from.count;
    while (records->at < records->end) {
        uint64_t head = *records->at;
        bool is_short = px_head_tag(head) == PX_TAG_BEGIN || px_head_tag(head) == PX_TAG_END;
        size_t words = is_short ? 1 : px_long_record_words(records);
        if (!words ||
            (is_short ? self->base.count + px_head_offset(head) >= from
                      : px_head_kind(head) <= PX_LAST_KIND_OF_THREADS && records->at[1] >= from)) {
            return;
        }
        if (!is_short && px_head_kind(head) == PX_KIND_BASE) {
            self->base.count = records->at[1];
        }
        records->at += words;
    }
}

static void decode_chunk(thread *self, const px_chunk *chunk, bool is_last) {
    px_decoder *decoder = self->decoder;
    self->base = chunk->header.base;
    self->now = PX_MAX(self->now, px_decode_time(decoder, self->base));
    px_records records = px_load_chunk(decoder, chunk, is_last);
    if (self->base.count < self->stretch->from.count) {
        skip_earlier(self, &records);
    }
    decode_records(self, &records);
    if (records.at < records.end) {
        px_report_bad_record(decoder, &records);
    }
    if (records.at < records.end || records.is_cut) {
        lose_track(self);
    }
}

/* Takes up one thing that was open at the start of the stretch. */
static void resume(thread *self, const uint64_t *entry) {
    px_decoder *decoder = self->decoder;
    px_events *events = &decoder->builder->trace->events;
    const uint64_t *record = entry + 1, *end = entry + px_entry_words(entry);
    px_record_kind kind = px_entry_kind(entry);
    px_cut_span cut = {px_decode_time(decoder, px_entry_ticks(entry)), (uint32_t)events->count};
    if (kind == PX_KIND_THREAD) {
        name_thread(self, px_head_name(*record), record + PX_LONG_HEAD_WORDS, end);
    } else if (kind == PX_KIND_BEGIN || kind == PX_KIND_RANGE_BEGIN) {
        decode_long(self, record, (size_t)(end - record));
    }
    if (cut.event < events->count) {
        events->flags[cut.event] |= cut.began < self->stretch->gap_start ? PX_EVENT_RESUMED : 0;
        PX_PUSH(&decoder->pool, &decoder->cut_spans, cut);
    }
}

static void decode_chunks(thread *self, const px_chunk *first, const px_chunk *end,
                          int64_t horizon) {
    px_decoder *decoder = self->decoder;
    uint32_t expected = self->stretch->from.count ? first->header.sequence : 0;
    for (const px_chunk *chunk = first; chunk < end; chunk++) {
        if (chunk->header.sequence != expected) {
            px_report_damage(decoder, chunk->offset);
            lose_track(self);
        }
        expected = chunk->header.sequence + 1;
        bool is_last = chunk + 1 == end;
        int64_t next = is_last ? 0 : px_decode_time(decoder, chunk[1].header.base);
        self->horizon = is_last ? horizon : PX_MAX(next, self->floor) + TOLERANCE_NS;
        decode_chunk(self, chunk, is_last);
    }
}

static void leave_thread(const thread *self) {
    px_decoder *decoder = self->decoder;
    PX_FOR_EACH (event, &decoder->stack) {
        PX_PUSH(&decoder->pool, &decoder->unfinished, *event);
    }
    decoder->stack.count = 0;
    px_emit_thread_name(decoder, self->track, px_trace_text(decoder->builder->trace, self->name));
    decoder->latest = PX_MAX(decoder->latest, PX_MIN(self->now, self->stop));
}

static void close_ranges(px_decoder *decoder) {
    const px_events *events = &decoder->builder->trace->events;
    px_map event_by_id = {0};
    PX_FOR_EACH (range, &decoder->open_ranges) {
        px_map_set(&decoder->pool, &event_by_id, range->id, range->event);
    }
    PX_FOR_EACH (close, &decoder->range_closes) {
        uint32_t event = px_map_get(&event_by_id, close->id);
        /* A range that is ended twice keeps one of its ends. */
        if (event != PX_NONE && events->flags[event] & PX_EVENT_UNFINISHED) {
            close_range(decoder, event, close->time);
        }
    }
    PX_FOR_EACH (range, &decoder->open_ranges) {
        if (events->flags[range->event] & PX_EVENT_UNFINISHED) {
            PX_PUSH(&decoder->pool, &decoder->unfinished, range->event);
        }
    }
}

static int by_stream(const void *context, uint32_t a, uint32_t b) {
    const uint64_t *words = context;
    return PX_ORDER(px_entry_stream(words + a), px_entry_stream(words + b));
}

static px_indices open_by_stream(px_decoder *decoder, const px_stretch *stretch) {
    px_indices order = {0};
    PX_FOR_EACH_ENTRY(entry, stretch->open, stretch->open_words) {
        PX_PUSH(&decoder->pool, &order, (uint32_t)(entry - stretch->open));
    }
    px_sort(&decoder->pool, order.items, order.count, by_stream, stretch->open);
    return order;
}

/* What is open when the stretch ends is unfinished only if the recording ends there too. */
static void end_stretch(px_decoder *decoder, const px_stretch *stretch) {
    const px_journal_index *index = decoder->index;
    px_events *events = &decoder->builder->trace->events;
    decoder->latest = index->has_steps && decoder->is_partial ? index->latest : decoder->latest;
    bool goes_on =
        stretch->time.end <= PX_MAX(decoder->latest, index->spans.end) && decoder->is_partial;
    close_ranges(decoder);
    PX_FOR_EACH (event, &decoder->unfinished) {
        if (goes_on) {
            close_range(decoder, *event, stretch->time.end);
            PX_PUSH(&decoder->pool, &decoder->cut_spans,
                    (px_cut_span){events->start[*event], *event});
        } else {
            end_unfinished_at(decoder, *event, decoder->latest);
        }
    }
    decoder->unfinished.count = goes_on ? 0 : decoder->unfinished.count;
    decoder->open_ranges.count = decoder->range_closes.count = 0;
}

void px_decode_threads(px_decoder *decoder, const px_stretch *stretch) {
    const px_stored_sync *stop = &decoder->source.header.stopped_at;
    int64_t horizon = px_sync_is_whole(stop)
                          ? px_decode_time(decoder, stop->point.ticks) + TOLERANCE_NS
                          : decoder->latest + LONGEST_SILENCE_NS;
    const px_chunk *chunks = stretch->chunks.items;
    const size_t chunk_count = stretch->chunks.count;
    const px_indices open = open_by_stream(decoder, stretch);
    for (size_t next = 0, resumed = 0; next < chunk_count || resumed < open.count;) {
        const uint64_t *entry = resumed < open.count ? stretch->open + open.items[resumed] : NULL;
        bool is_open =
            entry && (next == chunk_count || px_entry_stream(entry) <= chunks[next].header.stream);
        uint32_t stream = is_open ? px_entry_stream(entry) : chunks[next].header.stream;
        thread self = {decoder,
                       stretch,
                       is_open ? px_entry_tid(entry) : chunks[next].header.tid,
                       .horizon = horizon,
                       .floor = PX_MAX(stretch->floor, decoder->window_start),
                       .stop = PX_MIN(stretch->time.end - 1, decoder->window_end)};
        self.track = px_decode_track(decoder, self.tid);
        self.now = self.floor;
        while (resumed < open.count &&
               px_entry_stream(stretch->open + open.items[resumed]) == stream) {
            resume(&self, stretch->open + open.items[resumed++]);
        }
        size_t first = next;
        while (next < chunk_count && chunks[next].header.stream == stream) {
            next++;
        }
        if (next > first) {
            decode_chunks(&self, chunks + first, chunks + next, horizon);
        }
        leave_thread(&self);
    }
    end_stretch(decoder, stretch);
}
