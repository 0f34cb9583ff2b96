#include "live/sampler/stack.h"

#include "base/sort.h"

enum {
    ATTEMPTS = 12,
    PAGE = 4096,
    /* To copy this much takes about as long as one more piece. It is less than a page, so what lies
     * between two frames that close is mapped. */
    WIDEST_GAP = 2048,
    LARGEST_CHUNK = 1 << 20,
    CHUNK_SLACK = 1024, /* For the frames that are pushed while we read. */
    OWNED_BY_GENERATOR = 1,
    FIRST_OWNER_IN_C = 3,
    FRAME_EXECUTES = 0,
    FRAME_UNWINDS = 2,
};

typedef struct px_raw_frame {
    uint64_t address, caller, code, position;
    bool is_python; /* From 3.12, each call from C adds one that is not. */
    bool is_generator;
    bool is_idle; /* Its call has ended, or not begun. Only 3.10 tells. */
} raw_frame;

/* One attempt. A copy is the pointer to the top frame, the chunk, and the pieces of the plan. */
typedef struct reading {
    px_stack_reader *reader;
    px_pool *pool;
    const px_python *python;
    px_read_plan *plan;
    uint64_t top_pointer;
    struct iovec chunk;
    size_t copy_size;
    uint32_t starts[PX_MOST_PIECES / 2]; /* Of the plan's pieces, in a copy. */
    bool has_missed;                     /* A frame lay outside the copy. */
    bool is_cut;                         /* The stack is deeper than the limit. */
    struct iovec spare;                  /* The place of `spare_bytes`. */
    char spare_bytes[PAGE];
} reading;

static uint64_t start_of(struct iovec piece) {
    return (uintptr_t)piece.iov_base;
}

static bool holds(struct iovec piece, uint64_t address, size_t size) {
    return piece.iov_len >= size && address - start_of(piece) <= piece.iov_len - size;
}

/* Makes one or two copies in a single call, the first of them as copy number `first`. */
static bool copy(reading *self, size_t first, size_t count) {
    px_stack_reader *reader = self->reader;
    self->copy_size = sizeof(uint64_t) + self->chunk.iov_len;
    for (size_t i = 0; i < self->plan->count; i++) {
        self->starts[i] = (uint32_t)self->copy_size;
        self->copy_size += self->plan->items[i].iov_len;
    }
    reader->pieces.count = 0;
    for (size_t i = 0; i < count; i++) {
        PX_PUSH(self->pool, &reader->pieces, px_piece(self->top_pointer, sizeof(uint64_t)));
        PX_PUSH(self->pool, &reader->pieces, self->chunk);
        PX_FOR_EACH (piece, self->plan) {
            PX_PUSH(self->pool, &reader->pieces, *piece);
        }
    }
    PX_RESERVE(self->pool, &reader->copies, 2 * self->copy_size);
    const px_memory *memory = self->python->memory;
    return memory->read(memory, reader->pieces.items, reader->pieces.count,
                        reader->copies.items + first * self->copy_size, count * self->copy_size);
}

static const char *find_in_copy(const reading *self, size_t number, uint64_t address) {
    const char *bytes = self->reader->copies.items + number * self->copy_size;
    size_t size = self->python->offsets->frame.size;
    if (holds(self->chunk, address, size)) {
        return bytes + sizeof(uint64_t) + (address - start_of(self->chunk));
    }
    size_t low = 0, high = self->plan->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        struct iovec piece = self->plan->items[middle];
        if (holds(piece, address, size)) {
            return bytes + self->starts[middle] + (address - start_of(piece));
        }
        if (address < start_of(piece)) {
            high = middle;
        } else {
            low = middle + 1;
        }
    }
    return NULL;
}

/* Frames tend to lie close together, so this takes the whole page. */
static const char *fetch(reading *self, uint64_t address) {
    size_t size = self->python->offsets->frame.size;
    if (!holds(self->spare, address, size)) {
        struct iovec page = px_piece(address - address % PAGE, PAGE);
        self->spare = holds(page, address, size) ? page : px_piece(address, size);
        if (!px_memory_read(self->python->memory, start_of(self->spare), self->spare_bytes,
                            self->spare.iov_len)) {
            self->spare.iov_len = 0;
            return NULL;
        }
    }
    return self->spare_bytes + (address - start_of(self->spare));
}

static raw_frame parse_frame(const px_offsets *at, uint64_t address, const char *bytes) {
    const char *position = bytes + at->frame.position;
    uint8_t owner = at->frame.owner ? (uint8_t)bytes[at->frame.owner] : 0;
    uint8_t state = at->frame.state ? (uint8_t)bytes[at->frame.state] : FRAME_EXECUTES;
    return (raw_frame){
        .address = address,
        .caller = px_load64(bytes + at->frame.caller),
        .code = px_load64(bytes + at->frame.code) & ~UINT64_C(3), /* 3.14 keeps tags there. */
        .position = at->code.instructions ? px_load64(position) : px_load32(position),
        .is_python = owner < FIRST_OWNER_IN_C,
        .is_generator = at->frame.generator ? px_load64(bytes + at->frame.generator) != 0
                                            : owner == OWNED_BY_GENERATOR,
        .is_idle = state != FRAME_EXECUTES && state != FRAME_UNWINDS,
    };
}

/* Lists the frames of the first copy, innermost first. */
static bool walk(reading *self) {
    px_stack_reader *reader = self->reader;
    reader->frames.count = 0;
    uint64_t address = px_load64(reader->copies.items);
    while (address && reader->frames.count < PX_DEEPEST_STACK) {
        const char *bytes = find_in_copy(self, 0, address);
        self->has_missed |= !bytes;
        if (address > INT64_MAX || (!bytes && !(bytes = fetch(self, address)))) {
            return false;
        }
        PX_PUSH(self->pool, &reader->frames, parse_frame(self->python->offsets, address, bytes));
        address = PX_LAST(&reader->frames).caller;
        if (address == reader->frames.items[reader->frames.count / 2].address) {
            return false; /* The chain is a loop. */
        }
    }
    self->is_cut = address != 0;
    /* A generator that has just yielded has forgotten its caller. */
    return self->is_cut || !reader->frames.count || !PX_LAST(&reader->frames).is_generator;
}

static void make_plan(reading *self) {
    px_stack_reader *reader = self->reader;
    size_t size = self->python->offsets->frame.size;
    reader->addresses.count = 0;
    PX_FOR_EACH (frame, &reader->frames) {
        if (!holds(self->chunk, frame->address, size)) {
            PX_PUSH(self->pool, &reader->addresses, (int64_t)frame->address);
        }
    }
    px_sort_values(self->pool, reader->addresses.items, reader->addresses.count);
    px_read_plan *plan = self->plan;
    plan->count = 0;
    PX_FOR_EACH (address, &reader->addresses) {
        uint64_t reach = plan->count ? (uint64_t)*address - start_of(PX_LAST(plan)) : 0;
        if (plan->count && reach <= PX_LAST(plan).iov_len + WIDEST_GAP) {
            PX_LAST(plan).iov_len = reach + size;
        } else if (plan->count < PX_MOST_PIECES / 2 - 2) {
            PX_PUSH(self->pool, plan, px_piece((uint64_t)*address, size));
        }
    }
}

/* The index of the innermost frame that the second copy confirms; the count if it confirms none. */
static size_t innermost_confirmed(const reading *self) {
    const px_stack_reader *reader = self->reader;
    uint64_t top = px_load64(reader->copies.items + self->copy_size);
    for (size_t i = reader->frames.count; i-- > 0;) {
        const raw_frame *first = &reader->frames.items[i];
        const char *bytes = find_in_copy(self, 1, first->address);
        if (!bytes) {
            continue; /* The plan had no room for it. */
        }
        raw_frame second = parse_frame(self->python->offsets, first->address, bytes);
        if (second.caller != first->caller || second.is_python != first->is_python ||
            first->is_idle || second.is_idle || (first->is_python && second.code != first->code)) {
            return i + 1;
        }
        if (first->address == top || (first->is_python && second.position != first->position)) {
            return i;
        }
    }
    return 0;
}

static int64_t instruction_of(const px_offsets *at, const raw_frame *frame) {
    return at->code.instructions
               ? (int64_t)(frame->position - frame->code - at->code.instructions) / 2
               : (int32_t)frame->position;
}

static bool name_frames(reading *self, size_t innermost, int64_t now, px_stack *stack) {
    px_codes *codes = self->reader->codes;
    if (self->is_cut) {
        const char *mark = "<more callers>";
        px_string text = px_strings_add(self->pool, &codes->texts, mark, strlen(mark));
        PX_PUSH(self->pool, &stack->lines, (px_source_line){text, text, 0});
    }
    for (size_t i = self->reader->frames.count; i-- > innermost;) {
        const raw_frame *frame = &self->reader->frames.items[i];
        px_source_line line;
        if (!frame->is_python) {
            continue;
        }
        px_code_kind kind = px_find_source_line(
            codes, frame->code, instruction_of(self->python->offsets, frame), now, &line);
        if (kind == PX_NO_CODE) {
            return false;
        }
        stack->lines.count = kind == PX_BEGINS_PROCESS ? 0 : stack->lines.count;
        if (kind != PX_HIDDEN_CODE) {
            PX_PUSH(self->pool, &stack->lines, line);
        }
    }
    return true;
}

static bool locate(reading *self, const px_python_thread *thread) {
    const px_offsets *at = self->python->offsets;
    char bytes[PX_THREAD_BYTES];
    if (!px_memory_read(self->python->memory, thread->address, bytes, at->thread.size) ||
        px_load64(bytes + at->thread.pthread) != thread->pthread) {
        return false;
    }
    self->top_pointer = at->thread.has_c_frame
                            ? px_load64(bytes + at->thread.top) + at->thread.c_frame_top
                            : thread->address + at->thread.top;
    self->chunk = px_piece(thread->address, 0);
    if (at->thread.chunk) {
        uint64_t start = px_load64(bytes + at->thread.chunk);
        uint64_t used = px_load64(bytes + at->thread.chunk + 8) - start;
        uint64_t size = px_load64(bytes + at->thread.chunk + 16) - start;
        if (start && used <= size && size <= LARGEST_CHUNK) {
            self->chunk = px_piece(start, PX_MIN(used + CHUNK_SLACK, size));
        }
    }
    return true;
}

static bool attempt(reading *self, int64_t now, px_stack *stack) {
    self->has_missed = false;
    self->spare.iov_len = 0;
    if (!copy(self, 0, 2)) {
        self->plan->count = 0; /* Some of it may have been unmapped. */
        return false;
    }
    if (!walk(self)) {
        return false;
    }
    if (self->has_missed) {
        make_plan(self);
        if (!copy(self, 1, 1)) {
            return false;
        }
    }
    size_t count = self->reader->frames.count, innermost = innermost_confirmed(self);
    if (!count) {
        return !px_load64(self->reader->copies.items + self->copy_size);
    }
    return name_frames(self, innermost, now, stack) && (stack->lines.count || !innermost);
}

px_stack_outcome px_read_stack(px_stack_reader *reader, const px_python_thread *thread, int64_t now,
                               px_stack *stack) {
    reading self; /* Its buffers need no zeros. */
    self.reader = reader;
    self.pool = reader->codes->pool;
    self.python = reader->codes->python;
    self.plan = &stack->plan;
    for (int i = 0; i < ATTEMPTS; i++) {
        stack->lines.count = 0;
        if (!locate(&self, thread)) {
            return PX_STACK_THREAD_GONE;
        }
        if (attempt(&self, now, stack)) {
            return PX_STACK_READ;
        }
    }
    stack->lines.count = 0;
    return PX_STACK_TORN;
}
