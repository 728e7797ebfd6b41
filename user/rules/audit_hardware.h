/* SPDX-License-Identifier: GPL-2.0-only */
/* The audit's rules about hardware, and what they share. docs/audit-hardware.md lists them. */
#ifndef PLANESTAT_RULES_AUDIT_HARDWARE_H
#define PLANESTAT_RULES_AUDIT_HARDWARE_H

#include "model/topology.h"
#include "rules/audit.h"

void audit_links(struct audit *audit);
void audit_topology(struct audit *audit);
void audit_oob(struct audit *audit);
void audit_neighbours(struct audit *audit);

/* A port in a plane, with what is known and what is wanted of it. */
struct audited {
	struct audit *audit;
	const struct audited_list *all;
	unsigned int row;
	const char *name, *netdev;
	const struct port *port;
	const struct port_details *details;
	const struct pci_device *function; /* or NULL */
	__u16 planes;
	bool compute, fabric; /* a fabric port is a compute or a storage one */
	bool cabled; /* otherwise it is an RDMA device on other ports' bond or VLAN */
	bool infiniband, roce;
	/* For each setting, the word of the first of its planes that has one: */
	struct design design;
	__u64 pkey;
};

struct audited_list {
	struct audited *at;
	size_t n, room;
};

/* Lists the ports of the planes, less those that only follow another. */
void audited_list_init(struct audited_list *list, struct audit *audit);

static inline void audited_list_free(struct audited_list *list)
{
	vec_free(list);
}

#define AUDITED_LIST(list, audit)                                    \
	CLEANUP(audited_list_free) struct audited_list list = { 0 }; \
	audited_list_init(&list, audit)

/* Whether they are rails together, or the same model of NIC in one bond or storage plane. */
bool are_alike(const struct audited *a, const struct audited *b);
bool are_same_model(const struct audited *a, const struct audited *b);

/* audit_fail() for a port. What rests on a guessed plane is at most a warning. */
struct finding *port_fail(const struct audited *port, const char *name, const char *code,
			  enum severity severity);

/* audit_skip() for a value that its driver did not give. */
void port_unknown(const struct audited *port, const char *name);

/* Appends @before, @netdev quoted for a shell, and the rest, to a finding's fix. */
void fix_command(struct finding *f, const char *before, const char *netdev, const char *format, ...)
	PRINTF(4, 5);

bool globs_match(const glob_list *globs, const char *text);

/* Something that a port should have as the map says, or else as its siblings do. "" is unknown. */
struct port_setting {
	const char *name, *code, *noun;
	struct word (*found)(const struct audited *port);
	struct word (*wanted)(const struct audited *port); /* or NULL */
	enum severity severity;
	bool more_is_better; /* so too much is only a warning */
	bool by_model; /* another model of NIC may rightly differ */
	const char *cause;
	void (*fix)(struct finding *f, const struct audited *port, const char *wanted);
};

/* Returns false if it made a finding. */
bool check_setting(const struct audited *port, const struct port_setting *setting);

#define word_of(...)                          \
	({                                    \
		struct word made_ = { "" };   \
		append(made_.s, __VA_ARGS__); \
		made_;                        \
	})

/* The parts of audit_links() and audit_topology(). */
void check_mtu(const struct audited *port);
void check_upper_mtus(const struct audited_list *ports, struct audit *audit);
void check_bonds(const struct audited_list *ports, struct audit *audit);
void check_infiniband(const struct audited *port);
void check_roce(const struct audited *port);
void check_gpudirect(const struct audited_list *ports, struct audit *audit);

#endif
