// SPDX-License-Identifier: GPL-2.0-only
#include <ftw.h>
#include <limits.h>
#include <linux/magic.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include "lib/text.h"
#include "sources/pins.h"

#define BPFFS "/sys/fs/bpf"

bool pins_exist(void)
{
	return !access(PINS, F_OK);
}

static int denied(struct error *error, int err, const char *what)
{
	if (err == -EPERM || err == -EACCES)
		return fail(error, err,
			    "cannot %s without CAP_BPF, CAP_PERFMON and CAP_NET_ADMIN; run as root",
			    what);
	return fail_errno(error, err, "cannot %s", what);
}

int pins_prepare(struct error *error)
{
	struct statfs fs;

	if ((statfs(BPFFS, &fs) || fs.f_type != BPF_FS_MAGIC) &&
	    mount("bpf", BPFFS, "bpf", MS_NOSUID | MS_NODEV | MS_NOEXEC, "mode=0700"))
		return fail_errno(error, -errno, "cannot mount " BPFFS);
	if ((mkdir(PINS_PARENT, 0700) && errno != EEXIST) || (mkdir(PINS, 0700) && errno != EEXIST))
		return denied(error, -errno, "make " PINS);
	return 0;
}

/* libbpf's warnings hold the verifier's log, which a bug report needs. */
static int print_warning(enum libbpf_print_level level, const char *format, va_list args)
{
	return level == LIBBPF_WARN && getenv("PLANESTAT_DEBUG") ? vfprintf(stderr, format, args) :
								   0;
}

static int explain_load(int err, const char *what, struct error *error)
{
	char action[64] = "";

	append(action, "load %s", what);
	/* The verifier says EACCES too; a lack of privilege is EPERM. */
	if (err && err != -EPERM)
		return fail(error, err, "cannot %s: %s; PLANESTAT_DEBUG=1 shows why", action,
			    strerror(-err));
	return err ? denied(error, err, action) : 0;
}

int pins_load(struct bpf_object *object, const char *what, struct error *error)
{
	char path[PATH_MAX];
	struct bpf_map *map;

	libbpf_set_print(print_warning);
	bpf_object__for_each_map(map, object) {
		if (bpf_map__is_internal(map))
			continue;
		snprintf(path, sizeof(path), PINS "/%s", bpf_map__name(map));
		bpf_map__set_pin_path(map, path);
	}
	return explain_load(bpf_object__load(object), what, error);
}

int programs_load(struct bpf_object_skeleton *skeleton, const char *what, struct error *error)
{
	libbpf_set_print(print_warning);
	return explain_load(bpf_object__load_skeleton(skeleton), what, error);
}

static int remove_pin(const char *path, const struct stat *info, int type, struct FTW *place)
{
	return remove(path);
}

int pins_remove_all(struct error *error)
{
	if (nftw(PINS_PARENT, remove_pin, 4, FTW_DEPTH | FTW_PHYS) && errno != ENOENT)
		return denied(error, -errno, "remove " PINS_PARENT);
	return 0;
}
