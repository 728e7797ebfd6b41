// SPDX-License-Identifier: GPL-2.0-only
/* Whether a process may open each RDMA device, and the ports' GIDs and partition keys. */
#include <fcntl.h>
#include <limits.h>
#include <sys/statvfs.h>
#include <sys/sysmacros.h>
#include "lib/text.h"
#include "sources/files.h"
#include "sources/gids.h"
#include "sources/inspect.h"

#define DEVICE "/sys/class/infiniband/%s"
#define VERBS "/sys/class/infiniband_verbs"

/* A subnet manager fills the lowest slots first. */
#define LIKELY_PKEYS 8
#define MAX_PKEYS 128

static const char *provider_of(const char *device)
{
	/* By a device's driver, or else by the start of its name. */
	static const struct {
		const char *provider, *driver, *name;
	} known[] = {
		{ "mlx5", "mlx5_core", "mlx5" }, { "mlx4", "mlx4_core", "mlx4" },
		{ "efa", "efa", "efa" },	 { "bnxt_re", "bnxt_en", "bnxt_re" },
		{ "irdma", "ice", "irdma" },	 { "irdma", "i40e", "irdma" },
		{ "ionic", "ionic", "ionic" },	 { "hfi1verbs", "hfi1", "hfi1" },
		{ "erdma", "erdma", "erdma" },	 { "qedr", "qede", "qedr" },
		{ "hns", "hns3", "hns" },	 { "mana", "mana", "mana" },
	};
	char text[PATH_MAX];

	/* Only a software device has a parent, and of those only iWARP's is an RNIC. */
	if (files_exist(DEVICE "/parent", device)) {
		files_read(text, sizeof(text), DEVICE "/node_type", device);
		return strstr(text, "RNIC") ? "siw" : "rxe";
	}
	if (files_resolve(text, DEVICE "/device/driver", device))
		text[0] = '\0';
	for (size_t i = 0; i < ARRAY_SIZE(known); i++)
		if (!strcmp(basename(text), known[i].driver) ||
		    !strncmp(device, known[i].name, strlen(known[i].name)))
			return known[i].provider;
	return "";
}

static bool is_node_of(const struct stat *info, unsigned int uverbs)
{
	struct word theirs = { "" }, wanted;

	append(theirs.s, "%u:%u", major(info->st_rdev), minor(info->st_rdev));
	return S_ISCHR(info->st_mode) &&
	       (files_read(wanted.s, sizeof(wanted.s), VERBS "/uverbs%u/dev", uverbs) ||
		!strcmp(theirs.s, wanted.s));
}

static bool is_ours(const char *path, const struct stat *theirs)
{
	struct stat ours;

	return !stat(path, &ours) && ours.st_dev == theirs->st_dev && ours.st_ino == theirs->st_ino;
}

/* access() asks the modes and the caller's own device cgroup, and opens nothing. */
static enum reach reach_of(const struct inspection *in, unsigned int uverbs)
{
	struct word path = { "" };
	CLEANUP(closep) int fd = -1;
	struct statvfs mount;
	struct stat info;
	int err = 0;

	append(path.s, "/dev/infiniband/uverbs%u", uverbs);
	fd = confined_find(&in->files, &info, "%s", path.s);
	if (fd < 0)
		return is_absence(fd) ? REACH_NO_NODE : fd == -EACCES ? REACH_MODE : REACH_UNKNOWN;
	if (!files_are_live())
		return REACH_USABLE;
	if (!is_node_of(&info, uverbs))
		return REACH_NO_NODE;
	if (!fstatvfs(fd, &mount) && (mount.f_flag & ST_NODEV))
		return REACH_NODEV;

	/* Older container runtimes refuse the system call behind the second. */
	if (in->self ? access(path.s, R_OK | W_OK) :
		       faccessat(fd, "", R_OK | W_OK, AT_EMPTY_PATH | AT_EACCESS))
		err = errno;
	if (err == EACCES)
		return !in->self && is_ours(path.s, &info) ? REACH_HOST_MODE : REACH_MODE;
	if (in->self ? err == EPERM : device_policy_denies(in->policy, info.st_rdev))
		return REACH_CGROUP;
	return !err || err == EPERM ? REACH_USABLE : REACH_UNKNOWN;
}

static int look_for(const struct inspection *in, const char *path)
{
	struct stat info;
	CLEANUP(closep) int fd = confined_find(&in->files, &info, "%s", path);

	return MIN(fd, 0);
}

void inspect_devices(struct inspection *in)
{
	CLEANUP(closedirp) DIR *dir = files_list(VERBS);
	int no_dev = look_for(in, "/dev");
	const struct dirent *entry;
	bool known = true;
	struct word device;
	__u64 number;

	/* With no node at all, it matters little which devices it has. */
	if (in->hides_devices && !is_absence(look_for(in, "/dev/infiniband"))) {
		in->h->nr_hcas = 0;
		habitat_forget(in->h, PART_DEVICES);
		return;
	}
	habitat_for_each(hca, in->h, hcas)
		copy_name(hca->provider, provider_of(hca->device));
	/* A --root tree may have no /dev, and a root that we may not enter shows none. */
	if (files_are_live() ? no_dev && !is_absence(no_dev) : no_dev || !dir)
		return;

	habitat_for_each(hca, in->h, hcas)
		hca->reach = REACH_NO_UVERBS;
	while ((entry = files_next(dir))) {
		if (strncmp(entry->d_name, "uverbs", 6) ||
		    text_parse_number(entry->d_name + 6, &number))
			continue;
		files_read(device.s, sizeof(device.s), VERBS "/%s/ibdev", entry->d_name);
		habitat_for_each(hca, in->h, hcas) {
			if (strcmp(hca->device, device.s))
				continue;
			hca->uverbs = number;
			hca->reach = reach_of(in, number);
			known &= hca->reach != REACH_UNKNOWN;
		}
	}
	if (known)
		habitat_learn(in->h, PART_NODES);
}

/* Each of these two returns whether it has the whole table. */
static bool read_gids(struct habitat *h, const struct habitat_hca *hca)
{
	gid_list gids = { 0 };
	bool whole;

	gids_read(hca->device, hca->port, &gids);
	whole = gids.n && h->nr_gids + gids.n <= HABITAT_GIDS;
	for (size_t i = 0; whole && i < gids.n; i++)
		h->gids[h->nr_gids++] =
			(struct habitat_gid){ gids.at[i].addr, gids.at[i].index, hca - h->hcas,
					      strstr(gids.at[i].type, "v1") ? 1 : 2 };
	vec_free(&gids);
	return whole;
}

static bool read_pkeys(struct habitat *h, const struct habitat_hca *hca)
{
	__u16 keys[MAX_PKEYS];
	size_t n = pkeys_read(hca->device, hca->port, keys, LIKELY_PKEYS);

	if (n == LIKELY_PKEYS || habitat_number(h, SET_NCCL_IB_PKEY, 0) >= LIKELY_PKEYS)
		n = pkeys_read(hca->device, hca->port, keys, MAX_PKEYS);
	if (h->nr_pkeys + n > HABITAT_PKEYS)
		return false;
	for (size_t i = 0; i < n; i++)
		if (keys[i] & PKEY_PARTITION)
			h->pkeys[h->nr_pkeys++] =
				(struct habitat_pkey){ i, keys[i], hca - h->hcas };
	return n;
}

void inspect_keys(struct habitat *h, struct habitat_hca *hca)
{
	if (hca->active && !hca->keys_known)
		hca->keys_known = hca->infiniband ? read_pkeys(h, hca) : read_gids(h, hca);
}
