// Layouts shared with Rust. src/linux/record.rs and src/linux/ebpf/settings.rs explain them.
#pragma once

#include "kernel.h"

enum kind {
    KIND_CALL,
    KIND_ENTRY,
    KIND_SPAWN,
    KIND_THREAD_START,
    KIND_EXEC,
    KIND_EXIT,
    KIND_SOCKETS,
    KIND_INHERITED_READ,
    KIND_FOREIGN_ABI,
    KIND_IO_URING,
};

enum fact { FACT_CREATED = 1, FACT_FOLDER = 2, FACT_DATAGRAM = 4 };

enum part {
    PART_BASE = 0,
    PART_NAME = 1,
    PART_IMAGE = 2,
    PART_ARGUMENTS = 3,
    PART_OUTCOME = 4,
    PARTS = 5,
};

enum { ABSENT = -1, UNREADABLE = -2 };

struct header {
    __u64 time;
    __s64 result;
    __u64 arguments[6];
    __u64 socket;
    __u32 process;
    __u32 thread;
    __u16 kind;
    __u16 syscall;
    __u16 facts;
    __s16 lengths[PARTS];
};

enum operand_kind {
    OPERAND_NONE,
    OPERAND_PATH,
    OPERAND_DESCRIPTOR,
    OPERAND_TEXT,
    OPERAND_OPEN_HOW,
    OPERAND_ADDRESS,
    OPERAND_MESSAGES,
    OPERAND_SOURCE,
};

enum { NO_ARGUMENT = 0xff };

struct operand {
    __u8 kind;
    __u8 first;
    __u8 second;
};

enum rule_flag {
    RULE_REPORTED = 1,
    RULE_OPENS = 2,
    RULE_NEEDS_NAME = 4,
    RULE_EARLY = 8,
    RULE_ONLY_FAILURE = 16,
    RULE_CONNECTS = 32,
    RULE_BINDS = 64,
    RULE_MAY_OVERWRITE_NAME = 128,
};

struct rule {
    __u16 flags;
    struct operand operands[2];
};

enum { SYSCALLS = 512, MARKER_PREFIX_LENGTH = 18 };

struct settings {
    __u64 secret;
    __u64 harmless_ring_operations;
    __u64 wake_threshold;
    __u32 greeting_syscall;
    __u8 marker_prefix[20];
    struct rule rules[SYSCALLS];
};

struct counters {
    __u64 lost;
    __u64 adopted;
};
