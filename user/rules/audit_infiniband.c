// SPDX-License-Identifier: GPL-2.0-only
/* What the subnet manager has given an active InfiniBand port. */
#include "rules/audit_hardware.h"

#define LAST_UNICAST_LID 0xbfff

static bool is_unicast(__u64 lid)
{
	return lid && lid <= LAST_UNICAST_LID;
}

/* Rails may be separate subnets, so their managers are not compared. */
static void check_lids(const struct audited *port)
{
	const struct rdma_details *rdma = &port->details->rdma;
	struct finding *f;

	if (rdma->lid == PS_UNKNOWN || rdma->sm_lid == PS_UNKNOWN) {
		port_unknown(port, "subnet-manager");
		return;
	}
	if (is_unicast(rdma->lid) && is_unicast(rdma->sm_lid)) {
		audit_pass(port->audit, "subnet-manager", port->name,
			   "LID %llu, from the manager at %llu", rdma->lid, rdma->sm_lid);
		return;
	}
	f = port_fail(port, "subnet-manager", "no-subnet-manager", SEVERITY_FAULT);
	f->blame = BLAME_FABRIC;
	append(f->summary, "%s has no %s", port->name,
	       is_unicast(rdma->lid) ? "subnet manager" : "LID");
	append(f->evidence, "its LID is %llu, and its subnet manager's %llu", rdma->lid,
	       rdma->sm_lid);
	append(f->cause, "No subnet manager has finished setting it up.");
	append(f->fix, "Run sminfo, and read the subnet manager's log for its GUID.");
}

/* Two ports with one GUID never both become active, so only its absence is looked for. */
static void check_guid(const struct audited *port)
{
	const struct rdma_details *rdma = &port->details->rdma;
	struct finding *f;

	if (rdma->port_guid[0]) {
		audit_pass(port->audit, "guid", port->name, "it has one");
	} else if (rdma->gids_read != ANSWER_YES) {
		port_unknown(port, "guid");
	} else {
		f = port_fail(port, "guid", "guid-missing", SEVERITY_FAULT);
		append(f->summary, "%s has no port GUID", port->name);
		append(f->evidence, "its first GID is empty");
		append(f->cause, "A virtual function has none until its host gives it one.");
		append(f->fix,
		       "On the host, set the function's node_guid and port_guid with ip link.");
	}
}

static bool is_own(const struct audited *port, const struct port_pkey *key)
{
	return !strcmp(key->device, port->details->device) && key->number == port->details->number;
}

static struct word found_pkeys(const struct audited *port)
{
	struct word keys = { "" };

	vec_for_each(key, &port->audit->facts->inventory.pkeys)
		if (is_own(port, key))
			append_item(keys.s, " ", word_of("0x%04llx", key->pkey).s);
	return keys;
}

static void fix_pkeys(struct finding *f, const struct audited *port, const char *wanted)
{
	f->blame = BLAME_FABRIC;
	append(f->fix, "Give its GUID, %s, the keys %s in the subnet manager's partitions.",
	       port->details->rdma.port_guid[0] ? port->details->rdma.port_guid :
						  "which ibstat shows",
	       wanted);
}

static const struct port_setting pkeys = {
	.name = "pkey",
	.code = "pkey-mismatch",
	.noun = "partition keys",
	.found = found_pkeys,
	.severity = SEVERITY_WARNING,
	.cause =
		"The subnet manager's partitions list it differently, as after a card is replaced.",
	.fix = fix_pkeys,
};

static void check_pkey(const struct audited *port)
{
	const struct port_pkey *best = NULL;
	struct finding *f;

	vec_for_each(key, &port->audit->facts->inventory.pkeys)
		if (is_own(port, key) && (key->pkey & ~PKEY_FULL_MEMBER) == port->pkey &&
		    (!best || key->pkey > best->pkey))
			best = key;
	/* Limited members reach only full ones: enough for a storage client, but not between ranks. */
	if (best && ((best->pkey & PKEY_FULL_MEMBER) || !port->compute)) {
		audit_pass(port->audit, "pkey", port->name, "0x%04llx is at index %llu", best->pkey,
			   best->index);
		return;
	}
	f = port_fail(port, "pkey", pkeys.code, SEVERITY_FAULT);
	append(f->summary, "%s is %s partition 0x%04llx", port->name,
	       best ? "only a limited member of" : "not in", port->pkey);
	append(f->evidence, "its keys are %s", found_pkeys(port).s);
	append(f->cause, "%s", pkeys.cause);
	fix_pkeys(f, port, word_of("0x%04llx", port->pkey | PKEY_FULL_MEMBER).s);
}

void check_infiniband(const struct audited *port)
{
	check_lids(port);
	check_guid(port);
	if (port->pkey == PS_UNKNOWN)
		check_setting(port, &pkeys);
	else if (port->details->rdma.pkeys_read == ANSWER_YES)
		check_pkey(port);
	else
		port_unknown(port, "pkey");
}
