// The standard input is a pipe that holds a few bytes.
#include "common.h"

int main(void) {
    char byte;
    int own[2];
    CHECK(pipe(own) == 0 && write(own[1], "ab", 2) == 2);
    MARK("begin");
    CHECK(read(0, &byte, 1) == 1); // -> inherited 0
    MARK("copied");                // -> marker copied
    int copy = fcntl(0, F_DUPFD, 20);
    MARK("unread");                   // -> marker unread
    CHECK(read(copy, &byte, 1) == 1); // -> inherited 0
    MARK("copied again");             // -> marker copied again
    int second = dup(copy);
    CHECK(dup2(second, 30) == 30);
    CHECK(read(30, &byte, 1) == 1); // -> inherited 0
    MARK("replaced");               // -> marker replaced
    CHECK(dup2(own[0], 0) == 0 && read(0, &byte, 1) == 1);
    CHECK(read(own[0], &byte, 1) == 1);
    MARK("end");
}
