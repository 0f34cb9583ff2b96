#include "format/rocprof/stream.h"

#include <inttypes.h>

#include "format/kineto/document.h"

enum {
    WINDOW_SIZE = 256 * 1024,
    DEEPEST_STREAMED = 6, /* What is skipped below this level is taken whole. */
};

static const px_finding_kind no_number = {
    "not-a-number", PX_SEVERITY_DOUBT,
    "values that should be numbers and are not, read as missing"};

/* Reads one unit, or returns false if the window ends first. */
typedef bool unit_reader(px_json_stream *stream, void *context);

/* Keeps what is unread, and adds at least as much again, so that trying again stays linear. */
static void read_more(px_json_stream *stream) {
    px_lexer *lexer = &stream->lexer;
    px_bytes *window = &stream->window;
    size_t kept = lexer->at ? (size_t)(lexer->end - lexer->at) : 0;
    if (lexer->last) {
        px_raise(PX_ERROR_INPUT, "the file is cut off after %" PRId64 " bytes of text",
                 lexer->end_offset);
    }
    if (kept > PX_MAX_UNIT_SIZE) {
        px_raise(PX_ERROR_LIMIT,
                 "at byte %" PRId64 ": one value is larger than the limit of %d MiB",
                 px_lex_offset(lexer, lexer->at), PX_MAX_UNIT_SIZE >> 20);
    }
    if (kept) {
        memmove(window->items, lexer->at, kept);
    }
    size_t wanted = PX_MAX(kept, (size_t)WINDOW_SIZE), got = 0;
    window->count = kept;
    PX_RESERVE(lexer->pool, window, wanted + PX_WINDOW_PADDING);
    px_error error;
    px_status status = px_input_read(stream->input, window->items + kept, wanted, &got, &error);
    px_must(status, &error);
    memset(window->items + kept + got, 0, PX_WINDOW_PADDING);
    lexer->at = window->items;
    lexer->end = window->items + kept + got;
    lexer->end_offset += (int64_t)got;
    lexer->last = got < wanted;
}

static void read_unit(px_json_stream *stream, unit_reader *read, void *context) {
    px_lexer *lexer = &stream->lexer;
    for (;;) {
        const char *begin = lexer->at;
        size_t depth = lexer->depth;
        int64_t unbalanced_until = lexer->unbalanced_until;
        stream->non_numbers = 0;
        if (read(stream, context)) {
            px_lex_commit(lexer, stream->builder);
            px_builder_finding(stream->builder, &no_number, stream->non_numbers,
                               px_lex_offset(lexer, begin));
            return;
        }
        lexer->at = begin;
        lexer->depth = depth;
        lexer->unbalanced_until = unbalanced_until;
        lexer->repaired = 0;
        read_more(stream);
    }
}

static void skip_blanks(px_lexer *lexer) {
    px_input_start rest = {lexer->at, (size_t)(lexer->end - lexer->at)};
    lexer->at = px_start_after_blanks(rest).bytes;
}

void px_stream_begin(px_json_stream *stream, px_input *input, px_builder *builder) {
    *stream = (px_json_stream){
        .input = input, .builder = builder, .lexer = {.pool = &builder->scratch, .in_trace = true}};
    read_more(stream);
    skip_blanks(&stream->lexer);
}

void px_stream_finish(px_json_stream *stream) {
    px_lexer *lexer = &stream->lexer;
    for (skip_blanks(lexer); lexer->at == lexer->end && !lexer->last; skip_blanks(lexer)) {
        read_more(stream);
    }
    if (lexer->at < lexer->end) {
        px_lex_refuse(lexer, lexer->at,
                      "more follows the end; keep each result in a file of its own");
    }
    if (px_input_faults_of(stream->input).cut) {
        px_raise(PX_ERROR_INPUT, "the compressed data is cut off before its checksum");
    }
}

static void open_container(px_lexer *lexer, char bracket) {
    if (*lexer->at != bracket) {
        px_lex_refuse(lexer, lexer->at, bracket == '[' ? "expected a list" : "expected an object");
    }
    px_lex_open(lexer);
}

void px_stream_enter(px_json_stream *stream, char bracket) {
    open_container(&stream->lexer, bracket);
    stream->first = true;
}

static bool read_step(px_json_stream *stream, void *context) {
    px_lexer *lexer = &stream->lexer;
    px_step *step = context;
    *step = px_lex_next(lexer, stream->first);
    if (*step != PX_STEP_ITEM || !px_lex_in_object(lexer)) {
        return *step != PX_STEP_SHORT;
    }
    px_token key;
    if (!px_lex_key(lexer, &key)) {
        return false;
    }
    size_t size = key.size < sizeof stream->key ? key.size : 0;
    memcpy(stream->key, key.text, size);
    stream->key[size] = '\0';
    return true;
}

bool px_stream_next(px_json_stream *stream) {
    px_step step;
    read_unit(stream, read_step, &step);
    stream->first = false;
    return step == PX_STEP_ITEM;
}

/* The writer spells an undefined statistic NaN, which is no reason to warn if nobody reads it. */
static bool pass_value(px_json_stream *stream, void *context) {
    (void)context;
    px_lexer *lexer = &stream->lexer;
    unsigned word = 1U << PX_FAULT_BARE_WORD, before = lexer->repaired & word;
    px_token value;
    bool is_whole = px_lex_value(lexer, &value);
    lexer->repaired = (lexer->repaired & ~word) | before;
    return is_whole;
}

void px_stream_skip(px_json_stream *stream) {
    char first = *stream->lexer.at;
    if ((first != '[' && first != '{') || stream->lexer.depth >= DEEPEST_STREAMED) {
        read_unit(stream, pass_value, NULL);
        return;
    }
    for (px_stream_enter(stream, first); px_stream_next(stream);) {
        px_stream_skip(stream);
    }
}

static bool read_text(px_json_stream *stream, void *context) {
    px_token value;
    if (!px_lex_value(&stream->lexer, &value)) {
        return false;
    }
    *(int64_t *)context = px_strings_add(stream->lexer.pool, &stream->texts, value.text,
                                         value.type == PX_ARG_STRING ? value.size : 0);
    return true;
}

px_string px_stream_text(px_json_stream *stream) {
    int64_t id = 0;
    read_unit(stream, read_text, &id);
    return (px_string)id;
}

static bool read_number(px_json_stream *stream, int64_t *slot) {
    px_token value;
    if (!px_lex_value(&stream->lexer, &value)) {
        return false;
    }
    int64_t number = value.integer;
    px_scaled found =
        value.type == PX_ARG_INTEGER ? PX_SCALED_OK : px_token_scaled(&value, 0, &number);
    if (found == PX_SCALED_OK) {
        *slot = number;
    }
    stream->non_numbers += found == PX_SCALED_NO_NUMBER && !px_token_is(&value, "null");
    return true;
}

typedef struct record {
    const px_wanted_field *fields;
    int64_t *slots;
} record;

static bool read_record(px_json_stream *stream, void *context) {
    const record *wanted = context;
    px_lexer *lexer = &stream->lexer;
    open_container(lexer, '{');
    px_step step;
    for (bool first = true; (step = px_lex_next(lexer, first)) == PX_STEP_ITEM; first = false) {
        px_token key;
        if (!px_lex_key(lexer, &key)) {
            return false;
        }
        const px_wanted_field *field = wanted->fields;
        while (field->key &&
               !(key.size && *key.text == *field->key && px_token_is(&key, field->key))) {
            field++;
        }
        bool is_whole = !field->key ? pass_value(stream, NULL)
                        : field->inner && *lexer->at == '{'
                            ? read_record(stream, &(record){field->inner, wanted->slots})
                        : field->is_text ? read_text(stream, &wanted->slots[field->slot])
                                         : read_number(stream, &wanted->slots[field->slot]);
        if (!is_whole) {
            return false;
        }
    }
    return step == PX_STEP_CLOSED;
}

void px_stream_record(px_json_stream *stream, const px_wanted_field *fields, int64_t *slots) {
    read_unit(stream, read_record, &(record){fields, slots});
}
