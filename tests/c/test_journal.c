/* Journals that are old, new, cut, damaged or no journals at all. */
#include "journal/seal.h"
#include "recorder/api_trace.h"
#include "recorder/recording.h"

#include <fcntl.h>
#include <string.h>

#define FIXTURE SOURCE_DIR "/tests/data/version1.pxj"

enum {
    SPANS = 3000,
};

static union {
    px_journal_header header;
    char bytes[256 << 10];
} copy;
static size_t copy_size;
static px_error error;

static void load(const char *path) {
    int file = open(path, O_RDONLY);
    copy_size = (size_t)read(file, copy.bytes, sizeof copy.bytes);
    close(file);
    assert_in_range(copy_size, sizeof copy.header, sizeof copy.bytes - 1);
}

static void load_plain_spans(void) {
    const char *folder = start_recording();
    write_spans(SPANS);
    px_stop();
    load(journals_in(folder)->paths[0]);
}

static const char *save(size_t size) {
    static const char *path;
    path = path ? path : scratch_file("copy.pxj", "", 0);
    int file = open(path, O_WRONLY);
    assert_int_equal(write(file, copy.bytes, size), size);
    assert_int_equal(ftruncate(file, (off_t)size), 0);
    close(file);
    return path;
}

static px_status status_of_reading(const char *path) {
    px_trace *trace;
    px_status status = px_journal_read(&path, 1, &(px_read_options){.threads = 1}, &trace, &error);
    if (status == PX_OK) {
        px_trace_free(trace);
    }
    return status;
}

static void assert_refused(size_t size, px_status status, const char *cause) {
    assert_int_equal(status_of_reading(save(size)), status);
    assert_non_null(strstr(error.message, "copy.pxj"));
    assert_non_null(strstr(error.message, cause));
}

static px_chunk_header *chunk_of_thread(uint32_t sequence) {
    for (size_t at = sizeof copy.header; at < copy_size; at += PX_CHUNK_ALIGNMENT) {
        px_chunk_header *chunk = (px_chunk_header *)(copy.bytes + at);
        if (chunk->magic == PX_CHUNK_MAGIC && chunk->stream_kind == PX_STREAM_THREAD &&
            chunk->sequence == sequence) {
            return chunk;
        }
    }
    abort();
}

TEST(a_journal_of_format_1_stays_readable) {
    const px_trace *trace = read_file(FIXTURE);
    uint32_t outer = find_span(trace, "outer");

    assert_is_trace_of_api(trace);
    /* From the file's ticks and sync points, in exact fractions. */
    assert_int_equal(trace->base_ns + trace->events.start[outer], 1798197334314802948);
    assert_int_equal(trace->events.duration[outer], 1963);
    assert_string_equal(px_trace_metadata(trace, "host_name"), "\"example\"");
}

TEST(a_journal_of_format_2_stays_readable) {
    const px_trace *trace = read_file(SOURCE_DIR "/tests/data/version2.pxj");
    assert_is_trace_of_api(trace);
    assert_string_equal(px_trace_metadata(trace, "host_name"), "\"example\"");
}

TEST(what_cannot_be_read_is_refused_with_the_reason) {
    load(FIXTURE);
    assert_refused(0, PX_ERROR_NOT_TRACE, "not a journal");
    assert_refused(100, PX_ERROR_INPUT, "cut off inside its header");
    copy.header.identity.start[1] = copy.header.identity.start[0];
    assert_refused(copy_size, PX_ERROR_INPUT, "header is damaged");
    copy.header.stopped_at.check++;
    copy.header.check = px_journal_check(&copy.header.identity, sizeof copy.header.identity);
    assert_refused(copy_size, PX_ERROR_INPUT, "do not give a clock");
    copy.header.identity.required_features = 4;
    copy.header.check = px_journal_check(&copy.header.identity, sizeof copy.header.identity);
    assert_refused(copy_size, PX_ERROR_INPUT, "features (0x4)");
    copy.header.identity.version = 3;
    assert_refused(copy_size, PX_ERROR_INPUT, "format 3 needs a newer");
}

TEST(what_a_later_recorder_adds_is_skipped) {
    load(FIXTURE);
    copy.header.identity.optional_features = 1;
    copy.header.check = px_journal_check(&copy.header.identity, sizeof copy.header.identity);
    px_chunk_header *chunk = chunk_of_thread(0);
    const uint64_t record[] = {px_long_head((px_record_kind)40, 0, 3), 0, UINT64_MAX};
    memcpy((char *)chunk + chunk->used, record, sizeof record);
    chunk->used += sizeof record;
    px_chunk_header *other = memcpy(copy.bytes + copy_size, chunk, 512);
    other->stream_kind = 9;
    other->size_and_check = px_chunk_check(other, 512);

    assert_is_trace_of_api(read_file(save(copy_size + 512)));
}

/* In Kineto, such a span from a child profiler moved the start of the trace to 1970. */
TEST(a_span_with_a_time_of_zero_does_not_move_the_start) {
    int64_t start = read_file(FIXTURE)->first_ns;
    load(FIXTURE);
    px_chunk_header *chunk = chunk_of_thread(0);
    const uint64_t record[] = {px_long_head(PX_KIND_BEGIN, 0, 2), 0, PX_TAG_END};
    memcpy((char *)chunk + chunk->used, record, sizeof record);
    chunk->used += sizeof record;
    const px_trace *trace = read_file(save(copy_size));

    assert_int_equal(trace->first_ns, start);
    assert_int_equal(finding_count(trace, "journal-damaged"), 1);
}

TEST(a_cut_journal_gives_all_that_lies_before_the_cut) {
    load_plain_spans();
    size_t before = 0;
    for (size_t size = sizeof copy.header; size < copy_size; size += 211) {
        const px_trace *trace = read_file(save(size));
        size_t spans = trace->role_count[PX_ROLE_OPERATOR];
        assert_in_range(spans, before, before + 211 / 16 + 2);
        assert_in_range(count_unfinished(trace), 0, 1);
        assert_int_equal(finding_count(trace, "journal-truncated"), 1);
        assert_int_equal(finding_count(trace, "journal-damaged"), 0);
        before = spans;
    }
    assert_in_range(before, SPANS - 211 / 16 - 1, SPANS);
}

static void assert_one_chunk_lost(size_t most_bytes) {
    const px_trace *trace = read_file(save(copy_size));
    assert_in_range(count_events(trace, 'X', "span"), SPANS - most_bytes / 16, SPANS - 1);
    assert_true(finding_count(trace, "journal-damaged") > 0);
    assert_int_equal(trace->findings.count, 1);
}

TEST(damage_costs_its_own_chunk_and_is_reported) {
    load_plain_spans();
    chunk_of_thread(2)->base.count ^= 1;
    assert_one_chunk_lost(2048);

    load_plain_spans();
    memset(chunk_of_thread(2), 0, (uint32_t)chunk_of_thread(2)->size_and_check);
    assert_one_chunk_lost(2048);

    load_plain_spans();
    chunk_of_thread(2)->used -= 160;
    assert_one_chunk_lost(2048);

    load_plain_spans();
    ((uint64_t *)chunk_of_thread(2))[20] |= UINT64_C(1) << 63; /* Minutes into the future. */
    assert_one_chunk_lost(2048);
}

TEST(no_flipped_bit_in_a_sealed_chunk_goes_unreported) {
    const char *folder = scratch_folder();
    assert_int_equal(start_in(folder, 4 << 20), 0); /* A small limit makes checkpoints frequent. */
    for (uint32_t step = 0; step < 70; step++) {
        px_step_begin(step);
        write_spans(60);
    }
    px_stop();
    load(journals_in(folder)->paths[0]);
    unsigned kinds = 0, seed = 1;
    for (size_t at = sizeof copy.header, size; at < copy_size; at += size) {
        const px_sealed_header *header = (const px_sealed_header *)(copy.bytes + at);
        bool is_chunk = px_chunk_is_whole(&header->chunk);
        size = is_chunk ? px_chunk_size(&header->chunk) : PX_CHUNK_ALIGNMENT;
        kinds |= is_chunk ? 1U << header->chunk.stream_kind : 0;
        assert_true(!is_chunk || header->seal.check);
        /* A bit of each byte of a header, and a sample of the rest. */
        for (size_t byte = 0; is_chunk && byte < size;
             byte += byte < sizeof *header ? 1 : 1 + (size_t)rand_r(&seed) % SCALED(499, 4999)) {
            char bit = (char)(1 << rand_r(&seed) % 8);
            copy.bytes[at + byte] ^= bit;
            assert_true(finding_count(read_file(save(copy_size)), "journal-damaged") > 0);
            copy.bytes[at + byte] ^= bit;
        }
    }
    assert_int_equal(kinds, 0x1e);
    assert_int_equal(read_file(save(copy_size))->findings.count, 0);
}

TEST(any_changed_byte_gives_a_trace_or_a_refusal) {
    load(FIXTURE);
    unsigned seed = 3;
    for (size_t at = 0; at < copy_size; at = at == 400 ? sizeof copy.header : at + 1) {
        char kept = copy.bytes[at];
        copy.bytes[at] = (char)(kept ^ (1 + rand_r(&seed) % 255));
        bool is_vital = at < offsetof(px_journal_header, state);
        assert_int_equal(status_of_reading(save(copy_size)) != PX_OK, is_vital);
        copy.bytes[at] = kept;
    }
}

TEST(an_unreadable_helper_costs_only_its_own_events) {
    const char *paths[] = {FIXTURE, scratch_file("helper.pxj", PX_JOURNAL_MAGIC, 8)};
    px_trace *trace;
    assert_int_equal(px_journal_read(paths, 2, &(px_read_options){.threads = 1}, &trace, NULL),
                     PX_OK);
    assert_int_equal(trace->role_count[PX_ROLE_OPERATOR], 4);
    assert_int_equal(finding_count(trace, "helper-unreadable"), 1);
    px_trace_free(trace);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_journal_of_format_1_stays_readable),
        cmocka_unit_test(a_journal_of_format_2_stays_readable),
        cmocka_unit_test(what_cannot_be_read_is_refused_with_the_reason),
        cmocka_unit_test(what_a_later_recorder_adds_is_skipped),
        cmocka_unit_test(a_span_with_a_time_of_zero_does_not_move_the_start),
        cmocka_unit_test(a_cut_journal_gives_all_that_lies_before_the_cut),
        cmocka_unit_test(damage_costs_its_own_chunk_and_is_reported),
        cmocka_unit_test(no_flipped_bit_in_a_sealed_chunk_goes_unreported),
        cmocka_unit_test(any_changed_byte_gives_a_trace_or_a_refusal),
        cmocka_unit_test(an_unreadable_helper_costs_only_its_own_events),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
