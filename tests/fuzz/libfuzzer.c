// SPDX-License-Identifier: GPL-2.0-only
/* FUZZ_TARGET=NAME fuzzer [OPTION...] CORPUS: the seeds are first written to that directory. */
#include <err.h>
#include "fuzz.h"
#include "lib/text.h"

int LLVMFuzzerInitialize(const int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const __u8 *bytes, size_t size);

static const struct target *const *target = targets;

static void save(const void *bytes, size_t size, void *directory)
{
	CLEANUP(fclosep) FILE *file = NULL;
	char path[4096] = "";

	append(path, "%s/seed-%zu", (char *)directory, size);
	file = fopen(path, "we");
	if (file)
		fwrite(bytes, 1, size, file);
}

int LLVMFuzzerInitialize(const int *argc, char ***argv)
{
	while (*target && strcmp((*target)->name, getenv("FUZZ_TARGET") ?: ""))
		target++;
	if (!*target)
		errx(2, "FUZZ_TARGET names no target");
	(*target)->seeds(save, (*argv)[*argc - 1]);
	return 0;
}

int LLVMFuzzerTestOneInput(const __u8 *bytes, size_t size)
{
	(*target)->run(bytes, size);
	return 0;
}
