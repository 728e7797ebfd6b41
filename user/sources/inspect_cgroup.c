// SPDX-License-Identifier: GPL-2.0-only
/*
 * Whether a process's cgroup lets it open a device. The kernel answers that only for a process
 * inside, and joining a job's cgroup would disturb the job. So cgroup v1's list is read, and v2's
 * BPF programs, which are chains of comparisons, are followed here.
 */
#include <fcntl.h>
#include <bpf/bpf.h>
#include <sys/sysmacros.h>
#include "model/selector.h"
#include "sources/inspect.h"

#define MAX_PROGRAMS 16
#define MAX_INSTRUCTIONS 8192
#define LIST_BYTES (256 << 10)

struct program {
	struct bpf_insn *code;
	size_t length;
};

struct device_policy {
	struct contents list; /* version 1 */
	VEC(struct program) programs; /* version 2: each has to agree */
};

static void read_program(struct device_policy *policy, __u32 id)
{
	CLEANUP(closep) int fd = bpf_prog_get_fd_by_id(id);
	struct bpf_prog_info info = { 0 };
	__u32 size = sizeof(info), bytes;
	struct bpf_insn *code;

	if (fd < 0 || bpf_obj_get_info_by_fd(fd, &info, &size) || !info.xlated_prog_len ||
	    info.xlated_prog_len > MAX_INSTRUCTIONS * sizeof(*code))
		return;
	bytes = info.xlated_prog_len;
	code = must(calloc(1, bytes));
	info = (struct bpf_prog_info){ .xlated_prog_len = bytes,
				       .xlated_prog_insns = (uintptr_t)code };
	if (bpf_obj_get_info_by_fd(fd, &info, &size))
		free(code);
	else
		*vec_push(&policy->programs) = (struct program){ code, bytes / sizeof(*code) };
}

static void read_programs(struct device_policy *policy, const struct confined *mounts,
			  const char *path)
{
	DIR *dir = confined_list(mounts, "%s/.", path) ?: confined_list(mounts, "unified/%s", path);
	__u32 ids[MAX_PROGRAMS], n = MAX_PROGRAMS;

	if (!dir)
		return;
	if (!bpf_prog_query(dirfd(dir), BPF_CGROUP_DEVICE, BPF_F_QUERY_EFFECTIVE, NULL, ids, &n))
		for (__u32 i = 0; i < n; i++)
			read_program(policy, ids[i]);
	closedir(dir);
}

struct device_policy *device_policy_read(char *membership)
{
	CLEANUP(closep) int root = open("/sys/fs/cgroup", O_PATH | O_DIRECTORY | O_CLOEXEC);
	struct device_policy *policy = must(calloc(1, sizeof(*policy)));
	struct confined mounts = { root, .attributes = true };

	for (char *line; (line = strsep(&membership, "\n"));) {
		const char *id = strsep(&line, ":"), *controllers = strsep(&line, ":");

		if (line && !strcmp(id, "0"))
			read_programs(policy, &mounts, line);
		else if (line && list_has(controllers, "devices") && !policy->list.text)
			confined_read(&mounts, &policy->list, LIST_BYTES, "devices/%s/devices.list",
				      line);
	}
	return policy;
}

void device_policy_free(struct device_policy *policy)
{
	if (!policy)
		return;
	contents_free(&policy->list);
	vec_for_each(program, &policy->programs)
		free(program->code);
	vec_free(&policy->programs);
	free(policy);
}

static bool names_number(const char *text, unsigned int number)
{
	return *text == '*' || strtoul(text, NULL, 10) == number;
}

/* Each line, such as "c 231:* rwm", allows something. A cgroup that allows by default lists no exception. */
static bool list_denies(const char *list, dev_t device)
{
	char type, first[12], second[12], access[4];
	int length;

	for (; sscanf(list, " %c %11[*0-9]:%11[*0-9] %3s%n", &type, first, second, access,
		      &length) == 4;
	     list += length)
		if (type != 'b' && names_number(first, major(device)) &&
		    names_number(second, minor(device)) && strstr(access, "rw"))
			return false;
	return true;
}

/* These two return false for an operation that no container runtime is known to emit. */
static bool calculate(__u8 operation, __u64 *to, __u64 from)
{
	switch (operation) {
	case BPF_MOV:
		*to = from;
		return true;
	case BPF_AND:
		*to &= from;
		return true;
	case BPF_XOR:
		*to ^= from;
		return true;
	case BPF_RSH:
		*to >>= from & 63;
		return true;
	default:
		return false;
	}
}

static bool compare(__u8 operation, __u64 a, __u64 b, bool *taken)
{
	*taken = operation == BPF_JA || (operation == BPF_JEQ && a == b) ||
		 (operation == BPF_JNE && a != b) || (operation == BPF_JSET && (a & b));
	return operation == BPF_JA || operation == BPF_JEQ || operation == BPF_JNE ||
	       operation == BPF_JSET;
}

/* Only forward jumps are followed, so it ends. */
static bool program_denies(const struct program *program, dev_t device)
{
	const __u32 context[] = { (BPF_DEVCG_ACC_READ | BPF_DEVCG_ACC_WRITE) << 16 |
					  BPF_DEVCG_DEV_CHAR,
				  major(device), minor(device) };
	/* No arithmetic above makes this value of a 32-bit field. */
	const __u64 pointer = 1ULL << 62;
	__u64 r[16] = { [BPF_REG_1] = pointer };

	for (size_t pc = 0; pc < program->length; pc++) {
		struct bpf_insn i = program->code[pc];
		__u8 class = BPF_CLASS(i.code);
		__u64 width = class == BPF_ALU || class == BPF_JMP32 ? UINT32_MAX : UINT64_MAX;
		__u64 from = (BPF_SRC(i.code) == BPF_X ? r[i.src_reg] : (__u64)i.imm) & width;
		__u64 to = r[i.dst_reg] & width;
		bool taken;

		if (i.code == (BPF_JMP | BPF_EXIT))
			return !r[BPF_REG_0];
		if (i.code == (BPF_LDX | BPF_MEM | BPF_W) && r[i.src_reg] == pointer &&
		    (size_t)i.off < sizeof(context))
			r[i.dst_reg] = context[i.off / sizeof(*context)];
		else if ((class == BPF_ALU || class == BPF_ALU64) && !i.off &&
			 calculate(BPF_OP(i.code), &to, from))
			r[i.dst_reg] = to;
		else if ((class == BPF_JMP || class == BPF_JMP32) && i.off >= 0 &&
			 compare(BPF_OP(i.code), to, from, &taken))
			pc += taken ? i.off : 0;
		else
			return false;
	}
	return false;
}

bool device_policy_denies(const struct device_policy *policy, dev_t device)
{
	if (!policy)
		return false;
	vec_for_each(program, &policy->programs)
		if (program_denies(program, device))
			return true;
	return policy->list.text && list_denies(policy->list.text, device);
}
