#include "common.h"
#include <linux/io_uring.h>
#include <sys/epoll.h>
#include <sys/mman.h>

static struct io_uring_params parameters;
static int ring;

static void submit(struct io_uring_sqe request) {
    int access = PROT_READ | PROT_WRITE;
    char *queue = mmap(NULL, 4096, access, MAP_SHARED, ring, IORING_OFF_SQ_RING);
    struct io_uring_sqe *slots = mmap(NULL, 4096, access, MAP_SHARED, ring, IORING_OFF_SQES);
    slots[0] = request;
    ++*(unsigned *)(queue + parameters.sq_off.tail);
    CHECK(syscall(SYS_io_uring_enter, ring, 1, 1, IORING_ENTER_GETEVENTS, NULL, 0) == 1);
}

int main(void) {
    ring = (int)syscall(SYS_io_uring_setup, 1, &parameters);
    if (ring < 0)
        return UNSUPPORTED;
    struct epoll_event event = {0};
    MARK("begin");
    submit((struct io_uring_sqe){.opcode = IORING_OP_EPOLL_CTL, .fd = -1, .addr = (long)&event});
    MARK("harmless"); // -> marker harmless
    // -> lost IoUring
    submit((struct io_uring_sqe){.opcode = IORING_OP_OPENAT, .fd = AT_FDCWD, .addr = (long)"x"});
    MARK("end");
}
