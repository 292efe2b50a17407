/* perf_window.c: tell `perf stat --control` to count, and to stop. From C, the window holds
 * only a few dozen user-mode instructions besides the subject's. */
#include <string.h>
#include <unistd.h>

int perf_control = -1, perf_ack = -1; /* the two pipes */
int perf_failed;

void perf_window(int open) {
    const char *command = open ? "enable\n" : "disable\n";
    char ack[sizeof "ack\n"];
    ssize_t written = write(perf_control, command, strlen(command));
    ssize_t answered = written < 0 ? -1 : read(perf_ack, ack, sizeof ack);
    if (answered <= 0) perf_failed = 1;
}
