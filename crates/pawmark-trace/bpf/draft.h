// Builds a record in per-CPU memory, part by part, and sends it to user space.
#pragma once

#include "shared.h"

const volatile struct settings settings;
struct counters counters;

struct draft {
    struct header header;
    __u8 data[PARTS * PATH_MAX];
    __u32 used;
    // Loops keep their state here, where the verifier does not track it round by round.
    __u32 cursor;
    bool reached_root;
    bool nameless;
    struct dentry *dentry;
    struct mount *mount;
    __u8 path[PATH_MAX + NAME_MAX + 1];
};

// One program can preempt another, though never itself, so each has a draft of its own.
enum author { BY_ENTER, BY_EXIT, BY_EXEC, AUTHORS };

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, AUTHORS);
    __type(key, __u32);
    __type(value, struct draft);
} drafts SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
} records SEC(".maps");

static __always_inline void count_loss(void) {
    __sync_fetch_and_add(&counters.lost, 1);
}

static __always_inline void send(struct header *header, __u64 size) {
    __u64 ids = bpf_get_current_pid_tgid();
    header->process = ids >> 32;
    // io_uring's kernel threads are not announced, so the process stands in for them.
    header->thread = bpf_get_current_task_btf()->flags & PF_IO_WORKER ? ids >> 32 : ids;
    header->time = bpf_ktime_get_boot_ns();
    // The reader also wakes on a timer, so a wake-up is only worth its cost when the ring fills.
    bool filling = bpf_ringbuf_query(&records, BPF_RB_AVAIL_DATA) >= settings.wake_threshold;
    if (bpf_ringbuf_output(&records, header, size,
                           filling ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP))
        count_loss();
}

static __always_inline void send_notice(enum kind kind, __s64 value) {
    struct header header = {.kind = kind, .result = value};
    send(&header, sizeof header);
}

static __always_inline void send_draft(struct draft *draft) {
    __u64 used = draft->used;
    if (used <= sizeof draft->data)
        send(&draft->header, sizeof draft->header + used);
}

static __always_inline void clear_parts(struct draft *draft) {
    draft->used = 0;
    for (int part = 0; part < PARTS; part++)
        draft->header.lengths[part] = ABSENT;
}

static __always_inline struct draft *begin(__u32 author, enum kind kind) {
    struct draft *draft = bpf_map_lookup_elem(&drafts, &author);
    if (draft) {
        draft->header = (struct header){.kind = kind};
        clear_parts(draft);
    }
    return draft;
}

// Room for a part of up to PATH_MAX bytes. Parts must be added in the order of their numbers.
static __always_inline __u8 *next_part(struct draft *draft) {
    __u64 used = draft->used;
    barrier_var(used);
    if (used > sizeof draft->data - PATH_MAX)
        used = 0;
    return draft->data + used;
}

static __always_inline void end_part(struct draft *draft, __u64 part, long length) {
    barrier_var(part);
    if (part >= PARTS)
        return;
    draft->header.lengths[part] = (__s16)length;
    if (length > 0)
        draft->used += length;
}

static __always_inline void add_user_bytes(struct draft *draft, __u64 part, __u64 address,
                                           __u64 length) {
    barrier_var(length);
    if (length > PATH_MAX)
        length = PATH_MAX;
    long failed = bpf_probe_read_user(next_part(draft), length, (void *)address);
    end_part(draft, part, failed ? UNREADABLE : (long)length);
}

static __always_inline void add_user_text(struct draft *draft, __u64 part, __u64 address) {
    long size = address ? bpf_probe_read_user_str(next_part(draft), PATH_MAX, (void *)address) : 0;
    // The size counts the terminator, except for an empty string on older kernels.
    end_part(draft, part, size < 0 ? UNREADABLE : size - (size > 0));
}
