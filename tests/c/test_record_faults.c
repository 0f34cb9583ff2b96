/* Journals that are truncated under their writer, and the program's own SIGBUS meanwhile. */
#include "recorder/recording.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <setjmp.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "journal/missing.h"

enum {
    THREADS = 3,
    HANDLED = 42
};

static struct {
    uint64_t ring_size;
    off_t left;
    _Atomic bool is_done;
} cut;

static void *write_until_the_end(void *unused) {
    while (px_is_recording()) {
        write_spans(100);
    }
    return unused;
}

/* A journal that is full is written no more, so these must not fill it before the cut. */
static void *write_across_the_cut(void *unused) {
    for (int round = 0; !cut.is_done; round++) {
        if (round < 2000) {
            write_spans(100);
        } else {
            sleep_us(1000);
        }
    }
    return write_until_the_end(unused);
}

static void truncate_own_journal(off_t left) {
    char path[512];
    CHILD_CHECK(px_journal_path(path, sizeof path) && truncate(path, left) == 0);
}

static void keep_quiet(void) {
    CHILD_CHECK(dup2(open("/dev/null", O_WRONLY), STDERR_FILENO) >= 0);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
}

static void truncate_under_threads(const char *folder) {
    keep_quiet();
    alarm(120); /* Ends a child that never notices. */
    px_start_options options = {
        .size = sizeof options, .folder = folder, .max_size = 64 << 20, .ring_size = cut.ring_size};
    CHILD_CHECK(px_start(&options) == 0);
    write_spans(20000);
    pthread_t threads[THREADS];
    for (size_t i = 0; i < THREADS; i++) {
        threads[i] = start_thread(write_across_the_cut, NULL);
    }
    sleep_us(200);
    truncate_own_journal(cut.left);
    cut.is_done = true;
    for (size_t i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
    }
    px_stop();
}

static size_t count_marks(const char *folder, const char *word) {
    char pattern[600];
    snprintf(pattern, sizeof pattern, "%s/*.unrecorded-%s.pxj", folder, word);
    glob_t found = {0};
    size_t count = glob(pattern, 0, NULL, &found) == 0 ? found.gl_pathc : 0;
    globfree(&found);
    return count;
}

TEST(threads_outlive_a_cut_at_any_place_and_it_is_marked) {
    const off_t places[] = {0, 100, 4096, 80000, 200001};
    for (size_t i = 0; i < 2 * PX_COUNT_OF(places); i++) {
        const char *folder = scratch_folder();
        cut.ring_size = i % 2 << 20;
        cut.left = places[i / 2];
        assert_int_equal(run_child(truncate_under_threads, folder), 0);
        assert_int_equal(count_marks(folder, "truncated"), 1);
    }
}

static void truncate_and_stop_with_signals_blocked(const char *folder) {
    keep_quiet();
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    CHILD_CHECK(start_in(folder, 0) == 0);
    write_spans(20000);
    truncate_own_journal(cut.left);
    px_stop();
}

TEST(a_cut_that_raised_no_fault_is_found_at_the_stop_and_what_precedes_it_is_read) {
    cut.left = 0;
    assert_int_equal(run_child(truncate_and_stop_with_signals_blocked, scratch_folder()), 0);
    const char *folder = scratch_folder();
    cut.left = 160000;
    assert_int_equal(run_child(truncate_and_stop_with_signals_blocked, folder), 0);
    const px_trace *trace = read_folder(folder);

    assert_in_range(count_events(trace, 'X', "span"), 5000, 10000);
    assert_int_equal(finding_count(trace, "journal-truncated"), 1);
    assert_int_equal(finding_count(trace, "unrecorded-truncated"), 1);
}

static volatile char *beyond_the_end;
static sigjmp_buf recovery;
static struct sigaction earlier;
static int calls;

static void fault(void) {
    if (!beyond_the_end) {
        int file = open("/tmp", O_TMPFILE | O_RDWR, 0600);
        beyond_the_end = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    }
    *beyond_the_end = 1;
}

static void recover(int number, siginfo_t *info, void *context) {
    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    CHILD_CHECK(number == SIGBUS && context && info->si_addr == beyond_the_end &&
                sigismember(&blocked, SIGUSR1));
    siglongjmp(recovery, 1);
}

static void count_call(int number) {
    calls += number == SIGBUS;
}

static void pass_on(int number, siginfo_t *info, void *context) {
    CHILD_CHECK(++calls == 1);
    earlier.sa_sigaction(number, info, context);
}

static void leave_as_handled(int number) {
    _exit(calls == 1 && number == SIGBUS ? HANDLED : 1);
}

static void fault_by_default(const char *folder) {
    keep_quiet();
    CHILD_CHECK(start_in(folder, 0) == 0);
    fault();
}

static void be_sent_it_by_default(const char *folder) {
    keep_quiet();
    CHILD_CHECK(start_in(folder, 0) == 0);
    raise(SIGBUS);
}

static void fault_after_signal_has_put_ours_back(const char *folder) {
    keep_quiet();
    CHILD_CHECK(start_in(folder, 0) == 0);
    signal(SIGBUS, signal(SIGBUS, SIG_IGN));
    fault();
}

static void be_sent_it_twice_with_a_handler_for_once(const char *folder) {
    keep_quiet();
    sigaction(SIGBUS, &(struct sigaction){.sa_handler = count_call, .sa_flags = SA_RESETHAND},
              NULL);
    CHILD_CHECK(start_in(folder, 0) == 0);
    raise(SIGBUS);
    CHILD_CHECK(calls == 1);
    raise(SIGBUS);
}

TEST(a_sigbus_that_would_have_killed_the_program_still_does) {
#ifdef EMULATED
    skip(); /* qemu itself fails an assertion when a forked child dies of it. */
#endif
    void (*const bodies[])(const char *) = {fault_by_default, be_sent_it_by_default,
                                            fault_after_signal_has_put_ours_back,
                                            be_sent_it_twice_with_a_handler_for_once};
    for (size_t i = 0; i < PX_COUNT_OF(bodies); i++) {
        int status = run_child(bodies[i], scratch_folder());
        assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGBUS);
    }
}

static void recover_from_own_fault(const char *folder) {
    keep_quiet();
    struct sigaction own = {.sa_sigaction = recover, .sa_flags = SA_SIGINFO}, after;
    sigaddset(&own.sa_mask, SIGUSR1);
    sigaction(SIGBUS, &own, NULL);
    CHILD_CHECK(start_in(folder, 0) == 0);
    if (sigsetjmp(recovery, 1) == 0) {
        fault();
        _exit(1);
    }
    px_stop();
    CHILD_CHECK(sigaction(SIGBUS, NULL, &after) == 0 && after.sa_sigaction == recover);
    CHILD_CHECK(start_in(folder, 0) == 0);
    truncate_own_journal(0);
    write_until_the_end(NULL);
}

TEST(the_programs_handler_gets_its_own_faults_and_none_of_ours) {
    assert_int_equal(run_child(recover_from_own_fault, scratch_folder()), 0);
}

static void install_a_handler_late_in_a_helper(const char *folder) {
    keep_quiet();
    px_set_helper_of(getppid());
    CHILD_CHECK(start_in(folder, 0) == 0);
    signal(SIGBUS, leave_as_handled);
    write_spans(1000);
    truncate_own_journal(0);
    write_until_the_end(NULL);
    calls = 1;
    fault();
}

TEST(in_a_helper_so_does_a_handler_that_is_installed_later) {
    assert_int_equal(WEXITSTATUS(run_child(install_a_handler_late_in_a_helper, scratch_folder())),
                     HANDLED);
}

static void chain_between_two_recordings(const char *folder) {
    signal(SIGBUS, leave_as_handled);
    CHILD_CHECK(start_in(folder, 0) == 0);
    sigaction(SIGBUS, &(struct sigaction){.sa_sigaction = pass_on, .sa_flags = SA_SIGINFO},
              &earlier);
    px_stop();
    CHILD_CHECK(start_in(folder, 0) == 0);
    fault();
}

TEST(handlers_that_pass_a_signal_on_each_get_it_once) {
    assert_int_equal(WEXITSTATUS(run_child(chain_between_two_recordings, scratch_folder())),
                     HANDLED);
}

static void fail_in_a_child_with_the_folder_gone(const char *folder) {
    keep_quiet();
    char inner[512], away[512];
    snprintf(inner, sizeof inner, "%s/inner", folder);
    snprintf(away, sizeof away, "%s/away", folder);
    CHILD_CHECK(start_in(inner, 0) == 0);
    write_spans(1);
    CHILD_CHECK(rename(inner, away) == 0 && mknod(inner, S_IFREG, 0) == 0);
    if (fork() == 0) {
        write_spans(1);
        _exit(0);
    }
    wait(NULL);
    px_stop();
    CHILD_CHECK(unlink(inner) == 0 && rename(away, inner) == 0);
}

TEST(a_child_that_can_leave_no_mark_is_noted_by_its_parent) {
    char inner[512];
    const char *folder = scratch_folder();
    assert_int_equal(run_child(fail_in_a_child_with_the_folder_gone, folder), 0);
    snprintf(inner, sizeof inner, "%s/inner", folder);
    assert_int_equal(finding_count(read_folder(inner), "unrecorded-deleted"), 1);
}

TEST(a_mark_holds_its_facts_whatever_the_host_is_called) {
    const char *folder = scratch_folder();
    const px_journal_identity identity = {.recording = UINT64_MAX,
                                          .pid = 4021,
                                          .start[0].wall = {1700000000123456789},
                                          .host = "gpu_3.7.example"};
    assert_true(px_mark_make(folder, &identity, px_cause_of(EDQUOT)));
    const journal_list *found = journals_in(folder);
    const char *path = found->paths[0];
    px_trace *trace;
    px_error error;

    assert_string_equal(found->info->host, identity.host);
    assert_int_equal(found->info->pid, 4021);
    assert_int_equal(found->info->start_ns, 1700000000123456789);
    assert_int_equal(found->info->recording, UINT64_MAX);
    assert_int_equal(px_journal_read(&path, 1, &(px_read_options){.threads = 1}, &trace, &error),
                     PX_ERROR_INPUT);
    assert_non_null(strstr(error.message, "process 4021 was not recorded: the disk quota"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(threads_outlive_a_cut_at_any_place_and_it_is_marked),
        cmocka_unit_test(
            a_cut_that_raised_no_fault_is_found_at_the_stop_and_what_precedes_it_is_read),
        cmocka_unit_test(a_sigbus_that_would_have_killed_the_program_still_does),
        cmocka_unit_test(the_programs_handler_gets_its_own_faults_and_none_of_ours),
        cmocka_unit_test(in_a_helper_so_does_a_handler_that_is_installed_later),
        cmocka_unit_test(handlers_that_pass_a_signal_on_each_get_it_once),
        cmocka_unit_test(a_child_that_can_leave_no_mark_is_noted_by_its_parent),
        cmocka_unit_test(a_mark_holds_its_facts_whatever_the_host_is_called),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
