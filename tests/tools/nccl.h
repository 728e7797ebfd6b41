/* SPDX-License-Identifier: GPL-2.0-only */
/* Reaches into a real NCCL, whose transports work with no GPU but are not exported. */
#ifndef PLANESTAT_TESTS_TOOLS_NCCL_H
#define PLANESTAT_TESTS_TOOLS_NCCL_H

#include <dlfcn.h>
#include <elf.h>
#include <err.h>
#include <fcntl.h>
#include <link.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

struct nccl {
	void *library;
	const char *image; /* the file, for its symbol table */
	struct link_map *map;
};

static inline struct nccl nccl_open(const char *path)
{
	struct nccl nccl = { dlopen(path, RTLD_NOW) };
	int fd = open(path, O_RDONLY);
	struct stat info;

	if (!nccl.library || dlinfo(nccl.library, RTLD_DI_LINKMAP, &nccl.map))
		errx(2, "%s", dlerror());
	nccl.image = fd < 0 || fstat(fd, &info) ?
			     MAP_FAILED :
			     mmap(NULL, info.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
	if (nccl.image == MAP_FAILED)
		err(2, "cannot read %s", path);
	return nccl;
}

static inline void *nccl_symbol(const struct nccl *nccl, const char *name)
{
	const Elf64_Ehdr *file = (const void *)nccl->image;
	const Elf64_Shdr *sections = (const void *)(nccl->image + file->e_shoff);

	for (const Elf64_Shdr *table = sections; table < sections + file->e_shnum; table++) {
		const Elf64_Sym *symbols = (const void *)(nccl->image + table->sh_offset);
		const char *names = nccl->image + sections[table->sh_link].sh_offset;

		if (table->sh_type != SHT_SYMTAB)
			continue;
		for (size_t i = 0; i < table->sh_size / sizeof(*symbols); i++)
			if (symbols[i].st_value && !strcmp(names + symbols[i].st_name, name))
				/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
				return (char *)nccl->map->l_addr + symbols[i].st_value;
	}
	errx(2, "the library has no symbol %s", name);
}

#endif
