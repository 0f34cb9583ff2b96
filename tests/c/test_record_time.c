/* The real counter against the system's clocks. An argument gives the seconds of a long run. */
#include "clock/counter.h"
#include "recorder/recording.h"

#include <fcntl.h>
#include <string.h>

enum {
    SAMPLES = 200,
#ifdef EMULATED
    TOLERANCE_NS = 5000, /* QEMU's counter moves once in a microsecond. */
#else
    TOLERANCE_NS = 1000,
#endif
};

typedef struct bracket {
    int64_t before, after;
} bracket;

static bracket *brackets;
static int64_t run_ns;

static int64_t monotonic_now(void) {
    return px_system_time(CLOCK_MONOTONIC).value;
}

static void take_samples(const char *folder) {
    CHILD_CHECK(start_in(folder, 0) == 0);
    int64_t start = monotonic_now();
    for (int i = 0; i < SAMPLES; i++) {
        for (int64_t left; (left = start + run_ns * i / SAMPLES - monotonic_now()) > 0;) {
            if (left > 100000) {
                sleep_us(left / 1000);
            }
        }
        px_name name = PX_NAME("sample");
        brackets[i].before = monotonic_now();
        px_begin(name);
        px_end();
        brackets[i].after = monotonic_now();
    }
}

static void assert_within_brackets(const char *folder) {
    px_journal_header header = {0};
    int file = open(journals_in(folder)->paths[0], O_RDONLY);
    assert_int_equal(read(file, &header, sizeof header), sizeof header);
    close(file);
    px_sync_point anchor = header.identity.start[1];
    const px_trace *trace = read_folder(folder);
    int64_t to_monotonic = trace->base_ns - (anchor.wall.value - anchor.monotonic.value);

    int64_t worst = 0;
    for (int i = 0; i < SAMPLES; i++) {
        uint32_t span = find_event(trace, 'X', "sample", i);
        worst = PX_MAX(worst, brackets[i].before - (trace->events.start[span] + to_monotonic));
        worst = PX_MAX(worst, px_event_end(trace, span) + to_monotonic - brackets[i].after);
    }
    print_message("at most %lld ns outside the bracket\n", (long long)worst);
    assert_in_range(worst, 0, TOLERANCE_NS);
}

static void check_run(int64_t length_ns) {
    const char *folder = scratch_folder();
    run_ns = length_ns;
    take_samples(folder);
    px_stop();
    assert_within_brackets(folder);
}

TEST(times_lie_in_the_monotonic_bracket_in_a_run_of_a_millisecond) {
    check_run(1000000);
}

TEST(times_lie_in_the_monotonic_bracket_with_the_fallback) {
    setenv("PRAXINO_CLOCK", "monotonic", 1);
    check_run(1000000);
    unsetenv("PRAXINO_CLOCK");
}

TEST(times_lie_in_the_monotonic_bracket_without_a_last_sync_point) {
    const char *folder = scratch_folder();
    run_ns = 300000000;
    assert_int_equal(run_child(take_samples, folder), 0);
    assert_within_brackets(folder);
}

TEST(the_trace_names_its_counter_host_and_boot) {
    setenv("PRAXINO_CLOCK", "monotonic", 1);
    const char *clock = px_trace_metadata(stop_and_read(start_recording()), "praxino_clock");
    unsetenv("PRAXINO_CLOCK");
    char host[80] = "";
    gethostname(host, sizeof host - 1);

    assert_non_null(strstr(clock, "\"counter\":\"monotonic\""));
    assert_non_null(strstr(clock, host));
    assert_int_equal(strlen(strstr(clock, "\"boot\":")), strlen("\"boot\":\"\"}") + 36);
}

/* In Kineto, a program that did not set the converter lost every event as out of range. */
TEST(a_program_that_sets_up_no_clock_keeps_its_events_at_the_right_time) {
    int64_t before = px_system_time(CLOCK_REALTIME).value;
    const char *folder = start_recording();
    write_spans(10);
    const px_trace *trace = stop_and_read(folder);
    int64_t after = px_system_time(CLOCK_REALTIME).value;

    assert_int_equal(trace->role_count[PX_ROLE_OPERATOR], 10);
    assert_in_range(trace->base_ns + trace->first_ns, before, after);
    assert_in_range(trace->base_ns + trace->last_ns, before, after);
}

/* In Kineto, a copy's bandwidth was once its bytes over its ticks. */
TEST(a_duration_is_in_nanoseconds_whatever_the_counter_ticks_in) {
    const char *folder = start_recording();
    int64_t outer = monotonic_now();
    PX_BEGIN("copy");
    int64_t inner = monotonic_now();
    sleep_us(20000);
    inner = monotonic_now() - inner;
    PX_END();
    outer = monotonic_now() - outer;
    const px_trace *trace = stop_and_read(folder);

    assert_in_range(trace->events.duration[find_span(trace, "copy")], inner - TOLERANCE_NS,
                    outer + TOLERANCE_NS);
}

static int64_t long_run_seconds;

static void times_lie_in_the_monotonic_bracket_in_a_long_run(void **state) {
    (void)state;
    check_run(long_run_seconds * 1000000000);
}

int main(int count, char **arguments) {
    brackets = shared_memory(SAMPLES * sizeof *brackets);
    if (count > 1) {
        long_run_seconds = strtol(arguments[1], NULL, 10);
        const struct CMUnitTest tests[] = {
            cmocka_unit_test(times_lie_in_the_monotonic_bracket_in_a_long_run)};
        return cmocka_run_group_tests(tests, NULL, NULL);
    }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(times_lie_in_the_monotonic_bracket_in_a_run_of_a_millisecond),
        cmocka_unit_test(times_lie_in_the_monotonic_bracket_with_the_fallback),
        cmocka_unit_test(times_lie_in_the_monotonic_bracket_without_a_last_sync_point),
        cmocka_unit_test(the_trace_names_its_counter_host_and_boot),
        cmocka_unit_test(a_program_that_sets_up_no_clock_keeps_its_events_at_the_right_time),
        cmocka_unit_test(a_duration_is_in_nanoseconds_whatever_the_counter_ticks_in),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
