#include "base/macros.h"
#include "clock/counter.h"
#include "record/activities.h"
#include "record/args.h"
#include "record/log.h"
#include "record/ring.h"
#include "record/watch.h"
#include "record/writer.h"

#define ALWAYS_INLINE static inline __attribute__((always_inline))

enum {
    WORDS_AHEAD = 32
};

ALWAYS_INLINE px_counter_kind counter(void) {
    return __atomic_load_n(&px_event_counter, __ATOMIC_RELAXED);
}

ALWAYS_INLINE void set_busy(bool busy) {
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    __atomic_store_n(&px_own_writer.busy, busy, __ATOMIC_RELAXED);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
}

ALWAYS_INLINE uint32_t epoch_now(void) {
    return __atomic_load_n(&px_recording_epoch, __ATOMIC_RELAXED);
}

/* A span counts as one drop, at its begin. */
static void drop(bool is_end) {
    if (!is_end) {
        px_count_dropped(px_own_writer.stream.id);
    }
}

/* On success the thread is busy, and has room for `words`. */
ALWAYS_INLINE bool enter(size_t words, bool is_end) {
    px_writer *writer = &px_own_writer;
    uint32_t epoch = epoch_now();
    if (!epoch) {
        return false;
    }
    if (PX_UNLIKELY(writer->busy)) {
        drop(is_end);
        return false;
    }
    set_busy(true);
    if (PX_LIKELY(writer->epoch == epoch && px_stream_room(&writer->stream) >= words)) {
        return true;
    }
    px_room room = px_writer_make_room(words);
    if (room == PX_ROOM_DENIED) {
        drop(is_end);
    }
    set_busy(room == PX_ROOM_MADE);
    return room == PX_ROOM_MADE;
}

ALWAYS_INLINE void leave(uint64_t *end) {
    px_stream_publish(&px_own_writer.stream, end);
    set_busy(false);
}

ALWAYS_INLINE uint64_t with_offset(uint64_t head, uint64_t offset) {
    return head | offset << (64 - PX_TICK_OFFSET_BITS);
}

/* This costs less here than a pass over each full chunk would. */
ALWAYS_INLINE void follow_nesting(px_name name, bool is_begin, px_ticks now) {
    px_ring_chunk_header *next = px_own_writer.next;
    if (!next) {
        return;
    }
    if (!is_begin) {
        next->depth -= next->depth > 0;
    } else if (PX_LIKELY(next->depth++ < PX_MOST_OPEN_SPANS)) {
        next->spans[next->depth - 1] = (px_open_span){name, now};
    }
}

/* Handles every case: a new chunk, a base that is too old, a signal handler, the fallback clock. */
__attribute__((noinline)) static void put_short_in_full(uint64_t head) {
    px_writer *writer = &px_own_writer;
    if (!enter(PX_LONG_HEAD_WORDS + 1, px_head_tag(head) == PX_TAG_END)) {
        return;
    }
    uint64_t *out = writer->stream.cursor;
    px_ticks now = px_counter_read(counter());
    if ((now.count - writer->base.count) >> PX_TICK_OFFSET_BITS) {
        *out++ = px_long_head(PX_KIND_BASE, 0, PX_LONG_HEAD_WORDS);
        *out++ = now.count;
        writer->base = now;
    }
    *out = with_offset(head, now.count - writer->base.count);
    follow_nesting(px_head_name(head), px_head_tag(head) == PX_TAG_BEGIN, now);
    leave(out + 1);
}

/* The usual case calls nothing, and so saves no registers. */
ALWAYS_INLINE void put_short(px_record_tag tag, px_name name) {
    uint64_t head = px_short_head(tag, name);
    px_writer *writer = &px_own_writer;
    uint32_t epoch = epoch_now();
    if (!epoch) {
        return;
    }
    if (PX_LIKELY(!writer->busy && counter() != PX_COUNTER_MONOTONIC)) {
        set_busy(true);
        uint64_t *out = writer->stream.cursor;
        px_ticks now = px_cpu_counter_read();
        uint64_t offset = now.count - writer->base.count;
        if (PX_LIKELY(writer->epoch == epoch && out != writer->stream.limit &&
                      !(offset >> PX_TICK_OFFSET_BITS))) {
            *out = with_offset(head, offset);
            follow_nesting(name, tag == PX_TAG_BEGIN, now);
            leave(out + 1);
            return;
        }
        set_busy(false);
    }
    put_short_in_full(head);
}

void px_begin(px_name name) {
    put_short(PX_TAG_BEGIN, name);
}

void px_end(void) {
    put_short(PX_TAG_END, 0);
}

/* Returns where the payload goes, or NULL. The caller finishes with leave(). */
ALWAYS_INLINE uint64_t *begin_long(px_record_kind kind, px_name name, size_t payload_words) {
    size_t words = PX_LONG_HEAD_WORDS + payload_words;
    if (!enter(words,
               kind == PX_KIND_RANGE_END || kind == PX_KIND_STEP_END || kind == PX_KIND_THREAD)) {
        return NULL;
    }
    uint64_t *out = px_own_writer.stream.cursor;
    /* A store that misses the cache would hold up the program's next lock. */
    __builtin_prefetch(out + WORDS_AHEAD, 1);
    out[0] = px_long_head(kind, name, words);
    out[1] = px_counter_read(counter()).count;
    if (kind == PX_KIND_BEGIN) {
        follow_nesting(name, true, (px_ticks){out[1]});
    }
    return out + PX_LONG_HEAD_WORDS;
}

static void put_word(px_record_kind kind, px_name name, uint64_t word) {
    uint64_t *out = begin_long(kind, name, 1);
    if (out) {
        *out = word;
        leave(out + 1);
    }
}

/* For the long record that the thread is writing. */
static px_ring_mark mark_in_hand(uint64_t key, int64_t value) {
    const px_stream *stream = &px_own_writer.stream;
    return (px_ring_mark){key, {stream->cursor[1]}, stream->id, stream->chunk->tid, value};
}

static void put_step(px_record_kind kind, int64_t number) {
    size_t words = kind == PX_KIND_STEP_BEGIN;
    uint64_t *out = begin_long(kind, 0, words);
    if (!out) {
        return;
    }
    if (words) {
        *out = (uint64_t)number;
    }
    px_ring_mark mark = mark_in_hand(0, number);
    leave(out + words);
    /* Only now: whoever sees the mark may take a snapshot that has to hold the record. */
    px_ring_control *ring = px_ring_if_any();
    if (ring) {
        px_ring_mark_step(ring, mark);
    }
}

static void put_bare(px_record_kind kind, px_name name) {
    uint64_t *out = begin_long(kind, name, 0);
    if (out) {
        leave(out);
    }
}

/* Leaves out all the arguments if they are too large. */
ALWAYS_INLINE size_t words_of_args(const px_record_arg *args, size_t *count) {
    *count = args ? *count : 0;
    size_t words = px_args_words(args, *count);
    if (PX_UNLIKELY(words > __atomic_load_n(&px_arg_word_limit, __ATOMIC_RELAXED))) {
        px_count_lost_detail();
        words = *count = 0;
    }
    return words;
}

ALWAYS_INLINE void leave_after_args(uint64_t *out, const px_record_arg *args, size_t count) {
    for (size_t i = 0; i < count; i++) {
        out = px_put_arg(out, &args[i]);
    }
    leave(out);
}

void px_put_device_record(px_record_kind kind, px_name name, const void *bytes, size_t size,
                          const px_record_arg *args, size_t count) {
    uint64_t *out = begin_long(kind, name, px_words_for(size) + words_of_args(args, &count));
    if (out) {
        leave_after_args(px_put_bytes(out, bytes, size), args, count);
        px_ring_control *ring = px_ring_if_any();
        if (ring && !__atomic_load_n(&ring->has_back_end, __ATOMIC_RELAXED)) {
            __atomic_store_n(&ring->has_back_end, 1, __ATOMIC_RELAXED);
        }
    }
}

/* Returns the id, if the kind has one. */
ALWAYS_INLINE px_range_id put_with_args(px_record_kind kind, px_name name,
                                        const px_record_arg *args, size_t count) {
    if (!epoch_now()) {
        return 0;
    }
    size_t words = words_of_args(args, &count);
    uint64_t *out = begin_long(kind, name, words + (kind == PX_KIND_RANGE_BEGIN));
    if (!out) {
        return 0;
    }
    px_range_id id = 0;
    if (kind == PX_KIND_RANGE_BEGIN) {
        id = ((uint64_t)px_own_writer.stream.id << 40) + ++px_own_writer.ranges;
        *out++ = id;
        px_ring_control *ring = px_ring_if_any();
        if (ring) {
            px_ring_open_range(ring, mark_in_hand(id, name));
        }
    }
    leave_after_args(out, args, count);
    return id;
}

void px_begin_with(px_name name, const px_record_arg *args, size_t count) {
    if (count == 0) {
        put_short(PX_TAG_BEGIN, name);
    } else {
        put_with_args(PX_KIND_BEGIN, name, args, count);
    }
}

px_range_id px_range_begin(px_name name, const px_record_arg *args, size_t count) {
    return put_with_args(PX_KIND_RANGE_BEGIN, name, args, count);
}

void px_range_end(px_range_id range) {
    if (range) {
        put_word(PX_KIND_RANGE_END, 0, range);
        px_ring_control *ring = px_ring_if_any();
        if (ring) {
            px_ring_close_range(ring, range);
        }
    }
}

void px_instant(px_name name, const px_record_arg *args, size_t count) {
    put_with_args(PX_KIND_INSTANT, name, args, count);
}

void px_counter(px_name name, double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    put_word(PX_KIND_COUNTER, name, bits);
}

void px_flow_begin(px_name name, uint64_t id) {
    put_word(PX_KIND_FLOW_BEGIN, name, id);
}

void px_flow_end(px_name name, uint64_t id) {
    put_word(PX_KIND_FLOW_END, name, id);
}

static void tell_of_step(int64_t number) {
    const px_watcher *watcher = px_watcher_if_any();
    if (watcher) {
        watcher->on_step(number);
    }
}

void px_step_begin(uint32_t number) {
    tell_of_step(number);
    put_step(PX_KIND_STEP_BEGIN, number);
}

void px_step_end(void) {
    put_step(PX_KIND_STEP_END, -1);
    tell_of_step(-1);
}

void px_name_thread(const char *name) {
    px_own_writer.name = px_intern(name);
    /* A thread's first chunk starts with its name. Naming alone makes no journal. */
    if (px_own_writer.name && px_own_writer.epoch == epoch_now()) {
        put_bare(PX_KIND_THREAD, px_own_writer.name);
    }
}
