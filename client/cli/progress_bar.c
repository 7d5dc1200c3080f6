// Ctrl-C needs no more than to wipe the bar: when the process ends its connection closes, and the
// daemon cancels the job.
#include "client/cli/progress_bar.h"

#include <signal.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "kernels/math/monotonic.h"

enum { BAR_CELLS = 30, TEXT_COLUMNS = 28 };
static const double QUIET_SECONDS = 0.4;
static const char WIPE[] = "\r\033[K";

static volatile sig_atomic_t shown;
static bool shares_terminal;
static double started, span_from, span_to = 1;

void progress_bar_clear(void) {
    // NOLINTNEXTLINE(bugprone-signal-handler,cert-sig30-c): write is async-signal-safe in POSIX
    if (shown && write(STDERR_FILENO, WIPE, sizeof WIPE - 1) > 0) {
        shown = false;
    }
}

void progress_bar_make_way(void) {
    if (shares_terminal) {
        progress_bar_clear();
    }
}

static void on_interrupt(const int signal_number) {
    progress_bar_clear();
    signal(signal_number, SIG_DFL);
    raise(signal_number);
}

static int cells_that_fit(void) {
    struct winsize size;
    if (ioctl(STDERR_FILENO, TIOCGWINSZ, &size) != 0 || size.ws_col == 0 ||
        size.ws_col >= BAR_CELLS + TEXT_COLUMNS) {
        return BAR_CELLS;
    }
    return size.ws_col > TEXT_COLUMNS ? size.ws_col - TEXT_COLUMNS : 0;
}

static bool draw(void *context, const double done_of_call) {
    (void)context;
    const double elapsed = monotonic_seconds() - started;
    if (elapsed < QUIET_SECONDS) {
        return true;
    }
    const double done = span_from + (span_to - span_from) * done_of_call;
    char cells[BAR_CELLS + 1] = {0};
    const int width = cells_that_fit();
    for (int cell = 0; cell < width; cell++) {
        cells[cell] = cell + 1 <= done * width ? '#' : '-';
    }
    const bool can_predict = done >= 0.001;
    const long seconds = (long)(can_predict ? elapsed * (1 - done) / done + 0.5 : elapsed);
    shown = true;
    fprintf(stderr, "\r[%s] %3d%%  %ld:%02ld %s\033[K", cells, (int)(done * 100), seconds / 60,
            seconds % 60, can_predict ? "left" : "so far");
    return true;
}

void progress_bar_attach(primed_client *client) {
    if (!isatty(STDERR_FILENO)) {
        return;
    }
    shares_terminal = isatty(STDOUT_FILENO);
    started = monotonic_seconds();
    primed_set_progress(client, draw, NULL);
    if (signal(SIGINT, on_interrupt) == SIG_IGN) {
        signal(SIGINT, SIG_IGN);
    }
}

void progress_bar_span(const double from, const double to) {
    span_from = from;
    span_to = to;
    if (from == 0) {
        started = monotonic_seconds();
    }
}
