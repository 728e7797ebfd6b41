// SPDX-License-Identifier: GPL-2.0-only
#include "model/roster.h"

/* Long enough for a queue pair's event, or a flow's first look, to find a process that has exited. */
#define LINGER_MS 10000

struct process *roster_find(const struct roster *roster, __u32 pid)
{
	struct process *process;

	HASH_FIND(hh, roster->processes, &pid, sizeof(pid), process);
	return process;
}

static void free_if_unused(struct process *process)
{
	if (process->flows || !process->replaced)
		return;
	vec_free(&process->holds);
	vec_free(&process->acquaintances);
	free(process);
}

static void drop(struct roster *roster, struct process *process)
{
	HASH_DEL(roster->processes, process);
	process->replaced = true;
	free_if_unused(process);
}

struct process *roster_get(struct roster *roster, __u32 pid, __u32 started, __u64 ms)
{
	struct process *process = roster_find(roster, pid);

	if (process && started && process->noted.started && process->noted.started != started) {
		drop(roster, process);
		process = NULL;
	}
	if (!process) {
		process = must(calloc(1, sizeof(*process)));
		process->pid = pid;
		process->owner = (struct owner){ .pid = pid, .uid = NO_UID };
		HASH_ADD(hh, roster->processes, pid, sizeof(pid), process);
	}
	process->seen_ms = ms;
	return process;
}

static bool is_worth_keeping(const struct process *process)
{
	vec_for_each(known, &process->acquaintances)
		if (known->set_up)
			return true;
	return process->gpu || process->holds.n;
}

void roster_prune(struct roster *roster, bool (*alive)(__u32 pid), __u64 ms)
{
	struct process *process, *next;

	HASH_ITER(hh, roster->processes, process, next) {
		vec_keep(hold, &process->holds,
			 !hold->closed_ms || ms - hold->closed_ms <= COUNTER_LAG_MS);
		if (process->flows || (is_worth_keeping(process) && alive(process->pid)))
			process->seen_ms = ms;
		else if (ms - process->seen_ms > LINGER_MS)
			drop(roster, process);
	}
}

void roster_free(struct roster *roster)
{
	struct process *process, *next;

	HASH_ITER(hh, roster->processes, process, next)
		drop(roster, process);
}

void process_refer(struct process **pointer, struct process *process)
{
	struct process *old = *pointer;

	*pointer = process;
	if (process)
		process->flows++;
	if (old) {
		old->flows--;
		free_if_unused(old);
	}
}

bool process_holds(const struct process *process, const char *device, __u64 ms)
{
	vec_for_each(hold, &process->holds)
		if (!strcmp(hold->device, device) &&
		    (!hold->closed_ms || ms - hold->closed_ms <= COUNTER_LAG_MS))
			return true;
	return false;
}
