// SPDX-License-Identifier: GPL-2.0-only
/* Whether dlopen() would find libibverbs, its providers and NCCL's plugin. None is opened. */
#include <fnmatch.h>
#include "model/selector.h"
#include "sources/files.h"
#include "sources/inspect.h"

#define MAX_DIRECTORIES 256
#define MAX_ENTRIES 16384
#define CACHE_BYTES (1 << 20)

#ifdef __aarch64__
#define MULTIARCH "aarch64-linux-gnu"
#else
#define MULTIARCH "x86_64-linux-gnu"
#endif

#define SYSTEM_PATH "/usr/lib/" MULTIARCH ":/lib/" MULTIARCH ":/usr/lib64:/lib64:/usr/lib:/lib"

struct search {
	struct inspection *in;
	bool doubtful; /* somewhere could not be looked at, so what was not found may be there */
};

static void add_directory(struct inspection *in, const char *path, size_t length)
{
	char *directory = inspect_path(in, path, length);
	bool wanted = in->library_dirs.n < MAX_DIRECTORIES;

	vec_for_each(known, &in->library_dirs)
		wanted &= !!strcmp(*known, directory);
	if (wanted)
		*vec_push(&in->library_dirs) = directory;
	else
		free(directory);
}

void inspect_library_path(struct inspection *in, const char *list)
{
	for (int i = 0; *list && i < 4 * MAX_DIRECTORIES; i++) {
		size_t length = strcspn(list, ":;");

		add_directory(in, list, length);
		list += length + !!list[length];
	}
}

static void note_plugin(struct habitat *h, const char *name)
{
	copy_name(h->plugin, name);
	text_printable(h->plugin);
}

void inspect_mapping(struct inspection *in, const char *path)
{
	const char *name = basename(path);
	struct word provider = { "" };
	__u8 uses = 0;

	if (!fnmatch("lib[nr]ccl.so*", name, 0))
		uses = USES_NCCL;
	else if (!fnmatch("libuc[pt].so*", name, 0))
		uses = USES_UCX;
	else if (!fnmatch("libibverbs.so*", name, 0))
		uses = USES_VERBS;
	else if (!fnmatch("lib[nr]ccl-net*.so*", name, 0))
		note_plugin(in->h, name);
	else if (!fnmatch("libfabric.so*", name, 0))
		in->h->plugin_is_ofi = true;

	/* mlx5's provider, for one, is a link to its own library. */
	if (!fnmatch("lib*-rdmav*.so*", name, 0) || !fnmatch("libmlx[45].so*", name, 0) ||
	    !fnmatch("libefa.so*", name, 0)) {
		append(provider.s, "%.*s", (int)strcspn(name + 3, "-."), name + 3);
		append_item(in->mapped_providers, ",", provider.s);
	}
	/* A library's run path is most often its own directory. */
	if (uses)
		add_directory(in, path, name - path);
	in->h->uses |= uses;
}

/* ld.so.cache has each library's whole path as a string, which is all that is needed of it. */
static void add_cached(struct search *s)
{
	CLEANUP(contents_free) struct contents cache;
	int err = confined_read(&s->in->files, &cache, CACHE_BYTES, "/etc/ld.so.cache");

	s->doubtful |= err && !is_absence(err);
	for (size_t at = 0; at < cache.size; at += strlen(cache.text + at) + 1) {
		const char *path = cache.text + at, *name = basename(path);

		if (*path == '/' && (strstr(name, "verbs") || strstr(name, "ccl-net") ||
				     strstr(name, "libfabric") || strstr(name, "-rdmav")))
			add_directory(s->in, path, name - path - 1);
	}
}

static bool is_file(struct search *s, const char *directory, const char *name)
{
	struct stat info;
	CLEANUP(closep) int fd = confined_find(&s->in->files, &info, "%s/%s", directory, name);

	s->doubtful |= fd < 0 && !is_absence(fd) && fd != -EACCES && fd != -ELOOP;
	return fd >= 0 && S_ISREG(info.st_mode) && info.st_size;
}

/* The directory that has it, or NULL. */
static const char *find_library(struct search *s, const char *name)
{
	if (strchr(name, '/'))
		return is_file(s, *name == '/' ? "" : s->in->cwd, name) ? "" : NULL;
	vec_for_each(directory, &s->in->library_dirs)
		if (is_file(s, *directory, name))
			return *directory;
	return NULL;
}

/* A provider's name has a version that only its libibverbs knows, so any is taken. */
static bool has_provider_in(struct search *s, const char *directory, const char *under,
			    const char *provider)
{
	CLEANUP(closedirp) DIR *dir = confined_list(&s->in->files, "%s/%s", directory, under);
	const struct dirent *entry;
	struct word pattern = { "" };

	append(pattern.s, "lib%s-rdmav*.so", provider);
	for (int n = 0; n < MAX_ENTRIES && (entry = files_next(dir)); n++) {
		char name[sizeof(entry->d_name) + 16] = "";

		if (fnmatch(pattern.s, entry->d_name, 0))
			continue;
		append(name, "%s/%s", under, entry->d_name);
		if (is_file(s, directory, name))
			return true;
	}
	return false;
}

/* A distribution's libibverbs loads only what /etc/libibverbs.d names. NCCL and UCX load mlx5's themselves. */
static bool is_configured(struct search *s, const char *verbs, const char *provider)
{
	struct word name = { "" };

	append(name.s, "%s.driver", provider);
	return (fnmatch("/usr/lib*", verbs, 0) && fnmatch("/lib*", verbs, 0)) ||
	       s->in->names_providers || !strcmp(provider, "mlx5") ||
	       is_file(s, "/etc/libibverbs.d", name.s);
}

static bool has_provider(struct search *s, const char *verbs, const char *provider)
{
	if (!*provider || list_has(s->in->mapped_providers, provider))
		return true;
	if (!is_configured(s, verbs, provider))
		return false;
	vec_for_each(directory, &s->in->library_dirs)
		if (has_provider_in(s, *directory, "libibverbs", provider))
			return true;
	vec_for_each(directory, &s->in->library_dirs)
		if (has_provider_in(s, *directory, ".", provider))
			return true;
	return false;
}

/* Returns the directory of the first of NCCL_NET_PLUGIN that is there, by its name or its suffix. */
static const char *find_plugin(struct search *s, const char *list)
{
	const char *directory;
	CLEANUP(freep) char *copy = must(strdup(list));

	for (char *rest = copy, *item; (item = strsep(&rest, ","));) {
		struct word suffixed = { "" };

		append(suffixed.s, "libnccl-net-%s.so", item);
		directory = find_library(s, item);
		note_plugin(s->in->h, directory ? basename(item) : suffixed.s);
		directory = directory ?: find_library(s, suffixed.s);
		if (directory)
			return directory;
	}
	note_plugin(s->in->h, "");
	return NULL;
}

static void read_plugin(struct search *s)
{
	struct habitat *h = s->in->h;
	const char *directory;

	if (!h->plugin[0]) {
		directory = find_plugin(s, habitat_get(h, SET_NCCL_NET_PLUGIN) ?: "libnccl-net.so");
		/* aws-ofi-nccl installs the default name as a link to its own. */
		h->plugin_is_ofi = directory && !strcmp(h->plugin, "libnccl-net.so") &&
				   is_file(s, directory, "libnccl-net-ofi.so");
	}
	h->plugin_is_ofi = h->plugin[0] && (h->plugin_is_ofi || strstr(h->plugin, "ofi"));
}

/* A root that its user could not be using is one that only we cannot read, as a FUSE mount may be. */
static bool has_image(struct inspection *in)
{
	static const char *const parts[] = { "/usr", "/lib", "/lib64" };
	struct stat info;

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		CLEANUP(closep) int fd = confined_find(&in->files, &info, "%s", parts[i]);

		/* A --root tree may be only /sys and /proc. */
		if (fd >= 0 || (is_absence(fd) && files_are_live()))
			return true;
	}
	return false;
}

void inspect_libraries(struct inspection *in)
{
	struct search s = { in, .doubtful = !habitat_knows(in->h, PART_SETTINGS) ||
					    in->library_dirs.n >= MAX_DIRECTORIES };
	const char *verbs, *named = habitat_get(in->h, SET_NCCL_IBVERBS_LIB);
	struct habitat *h = in->h;
	bool complete;

	if (!has_image(in))
		return;
	add_cached(&s);
	inspect_library_path(in, SYSTEM_PATH);
	read_plugin(&s);

	verbs = named ? find_library(&s, named) : NULL;
	verbs = verbs ?: find_library(&s, "libibverbs.so.1") ?: find_library(&s, "libibverbs.so");
	h->has_verbs = verbs || (h->uses & USES_VERBS);
	complete = h->has_verbs;
	habitat_for_each(hca, h, hcas) {
		if (hca > h->hcas && !strcmp(hca[-1].provider, hca->provider))
			hca->lacks_provider = hca[-1].lacks_provider;
		else
			hca->lacks_provider = h->has_verbs &&
					      !has_provider(&s, verbs ?: "", hca->provider);
		complete &= !hca->lacks_provider;
	}
	if (complete || !s.doubtful)
		habitat_learn(h, PART_LIBRARIES);
}
