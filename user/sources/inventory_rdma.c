// SPDX-License-Identifier: GPL-2.0-only
/* An RDMA port's state and identity, from sysfs. Most of these files are a firmware query. */
#include <ctype.h>
#include "sources/files.h"
#include "sources/gids.h"
#include "sources/inventory_parts.h"
#include "sources/rdma.h"

#define DEVICE "/sys/class/infiniband/%s"
#define PKEY_SLOTS 128

/* "4: ACTIVE" */
static void read_state(char *to, size_t size, const char *directory, const char *name)
{
	char line[48];

	attribute_text(line, directory, name);
	copy_string(to, line + strspn(line, "0123456789: "), size);
}

/* "400 Gb/sec (4X NDR)"; the oldest generation goes unnamed. */
static void read_rate(struct rdma_details *rdma, const char *directory)
{
	char line[48], *rest;
	double gbps;

	attribute_text(line, directory, "rate");
	gbps = strtod(line, &rest);
	if (!(gbps > 0 && gbps < 1e6))
		return;
	rdma->mbps = (__u64)(1000 * gbps);
	rest = strchr(rest, '(');
	if (!rest || !isdigit((unsigned char)rest[1]))
		return;
	rdma->lanes = strtoull(rest + 1, &rest, 10);
	rest += strspn(rest, "X ");
	rest[strcspn(rest, ")")] = '\0';
	copy_name(rdma->generation, rest);
}

static void read_gids(struct rdma_details *rdma, const struct ps_port *names,
		      struct inventory *lists)
{
	gid_list gids = { 0 };

	rdma->gids_read =
		answer_of(files_exist(DEVICE "/ports/%u/gids/0", names->device, names->rdma_port));
	gids_read(names->device, names->rdma_port, &gids);
	vec_for_each(found, &gids) {
		struct port_gid *gid = vec_push(&lists->gids);

		*gid = (struct port_gid){ "", names->rdma_port, found->index, found->addr };
		copy_name(gid->device, names->device);
		copy_name(gid->type, found->type);
		copy_name(gid->netdev, found->netdev);
		if (!found->index)
			guid_format(rdma->port_guid, be64toh(found->addr.halves[1]));
	}
	vec_free(&gids);
}

static void read_pkeys(struct rdma_details *rdma, const struct ps_port *names,
		       struct inventory *lists)
{
	__u16 keys[PKEY_SLOTS];
	size_t n = pkeys_read(names->device, names->rdma_port, keys, ARRAY_SIZE(keys));

	rdma->pkeys_read = answer_of(n);
	for (size_t i = 0; i < n; i++) {
		struct port_pkey key = { "", names->rdma_port, i, keys[i] };

		copy_name(key.device, names->device);
		if (key.pkey & ~PKEY_FULL_MEMBER)
			*vec_push(&lists->pkeys) = key;
	}
}

void guid_format(char text[GUID_TEXT], __u64 guid)
{
	snprintf(text, GUID_TEXT, "%04llx:%04llx:%04llx:%04llx", guid >> 48, guid >> 32 & 0xffff,
		 guid >> 16 & 0xffff, guid & 0xffff);
}

void rdma_read_details(struct rdma_details *rdma, const struct ps_port *names,
		       struct inventory *lists)
{
	struct directory device = directory_of(DEVICE, names->device);
	struct directory port = directory_of("%s/ports/%u", device.s, names->rdma_port);

	attribute_text(rdma->firmware, device.s, "fw_ver");
	attribute_text(rdma->board, device.s, "board_id");
	attribute_text(rdma->model, device.s, "hca_type");
	attribute_text(rdma->node_guid, device.s, "node_guid");
	attribute_text(rdma->system_guid, device.s, "sys_image_guid");
	rdma_read_link_layer(rdma->link_layer, sizeof(rdma->link_layer), names->device,
			     names->rdma_port);
	read_state(rdma->state, sizeof(rdma->state), port.s, "state");
	read_state(rdma->physical_state, sizeof(rdma->physical_state), port.s, "phys_state");
	/* A port that is down reports a placeholder. */
	if (strcmp(rdma->state, "DOWN"))
		read_rate(rdma, port.s);
	read_gids(rdma, names, lists);
	if (strcmp(rdma->link_layer, "InfiniBand"))
		return;
	rdma->lid = attribute_number(port.s, "lid");
	rdma->sm_lid = attribute_number(port.s, "sm_lid");
	read_pkeys(rdma, names, lists);
	/* Only root can tell which ports manage an NVSwitch, and reading their counters logs errors. */
	if (names->planes)
		attribute_errors(&rdma->errors, &rdma->new_errors, port.s, "counters/symbol_error",
				 "counters/port_rcv_errors");
}
