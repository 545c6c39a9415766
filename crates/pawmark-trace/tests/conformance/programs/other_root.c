#include "common.h"
#include <sched.h>

int main(void) {
    if (getuid() != 0 && unshare(CLONE_NEWUSER) != 0)
        return UNSUPPORTED;
    MARK("begin");
    chroot("absent");
    if (chroot(".") != 0) // -> lost OtherRoot
        return UNSUPPORTED;
    MARK("end");
}
