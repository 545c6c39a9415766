#include "common.h"

static void give_up(int signal) {
    _exit(UNSUPPORTED);
}

int main(void) {
    signal(SIGSEGV, give_up);
    long getpid_number = 20;
    MARK("begin");
    __asm__ volatile("int $0x80" : "+a"(getpid_number) : : "memory"); // -> lost ForeignAbi
    MARK("end");
}
