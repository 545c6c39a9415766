#include "common.h"

static void run(int base, const char *name, int flags) {
    pid_t child = fork();
    if (!child) {
        execveat(base, name, (char *[]){"zero", "again", NULL}, environ, flags);
        _exit(0);
    }
    await_success(child);
}

int main(int count, char **arguments) {
    if (count > 1)
        return 0;
    CHECK(symlink(arguments[0], "real") == 0);
    make_file("inner", "#!./real\n");
    make_file("outer", "#! ./inner -x\n");
    make_file("broken", "#!/absent/interpreter\n");
    int here = open(".", O_RDONLY | O_CLOEXEC);
    int program = open(arguments[0], O_RDONLY | O_CLOEXEC);
    MARK("begin");
    // -> spawn
    // -> exec ~/outer ~/./inner ~/./real LOADER
    // -> exit
    run(AT_FDCWD, "outer", 0);
    // -> spawn
    // -> exec ~/real LOADER
    // -> exit
    run(here, "real", 0);
    // -> spawn
    // -> exec PROGRAM LOADER
    // -> exit
    run(program, "", AT_EMPTY_PATH);
    // -> spawn
    // -> lookup Open ~/absent No
    // -> exit
    run(AT_FDCWD, "absent", 0);
    // -> spawn
    // -> lookup Open ~/broken Unsure
    // -> lookup Open /absent/interpreter Unsure
    // -> exit
    run(AT_FDCWD, "broken", 0);
    // -> open ~/brief write created truncated
    // -> spawn
    // -> exec ~/brief ~/./inner ~/./real LOADER
    // -> exit
    // -> remove ~/brief
    make_file("brief", "#!./inner\n");
    run(AT_FDCWD, "brief", 0);
    unlink("brief");
    MARK("end");
}
