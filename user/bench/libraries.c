// SPDX-License-Identifier: GPL-2.0-only
#include <dlfcn.h>
#include <pthread.h>
#include "bench/libraries.h"

struct library_calls lib;
bool libraries_are_static;

struct symbol {
	const char *name;
	void *call;
	bool optional;
};

#define NEEDED(name) { #name, &lib.name },
#define OPTIONAL(name) { #name, &lib.name, true },

static const struct symbol verbs[] = { VERBS_CALLS(NEEDED) DMABUF_CALLS(OPTIONAL){} };
static const struct symbol cm[] = { CM_CALLS(NEEDED){} };
static const struct symbol cuda[] = { CUDA_CALLS(NEEDED) CUDA_DMABUF_CALLS(OPTIONAL){} };

static struct {
	const char *file, *source;
	const struct symbol *symbols;
	bool loaded;
} libraries[] = {
	[LIBRARY_VERBS] = { "libibverbs.so.1", "rdma-core (libibverbs1 and ibverbs-providers)",
			    verbs },
	[LIBRARY_CM] = { "librdmacm.so.1", "rdma-core (librdmacm1)", cm },
	[LIBRARY_CUDA] = { "libcuda.so.1", "the NVIDIA driver", cuda },
};

static int load(enum library library, struct error *error)
{
	const char *file = libraries[library].file, *source = libraries[library].source;
	void *handle;

	if (libraries_are_static)
		return fail(
			error, -ENOTSUP,
			"the static build cannot load %s, so it cannot bench; use the ordinary build",
			file);
	handle = dlopen(file, RTLD_NOW);
	if (!handle)
		return fail(error, -ENOENT, "cannot load %s: %s; install %s", file, dlerror(),
			    source);
	for (const struct symbol *symbol = libraries[library].symbols; symbol->name; symbol++) {
		void *call = dlsym(handle, symbol->name);

		if (!call && !symbol->optional)
			return fail(error, -ENOENT, "%s has no %s; upgrade %s", file, symbol->name,
				    source);
		memcpy(symbol->call, &call, sizeof(call));
	}
	libraries[library].loaded = true;
	return 0;
}

int library_load(enum library library, struct error *error)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	int err;

	pthread_mutex_lock(&lock);
	err = libraries[library].loaded ? 0 : load(library, error);
	pthread_mutex_unlock(&lock);
	return err;
}
