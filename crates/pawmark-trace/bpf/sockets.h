// What the kernel knows about the current task's sockets.
#pragma once

#include "files.h"

enum { MAX_SCANNED_DESCRIPTORS = 1 << 16 };

struct inet_address {
    __u16 family;
    __be16 port;
    __be32 ipv4;
    __u8 ipv6[16];
    __u32 scope;
};

static __always_inline void describe_socket(struct draft *draft, struct file *file) {
    struct socket *socket = BPF_CORE_READ(file, private_data);
    if (type_of(file) != S_IFSOCK)
        return;
    draft->header.socket = BPF_CORE_READ(file, f_inode, i_ino);
    if (BPF_CORE_READ(socket, type) == SOCK_DGRAM)
        draft->header.facts |= FACT_DATAGRAM;
}

static __always_inline void add_local_address(struct draft *draft, struct file *file) {
    struct socket *socket = BPF_CORE_READ(file, private_data);
    struct sock_common *common = (struct sock_common *)BPF_CORE_READ(socket, sk);
    struct inet_address address = {
        .family = BPF_CORE_READ(common, skc_family),
        .port = __builtin_bswap16(BPF_CORE_READ(common, skc_num)),
    };
    if (address.family == AF_INET)
        address.ipv4 = BPF_CORE_READ(common, skc_rcv_saddr);
    else if (address.family == AF_INET6 && bpf_core_field_exists(common->skc_v6_rcv_saddr))
        bpf_core_read(address.ipv6, sizeof address.ipv6, &common->skc_v6_rcv_saddr);
    else
        return;
    bpf_probe_read_kernel(next_part(draft), sizeof address, &address);
    end_part(draft, PART_OUTCOME, sizeof address);
}

struct scan {
    struct draft *draft;
    struct file **files;
};

static long note_socket(__u32 descriptor, struct scan *scan) {
    struct draft *draft = scan->draft;
    struct file *file = NULL;
    bpf_probe_read_kernel(&file, sizeof(void *), scan->files + descriptor);
    if (!file || type_of(file) != S_IFSOCK)
        return 0;
    __u64 inode = BPF_CORE_READ(file, f_inode, i_ino);
    bpf_probe_read_kernel(next_part(draft), sizeof inode, &inode);
    draft->used += sizeof inode;
    return draft->used > sizeof draft->data - PATH_MAX;
}

// Sends nothing when there are too many to list, which user space reads as unknown.
// Returns whether the process is known to hold none.
__noinline int send_held_sockets(struct draft *draft) {
    if (!draft)
        return 0;
    struct task_struct *task = (struct task_struct *)bpf_get_current_task();
    struct fdtable *table = BPF_CORE_READ(task, files, fdt);
    __u32 descriptors = BPF_CORE_READ(table, max_fds);
    if (descriptors > MAX_SCANNED_DESCRIPTORS)
        return 0;
    clear_parts(draft);
    struct scan scan = {draft, BPF_CORE_READ(table, fd)};
    bpf_loop(descriptors, note_socket, &scan, 0);
    if (draft->used > sizeof draft->data - PATH_MAX)
        return 0;
    draft->header.kind = KIND_SOCKETS;
    draft->header.lengths[PART_BASE] = (__s16)draft->used;
    send_draft(draft);
    return draft->used == 0;
}
