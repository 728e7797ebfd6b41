// SPDX-License-Identifier: GPL-2.0-only
/*
 * The probes on verbs calls. The agent and each trace load a copy of their own.
 *
 * They sit on ib_uverbs's handlers for single control commands, and not on its ioctl or write,
 * which software drivers also use to post and poll. Of a handler they take only the result: the
 * rest comes from the system call's registers, so no struct of ib_core's is read.
 */
#include <asm/ptrace.h>
#include "process.h"
#include "request.h"
#include <bpf/bpf_tracing.h>

#define RLIMIT_MEMLOCK 8
#define RLIM_INFINITY (~0ULL)
#define CAP_IPC_LOCK 14
#define MAX_ERRNO 4095

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct inode {
	__u32 i_rdev;
};

struct file {
	struct inode *f_inode;
};

struct fdtable {
	struct file **fd;
};

struct files_struct {
	struct fdtable *fdt;
};

struct rlimit {
	unsigned long rlim_cur, rlim_max;
};

struct signal_struct {
	struct rlimit rlim[16];
};

typedef struct {
	__s64 counter;
} atomic64_t;

struct mm_struct {
	atomic64_t pinned_vm;
};

struct user_namespace {
	int level;
};

/* Its layout has changed, but it has always begun with the first 32. */
typedef struct {
	__u32 first;
} kernel_cap_t;

struct cred {
	kernel_cap_t cap_effective;
	struct user_namespace *user_ns;
};

struct task_struct___verbs {
	struct files_struct *files;
	struct signal_struct *signal;
	struct mm_struct *mm;
	const struct cred *cred;
};
#pragma clang attribute pop

const volatile bool tracing;
const volatile __u32 page_size;

__u64 lost; /* events that there was no room for, and calls whose return was missed */
__u64 failed; /* moves when "failures" has changed */

struct running {
	__u64 began_ns;
	bool peer_memory;
};

/* A trace's: the calls under way, by thread, and the events. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, PS_MAX_RUNNING);
	__type(key, __u32);
	__type(value, struct running);
} running SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 4 << 20);
} calls SEC(".maps");

/* The agent's, which empties it. A process that fails in a loop takes one entry. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, PS_MAX_FAILURES);
	__type(key, struct ps_failure_key);
	__type(value, struct ps_call);
} failures SEC(".maps");

static __always_inline void read_call(struct ps_call *call)
{
	const struct task_struct___verbs *task = (void *)bpf_get_current_task();
	struct pt_regs *regs = (void *)bpf_task_pt_regs(bpf_get_current_task_btf());
	__u64 second, third;
	struct file *file;

	/* The first three arguments of a system call are where a function's would be. */
	bpf_probe_read_kernel(&call->fd, sizeof(call->fd), &PT_REGS_PARM1(regs));
	bpf_probe_read_kernel(&second, sizeof(second), &PT_REGS_PARM2(regs));
	bpf_probe_read_kernel(&third, sizeof(third), &PT_REGS_PARM3(regs));
	read_request(&call->asked, second, third);

	bpf_probe_read_kernel(&file, sizeof(void *),
			      BPF_CORE_READ(task, files, fdt, fd) + call->fd);
	call->node = BPF_CORE_READ(file, f_inode, i_rdev);
}

static __always_inline void read_memlock(struct ps_call *call)
{
	const struct task_struct___verbs *task = (void *)bpf_get_current_task();
	const struct cred *cred = BPF_CORE_READ(task, cred);
	__u32 capabilities;

	call->pinned_bytes = BPF_CORE_READ(task, mm, pinned_vm.counter) * page_size;
	call->memlock_bytes = BPF_CORE_READ(task, signal, rlim[RLIMIT_MEMLOCK].rlim_cur);
	bpf_core_read(&capabilities, sizeof(capabilities), &cred->cap_effective);
	/* A rootless container's capabilities do not count. */
	if ((capabilities & 1 << CAP_IPC_LOCK) && !BPF_CORE_READ(cred, user_ns, level))
		call->memlock_bytes = RLIM_INFINITY;
}

static __always_inline void emit(struct ps_call *call)
{
	/* The reader polls, so that no caller pays for waking it. */
	if (bpf_ringbuf_output(&calls, call, sizeof(*call), BPF_RB_NO_WAKEUP))
		__sync_fetch_and_add(&lost, 1);
}

static __always_inline void count_failure(struct ps_call *call)
{
	struct ps_failure_key key = { call->owner.pid, call->node, call->asked.verb, call->error };
	struct ps_call *first;

	call->count = 1;
	if (bpf_map_update_elem(&failures, &key, call, BPF_NOEXIST)) {
		first = bpf_map_lookup_elem(&failures, &key);
		if (first)
			__sync_fetch_and_add(&first->count, 1);
		else
			__sync_fetch_and_add(&lost, 1);
	}
	__sync_fetch_and_add(&failed, 1);
}

static __always_inline bool success_is_news(const struct ps_request *asked)
{
	return asked->memory || asked->qpn || (asked->flags & PS_ASKED_STATE) ||
	       asked->verb == PS_VERB_DEREG_MR || asked->verb == PS_VERB_DESTROY_QP ||
	       asked->verb == PS_VERB_DEVX_DESTROY;
}

static __always_inline bool end_running(struct ps_call *call)
{
	__u32 thread = bpf_get_current_pid_tgid();
	const struct running *start = bpf_map_lookup_elem(&running, &thread);

	if (!start)
		return false;
	call->latency_ns = call->time_ns - start->began_ns;
	if (start->peer_memory)
		call->asked.memory = PS_MEMORY_PEER;
	bpf_map_delete_elem(&running, &thread);
	return true;
}

static __noinline int report(int error)
{
	struct ps_call call;

	__builtin_memset(&call, 0, sizeof(call));
	call.time_ns = bpf_ktime_get_ns();
	call.error = error;
	read_call(&call);
	/* A probed function inside this one has told of the call, or it is older than the trace. */
	if (tracing && !end_running(&call))
		return 0;
	if (!error && !success_is_news(&call.asked))
		return 0;
	if (error)
		read_memlock(&call);
	note_process(&call.owner);

	if (tracing)
		emit(&call);
	else if (!(call.asked.flags & PS_ASKED_TRIAL))
		count_failure(&call);
	return 0;
}

/* This is all that the agent adds to a call that succeeds. */
SEC("kretprobe")
int BPF_KRETPROBE(ps_verbs_return, int result)
{
	return result < 0 || tracing ? report(result < 0 ? -result : 0) : 0;
}

static __always_inline int begin_running(bool may_nest)
{
	struct running start;
	__u32 thread = bpf_get_current_pid_tgid();

	__builtin_memset(&start, 0, sizeof(start));
	start.began_ns = bpf_ktime_get_ns();
	/* The kernel follows only so many calls at once. */
	if (!may_nest && bpf_map_lookup_elem(&running, &thread))
		__sync_fetch_and_add(&lost, 1);
	if (bpf_map_update_elem(&running, &thread, &start, BPF_ANY))
		__sync_fetch_and_add(&lost, 1);
	return 0;
}

SEC("kprobe")
int ps_verbs_enter(void *regs)
{
	return begin_running(false);
}

SEC("kprobe")
int ps_verbs_inner(void *regs)
{
	return begin_running(true);
}

/* Vendor OFED offers memory that it could not pin to nvidia-peermem and its like. */
SEC("kretprobe")
int BPF_KRETPROBE(ps_verbs_peer, unsigned long umem)
{
	__u32 thread = bpf_get_current_pid_tgid();
	struct running *start = bpf_map_lookup_elem(&running, &thread);

	if (start && umem < (unsigned long)-MAX_ERRNO)
		start->peer_memory = true;
	return 0;
}

/* Perhaps in an interrupt. An event with no @counter is a port's, repeated for every listener. */
SEC("kprobe")
int BPF_KPROBE(ps_verbs_async, void *file, __u64 cookie, __u64 event, void *list, void *counter)
{
	struct ps_call call;

	if (!counter || !ps_async_is_error(event))
		return 0;
	__builtin_memset(&call, 0, sizeof(call));
	call.time_ns = bpf_ktime_get_ns();
	call.owner.thread = bpf_get_current_pid_tgid();
	call.asked.verb = PS_VERB_ASYNC;
	call.asked.cookie = cookie;
	call.asked.async = event;
	emit(&call);
	return 0;
}

char LICENSE[] SEC("license") = "GPL";
