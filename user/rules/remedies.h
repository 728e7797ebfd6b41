/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The commands that mend routing. A fix is prose, a colon, and then one line for a root shell;
 * each of these adds to that line, and never leaves a command cut short.
 */
#ifndef PLANESTAT_RULES_REMEDIES_H
#define PLANESTAT_RULES_REMEDIES_H

#include "model/facts.h"
#include "rules/rules.h"

typedef VEC(struct address) address_list;

void remedy_add(struct finding *f, const char *format, ...) PRINTF(2, 3);

/* "ip" or "ip -6" */
const char *remedy_ip(const union ps_addr *addr);

/* A name as one word for a shell. */
struct word remedy_quoted(const char *name);

/* " table 100", or nothing for the main one. */
struct word remedy_table(__u32 table);

/* The router on @address's link if that can be told, or else "GATEWAY". */
struct word remedy_gateway(const struct facts *facts, const struct address *address);

/* Has each port answer ARP for its own addresses only. */
void remedy_arp(struct finding *f);

/* Gives each of @ports, which have one prefix, a table and a rule for what its address sends. */
void remedy_source_rules(struct finding *f, const address_list *ports);

/* The same for any prefixes, with a default route in each table. */
void remedy_gateways(struct finding *f, const struct facts *facts, const address_list *rails);

/* Narrows an address's prefix to @length. */
void remedy_prefix(struct finding *f, const struct address *address, unsigned int length);

#endif
