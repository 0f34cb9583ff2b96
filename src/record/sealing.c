#include "record/sealing.h"

#include "base/macros.h"
#include "clock/counter.h"
#include "record/log.h"
#include "record/pages.h"
#include "record/ring.h"

#include <string.h>
#include <sys/mman.h>

enum {
    QUEUE_LENGTH = 512,
    MOST_WAITING_BYTES = 16 << 20,
    BYTES_WORTH_A_CALL = 1 << 20,
    SHORTEST_CHECKPOINT_GAP = 16 << 10,
    LONGEST_CHECKPOINT_GAP = 256 << 10,
};

static struct {
    px_piece items[QUEUE_LENGTH];
    size_t first, count, bytes;
} waiting;

static px_tracker *known; /* What the sealed chunks leave open. NULL if there was no memory. */
static uint64_t seal_count, checkpointed, bytes_since_checkpoint;
static uint64_t turn; /* Changes whenever the first of the waiting chunks does. */
static px_stream landmarks;
static px_window *checkpoint_window; /* Held, so that the latest checkpoint is never overwritten. */

void px_sealing_open(void) {
    seal_count = checkpointed = bytes_since_checkpoint = 0;
    landmarks = (px_stream){0};
    known = known || px_ring ? known : px_pages_new(sizeof *known);
    if (known) {
        px_tracker_reset(known, px_name_uses, PX_NAME_LIMIT);
    }
}

/* After a fault the chunk is scratch memory, and its header says anything. */
static px_sealed_header header_of(px_piece chunk) {
    px_sealed_header header = {.chunk = *(const px_chunk_header *)chunk.bytes};
    header.chunk.size_and_check = px_chunk_check(&header.chunk, (uint32_t)chunk.size);
    header.chunk.used = (uint32_t)PX_MIN(PX_MAX(header.chunk.used, sizeof header), chunk.size);
    return header;
}

static void put_seal(px_piece chunk, px_seal seal) {
    px_seal *place = &((px_sealed_header *)chunk.bytes)->seal;
    memcpy(place, &seal, offsetof(px_seal, check));
    __atomic_store_n(&place->check, seal.check, __ATOMIC_RELEASE);
}

void px_sealing_take(px_piece chunk) {
    px_sealed_header header = header_of(chunk);
    if (header.chunk.stream_kind == PX_STREAM_THREAD && waiting.count < QUEUE_LENGTH) {
        waiting.items[(waiting.first + waiting.count++) % QUEUE_LENGTH] = chunk;
        waiting.bytes += chunk.size;
        return;
    }
    if (header.chunk.stream_kind != PX_STREAM_THREAD) {
        px_make_seal(&header, header.chunk.stream_kind == PX_STREAM_CHECKPOINT ? seal_count : 0,
                     chunk.bytes + sizeof header);
        put_seal(chunk, header.seal);
    }
    px_window_release(chunk.window);
}

static bool add_landmark(const uint64_t *entry) {
    size_t words = px_entry_words(entry);
    if (px_stream_room(&landmarks) < words &&
        px_stream_advance(&landmarks, &(px_chunk_header){.stream_kind = PX_STREAM_LANDMARKS},
                          words) != PX_CUTOFF_NONE) {
        return false;
    }
    px_stream_publish(&landmarks, mempcpy(landmarks.cursor, entry, words * sizeof *entry));
    return true;
}

static void hold_checkpoint(px_window *window) {
    if (checkpoint_window) {
        px_window_release(checkpoint_window);
    }
    checkpoint_window = window;
}

static void add_checkpoint(void) {
    const px_chunk_header owner = {.stream_kind = PX_STREAM_CHECKPOINT,
                                   .base = px_sync_point_take(px_event_counter).ticks};
    size_t size = sizeof known->head + known->open_words * sizeof *known->open;
    px_stream stream = {0};
    if (px_stream_advance(&stream, &owner, px_words_for(size)) == PX_CUTOFF_NONE) {
        char *entries = mempcpy(stream.cursor, &known->head, sizeof known->head);
        px_stream_publish(&stream, mempcpy(entries, known->open, size - sizeof known->head));
        stream.window->references++;
        hold_checkpoint(stream.window);
        px_stream_release(&stream);
        checkpointed = seal_count;
        bytes_since_checkpoint = 0;
    }
}

/* Checkpoints are close enough for a small journal to reuse its space, and take a few percent. */
static bool is_checkpoint_due(void) {
    uint64_t gap =
        PX_MIN(PX_MAX(px_file_size() / 32, SHORTEST_CHECKPOINT_GAP), LONGEST_CHECKPOINT_GAP);
    uint64_t for_its_size =
        PX_MIN(64 * known->open_words * sizeof *known->open, px_file_size() / 8);
    return bytes_since_checkpoint >= PX_MAX(gap, for_its_size);
}

static void add_to_index(const px_tracker *tracker) {
    if (tracker != known) {
        px_tracker_copy(known, tracker);
    }
    known->is_lost |= px_header->cutoff != PX_CUTOFF_NONE;
    PX_FOR_EACH_ENTRY(entry, tracker->landmarks, tracker->landmark_words) {
        known->is_lost = known->is_lost || !add_landmark(entry);
    }
    if (!known->is_lost && is_checkpoint_due()) {
        add_checkpoint();
    }
}

/* The slow part, which needs no lock. */
static void examine(px_sealed_header *header, uint64_t number, px_piece chunk,
                    px_tracker *tracker) {
    const uint64_t *records = (const uint64_t *)(chunk.bytes + sizeof *header);
    px_make_seal(header, number, records);
    if (tracker) {
        px_track_chunk(tracker, &header->chunk, records,
                       records + (header->chunk.used - sizeof *header) / sizeof *records,
                       (px_ticks){UINT64_MAX});
    }
}

static px_piece take_first(void) {
    px_piece chunk = waiting.items[waiting.first];
    waiting.first = (waiting.first + 1) % QUEUE_LENGTH;
    waiting.count--;
    waiting.bytes -= chunk.size;
    turn++;
    return chunk;
}

static void seal_first(px_seal seal, const px_tracker *tracker) {
    px_piece chunk = take_first();
    put_seal(chunk, seal);
    chunk.window->last_seal = seal_count = seal.number;
    bytes_since_checkpoint += chunk.size;
    if (tracker) {
        add_to_index(tracker);
    }
    px_window_release(chunk.window);
}

static void seal_first_now(px_tracker *tracker) {
    px_piece chunk = waiting.items[waiting.first];
    px_sealed_header header = header_of(chunk);
    examine(&header, seal_count + 1, chunk, tracker);
    seal_first(header.seal, tracker);
}

/* What is waiting cannot be reused, so it has to be a small part of the file. */
static size_t most_waiting_bytes(void) {
    return PX_MIN(PX_MAX(px_file_size() / 8, 2 * px_file_stride()), MOST_WAITING_BYTES);
}

void px_sealing_catch_up(void) {
    while (waiting.count > QUEUE_LENGTH - 8 || waiting.bytes > most_waiting_bytes()) {
        seal_first_now(known);
    }
}

bool px_sealing_needs_service(void) {
    return waiting.count > QUEUE_LENGTH / 4 ||
           waiting.bytes > PX_MIN(most_waiting_bytes() / 2, BYTES_WORTH_A_CALL);
}

/* No writer ever waits for this: one that has to seals the same chunk itself, and wins. */
bool px_sealing_do_some(px_tracker **tracker, px_hold *hold) {
    if (!waiting.count || !known || (!*tracker && !(*tracker = px_pages_new(sizeof **tracker)))) {
        return false;
    }
    px_piece chunk = waiting.items[waiting.first];
    px_sealed_header header = header_of(chunk);
    uint64_t own_turn = turn, number = seal_count + 1;
    px_tracker_copy(*tracker, known);
    chunk.window->references++;
    px_unlock(hold);
    examine(&header, number, chunk, *tracker);
    px_lock(hold);
    if (turn == own_turn) {
        seal_first(header.seal, *tracker);
    }
    px_window_release(chunk.window);
    return true;
}

void px_sealing_free_tracker(px_tracker *tracker) {
    if (tracker) {
        munmap(tracker, sizeof *tracker);
    }
}

uint64_t px_sealing_checkpoint(void) {
    return checkpointed;
}

/* A reader goes on from the last checkpoint, so these need not be in the index. */
void px_sealing_finish(void) {
    while (waiting.count) {
        seal_first_now(NULL);
    }
    px_stream_release(&landmarks);
}

void px_seal_in_file(uint64_t offset, size_t size) {
    char *bytes = size ? px_pages_new(size) : NULL;
    if (!bytes) {
        return;
    }
    size_t end = px_file_read(offset, bytes, size) ? size : 0;
    for (size_t at = 0, step; at + sizeof(px_sealed_header) <= end; at += step) {
        px_sealed_header *header = (px_sealed_header *)(bytes + at);
        bool is_chunk = px_chunk_is_whole(&header->chunk) &&
                        header->chunk.header_size == sizeof *header &&
                        px_chunk_size(&header->chunk) <= end - at;
        step = is_chunk ? px_chunk_size(&header->chunk) : PX_CHUNK_ALIGNMENT;
        if (is_chunk && !header->seal.check) {
            px_make_seal(header, ++seal_count, header + 1);
            px_file_write(offset + at + offsetof(px_sealed_header, seal), &header->seal,
                          sizeof header->seal);
        }
    }
    munmap(bytes, size);
}

void px_sealing_forget(void) {
    while (waiting.count) {
        px_window_release(take_first().window);
    }
    if (landmarks.window) {
        px_window_release(landmarks.window);
    }
    landmarks = (px_stream){0};
    hold_checkpoint(NULL);
}
