/* JSON of any size, walked from start to end with the lexer of Kineto's reader. Only the value in
 * hand is in memory. Everything here may raise, as it does if the text is cut off. */
#pragma once

#include "format/io/input.h"
#include "format/kineto/lexer.h"

typedef struct px_json_stream {
    px_input *input;
    px_builder *builder; /* It hears of repairs, and its scratch pool holds the rest. */
    px_lexer lexer;
    px_bytes window;
    bool first; /* The open container has had no item yet. */
    char key[48];
    uint64_t non_numbers; /* In the value in hand. */
    px_strings texts;
} px_json_stream;

/* A member to take from an object. A list of them ends with one that has no key. */
typedef struct px_wanted_field {
    const char *key;
    int slot;
    bool is_text;                        /* The slot then gets an id in the stream's `texts`. */
    const struct px_wanted_field *inner; /* If set, and it is an object, these are taken from it. */
} px_wanted_field;

/* Moves to the text's one value. */
void px_stream_begin(px_json_stream *stream, px_input *input, px_builder *builder);

/* After that value. */
void px_stream_finish(px_json_stream *stream);

/* for (px_stream_enter(stream, '['); px_stream_next(stream);), where each turn takes one value.
 * In an object, `key` holds the value's key, or "" if that is too long. */
void px_stream_enter(px_json_stream *stream, char bracket);
bool px_stream_next(px_json_stream *stream);

/* Each of these takes one value. */
void px_stream_skip(px_json_stream *stream);
/* An id in `texts`; that of "" if the value is no string. */
px_string px_stream_text(px_json_stream *stream);
/* An object. The slots of fields that it lacks are left as they are. */
void px_stream_record(px_json_stream *stream, const px_wanted_field *fields, int64_t *slots);
