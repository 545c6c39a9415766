#include "common.h"

static void *look(void *name) {
    access(name, F_OK);
    return NULL;
}

static void *execute(void *program) {
    execl(program, program, "again", NULL);
    _exit(1);
}

int main(int count, char **arguments) {
    if (count > 1)
        return 0;
    pthread_t thread;
    MARK("begin");
    pthread_create(&thread, NULL, look, "thread"); // -> thread
    pthread_join(thread, NULL);                    // -> lookup Access ~/thread No

    pid_t child = vfork(); // -> spawn
    if (!child)
        execute(arguments[0]); // -> exec PROGRAM LOADER
    await_success(child);      // -> exit

    child = fork(); // -> spawn
    if (!child) {
        pthread_create(&thread, NULL, execute, "/proc/self/exe"); // -> thread
        pause();                                                  // -> exec PROGRAM LOADER
    }
    await_success(child); // -> exit

    int gate[2], done[2];
    CHECK(pipe(gate) == 0 && pipe(done) == 0);
    child = fork(); // -> spawn
    if (!child) {
        if (fork())   // -> spawn
            _exit(0); // -> exit
        char byte;
        CHECK(setsid() > 0 && read(gate[0], &byte, 1) == 1);
        look("orphan"); // -> lookup Access ~/orphan No
        MARK("end");
        _exit(0);
    }
    await_success(child);
    close(done[1]);
    CHECK(write(gate[1], "", 1) == 1 && read(done[0], &child, 1) == 0);
}
