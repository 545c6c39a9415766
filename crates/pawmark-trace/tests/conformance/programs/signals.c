// Stops, continues and signals must behave as they do untraced.
#include "common.h"
#include <poll.h>
#include <sys/socket.h>

static volatile sig_atomic_t caught;

static void note(int signal) {
    caught = signal;
}

int main(void) {
    int status, progress[2];
    CHECK(pipe(progress) == 0);
    MARK("begin");
    signal(SIGTRAP, note);
    CHECK(raise(SIGTRAP) == 0 && caught == SIGTRAP);

    pid_t child = fork(); // -> spawn
    if (!child) {
        raise(SIGSTOP);
        access("continued", F_OK); // -> lookup Access ~/continued No
        CHECK(write(progress[1], "", 1) == 1);
        pause();
    }
    CHECK(waitpid(child, &status, WUNTRACED) == child && WSTOPSIG(status) == SIGSTOP);
    struct pollfd news = {progress[0], POLLIN};
    CHECK(poll(&news, 1, 50) == 0);
    CHECK(kill(child, SIGCONT) == 0 && poll(&news, 1, -1) == 1);
    CHECK(kill(child, SIGTERM) == 0); // -> exit
    CHECK(waitpid(child, &status, 0) == child && WTERMSIG(status) == SIGTERM);

    // The child's end sends SIGCHLD, which is ignored and so must not interrupt the wait.
    child = fork(); // -> spawn
    if (!child)
        _exit(usleep(20000)); // -> exit
    int pair[2];
    struct timeval patience = {.tv_usec = 100000};
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, pair) == 0);
    CHECK(setsockopt(pair[0], SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience) == 0);
    CHECK(read(pair[0], &status, 1) == -1);
#ifdef __x86_64__
    CHECK(errno == EAGAIN);
#endif
    await_success(child);
    MARK("end");
}
