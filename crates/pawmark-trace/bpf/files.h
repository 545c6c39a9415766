// Finds the current task's open files, and names them by walking up to the root.
#pragma once

#include "draft.h"

struct loop {
    struct draft *draft;
};

static __always_inline struct file *file_at(__u32 descriptor) {
    struct fdtable *table = bpf_get_current_task_btf()->files->fdt;
    struct file *file = NULL;
    if (descriptor < table->max_fds)
        bpf_probe_read_kernel(&file, sizeof(void *), BPF_CORE_READ(table, fd) + descriptor);
    return file;
}

static __always_inline __u32 type_of(struct file *file) {
    return BPF_CORE_READ(file, f_inode, i_mode) & S_IFMT;
}

// Puts one more component in front of the path, or crosses one mount.
static long climb(__u32 round, struct loop *loop) {
    struct draft *draft = loop->draft;
    struct dentry *dentry = draft->dentry;
    struct mount *mount = draft->mount;
    if (dentry == BPF_CORE_READ(mount, mnt.mnt_root)) {
        draft->mount = BPF_CORE_READ(mount, mnt_parent);
        draft->dentry = BPF_CORE_READ(mount, mnt_mountpoint);
        draft->reached_root = draft->mount == mount;
        return draft->mount == mount;
    }
    draft->dentry = BPF_CORE_READ(dentry, d_parent);
    if (draft->dentry == dentry) {
        draft->nameless = true;
        return 1;
    }
    __u32 length = BPF_CORE_READ(dentry, d_name.len);
    if (length > NAME_MAX || length + 1 >= draft->cursor)
        return 1;
    __u64 start = draft->cursor - length - 1;
    draft->cursor = start;
    barrier_var(start);
    barrier_var(length);
    __u8 *component = draft->path + (start & (PATH_MAX - 1));
    component[0] = '/';
    return bpf_probe_read_kernel(component + 1, length & NAME_MAX,
                                 BPF_CORE_READ(dentry, d_name.name)) != 0;
}

// Not static, like the other large functions, so that the verifier checks it only once.
__noinline int add_path(struct draft *draft, __u64 part, __u64 location, bool even_if_removed) {
    if (!draft)
        return 0;
    struct path *path = (struct path *)location;
    struct dentry *dentry = BPF_CORE_READ(path, dentry);
    bool removed =
        !BPF_CORE_READ(dentry, d_hash.pprev) && BPF_CORE_READ(dentry, d_parent) != dentry;
    if (removed && !even_if_removed)
        return 0;

    draft->dentry = dentry;
    draft->mount = (void *)BPF_CORE_READ(path, mnt) - bpf_core_field_offset(struct mount, mnt);
    draft->cursor = PATH_MAX;
    draft->reached_root = false;
    draft->nameless = false;
    struct loop loop = {draft};
    bpf_loop(PATH_MAX, climb, &loop, 0);
    if (!draft->reached_root) {
        end_part(draft, part, draft->nameless ? ABSENT : UNREADABLE);
        return 0;
    }
    if (draft->cursor == PATH_MAX)
        draft->path[--draft->cursor & (PATH_MAX - 1)] = '/';
    __u64 start = draft->cursor;
    barrier_var(start);
    start &= PATH_MAX - 1;
    bpf_probe_read_kernel(next_part(draft), PATH_MAX - start, draft->path + start);
    end_part(draft, part, (long)(PATH_MAX - start));
    return 0;
}

static __always_inline void add_file(struct draft *draft, __u64 part, struct file *file,
                                     bool even_if_removed) {
    if (file)
        add_path(draft, part, (__u64)file + bpf_core_field_offset(struct file, f_path),
                 even_if_removed);
    else
        end_part(draft, part, UNREADABLE);
}

static __always_inline void add_working_folder(struct draft *draft, __u64 part) {
    struct task_struct *task = (struct task_struct *)bpf_get_current_task();
    __u64 fs = (__u64)BPF_CORE_READ(task, fs);
    add_path(draft, part, fs + bpf_core_field_offset(struct fs_struct, pwd), true);
}
