// SPDX-License-Identifier: GPL-2.0-only
/* The settings of a node and its ports that should be the same on all of its kind. */
#include <math.h>
#include <planestat/judge.h>
#include "model/fleet.h"

#define MAC_DIGITS 12

struct trait *trait_add(const struct tracer *tracer, __u16 port, enum aspect aspect,
			const char *value)
{
	struct trait *trait = vec_push(&tracer->fleet->traits);

	trait->member = tracer->fleet->members.n - 1;
	trait->slot = port;
	trait->aspect = aspect;
	trait->value = *value ? fleet_string(tracer->fleet, value) : NULL;
	trait->shown = trait->value;
	return trait;
}

static struct word priorities_text(__u64 bits)
{
	struct word word = { "" };

	for (int i = 0; bits != PS_UNKNOWN && i < PS_PRIORITIES; i++)
		if (bits & 1 << i)
			append(word.s, "%s%d", *word.s ? "," : "on priority ", i);
	return bits ? word : (struct word){ "off" };
}

static const char *answer_text(enum answer answer)
{
	return answer == ANSWER_UNKNOWN ? "" : answer == ANSWER_YES ? "on" : "off";
}

/* Where more is better. */
static struct trait *add_amount(const struct tracer *tracer, __u16 port, enum aspect aspect,
				__u64 amount, const char *text)
{
	struct trait *trait = trait_add(tracer, port, aspect, amount == PS_UNKNOWN ? "" : text);

	trait->rank = MIN(amount, ~0U);
	return trait;
}

/* udev can name a device for its MAC or GUID, as in enx0a1b2c3d4e5f. */
static void add_name(const struct tracer *tracer, __u16 port, enum aspect aspect, const char *name)
{
	const char *mark = strrchr(name, 'x');
	struct word common = { "" };

	if (mark && strspn(mark + 1, "0123456789abcdef") >= MAC_DIGITS)
		append(common.s, "%.*s...", (int)(mark + 1 - name), name);
	if (*name)
		trait_add(tracer, port, aspect, *common.s ? common.s : name);
}

/* Only what differs from the default, which takes a value's top three bits. */
static void add_dscp(const struct tracer *tracer, __u16 port, const char *priorities)
{
	char text[DSCP_VALUES * 8] = "";

	for (int dscp = 0; priorities[dscp]; dscp++)
		if (priorities[dscp] != '0' + dscp / 8 && priorities[dscp] != '-')
			append(text, "%s%d to %c", *text ? ", " : "", dscp, priorities[dscp]);
	trait_add(tracer, port, ASPECT_DSCP, priorities)->shown =
		fleet_string(tracer->fleet, *text				? text :
					    !strchr(priorities, '-')		? "default" :
					    priorities[strspn(priorities, "-")] ? priorities :
										  "empty");
}

static void add_pkeys(const struct tracer *tracer, __u16 port, const struct port_details *details)
{
	char text[TEXT_MAX / 8] = "";

	vec_for_each(pkey, &tracer->facts->inventory.pkeys)
		if (pkey->number == details->number && !strcmp(pkey->device, details->device))
			append(text, "%s%#06llx", *text ? "," : "", pkey->pkey);
	trait_add(tracer, port, ASPECT_PKEYS,
		  *text || details->rdma.pkeys_read != ANSWER_YES ? text : "none");
}

static void add_mtu(const struct tracer *tracer, __u16 port, const struct port_details *details,
		    __u64 wanted)
{
	bool follows = details->netdev[0] && strcmp(details_link(details), "infiniband");
	struct trait *trait;

	/* RoCE's follows from its netdev's, and would say the same thing twice. */
	if (details->device[0] && !follows)
		trait_add(tracer, port, ASPECT_RDMA_MTU, text_if_known(details->rdma.mtu).s);
	if (!details->netdev[0])
		return;
	trait = trait_add(tracer, port, ASPECT_MTU, text_if_known(details->net.mtu).s);
	trait->wanted = details->net.mtu == wanted;
	if (trait->value && follows && details->rdma.mtu != PS_UNKNOWN)
		trait->shown = fleet_format(tracer->fleet, "%s, RDMA %llu", trait->value,
					    details->rdma.mtu);
}

static void add_ethernet(const struct tracer *tracer, __u16 port, const struct netdev_details *net,
			 const struct design *design)
{
	trait_add(tracer, port, ASPECT_PFC, priorities_text(net->pfc).s)->wanted =
		net->pfc == (__u64)design->pfc;
	trait_add(tracer, port, ASPECT_TRUST, net->trust);
	add_dscp(tracer, port, net->dscp);
	trait_add(tracer, port, ASPECT_ECN, priorities_text(net->ecn).s)->wanted =
		design->ecn == (net->ecn ? WISH_YES : WISH_NO);
	trait_add(tracer, port, ASPECT_GLOBAL_PAUSE, answer_text(net->global_pause))->wanted =
		design->global_pause == (net->global_pause == ANSWER_YES ? WISH_YES : WISH_NO);
}

static bool pause_is_measured(const struct hardware *hardware)
{
	for (int i = 0; i <= PS_WHOLE_LINK; i++)
		if (!isnan(hardware->rates[pause_counters(i).frames]) ||
		    !isnan(hardware->rates[pause_counters(i).us]))
			return true;
	return false;
}

/* What a port has only while its link is up. */
static void add_link(const struct tracer *tracer, unsigned int row,
		     const struct port_details *details, const struct design *design)
{
	const struct summary *s = &tracer->facts->model->s;
	__u64 mbps = details_mbps(details), lanes = details_lanes(details);
	__u16 port = tracer->ports[row];

	add_amount(tracer, port, ASPECT_SPEED, mbps, speed_text(mbps).s)->wanted =
		mbps == design->speed_mbps;
	add_amount(tracer, port, ASPECT_LANES, lanes, text_if_known(lanes).s);
	if (ps_all_served(&s->tables, row) & s->tables.by_role[PS_ROLE_COMPUTE] &&
	    !s->ports[row].parent && (details->netdev[0] || !s->ports[row].bond[0]))
		trait_add(tracer, port, ASPECT_NEIGHBOUR,
			  details->neighbour.id[0] || details->neighbour.name[0] ? "known" : "");
	if (s->ports[row].infiniband) {
		add_pkeys(tracer, port, details);
	} else if (details->netdev[0]) {
		trait_add(tracer, port, ASPECT_FEC, details->net.fec);
		trait_add(tracer, port, ASPECT_PAUSE,
			  pause_is_measured(&s->ports[row].hardware) ? "measured" : "");
	}
}

static void add_pcie(const struct tracer *tracer, __u16 port, const struct pci_device *pci)
{
	bool known = pci && pci->mts != PS_UNKNOWN && pci->width != PS_UNKNOWN;

	add_amount(tracer, port, ASPECT_PCIE, known ? pci->width * pci->mts : PS_UNKNOWN,
		   known ? pcie_text(pci->mts, pci->width).s : "");
}

static void add_settings(const struct tracer *tracer, unsigned int row,
			 const struct port_details *details)
{
	const struct facts *facts = tracer->facts;
	const struct summary *s = &facts->model->s;
	__u16 port = tracer->ports[row], served = ps_all_served(&s->tables, row);
	const struct map_plane *plane = &facts->map.planes[ps_rdma_plane(&s->tables, served)];
	bool up = s->ports[row].up;

	add_amount(tracer, port, ASPECT_STATE, up, up ? "up" : "down");
	trait_add(tracer, port, ASPECT_LINK, details_link(details));
	add_mtu(tracer, port, details, plane->intent.mtu);
	if (s->ports[row].pci[0])
		add_pcie(tracer, port, inventory_pci(&facts->inventory, s->ports[row].pci));
	if (up)
		add_link(tracer, row, details, &plane->design);
	if (details->netdev[0] && !s->ports[row].infiniband)
		add_ethernet(tracer, port, &details->net, &plane->design);
}

/* A driver in the kernel's tree gives the kernel's version, cut to fit; that is compared once. */
static const char *driver_version(const struct inventory *inventory,
				  const struct port_details *details)
{
	const char *version = details->driver_version[0] ? details->driver_version :
							   details->net.driver_version;

	if (*version ? !strncmp(version, inventory->host.kernel, strlen(version)) :
		       details->driver[0])
		return "the kernel's own";
	return version;
}

void traits_of_port(const struct tracer *tracer, unsigned int row)
{
	const struct summary *s = &tracer->facts->model->s;
	const struct ps_port *names = &s->tables.ports[row];
	struct port_details details =
		*inventory_port(&tracer->facts->inventory, tracer->facts->model, row);
	char planes[PS_MAX_PLANES * PS_PLANE_NAME] = "";
	__u16 port = tracer->ports[row];

	/* Even if the inventory lacks it, it has these, and their settings are unknown. */
	copy_name(details.netdev, names->netdev);
	copy_name(details.device, names->device);

	add_amount(tracer, port, ASPECT_PRESENCE, 1, "present");
	if (s->ports[row].pci[0])
		trait_add(tracer, port, ASPECT_PCI, s->ports[row].pci);
	add_name(tracer, port, ASPECT_NETDEV, names->netdev);
	add_name(tracer, port, ASPECT_DEVICE, names->device);
	if (names->device[0])
		trait_add(tracer, port, ASPECT_BOARD, details.rdma.board);
	trait_add(tracer, port, ASPECT_FIRMWARE, details_firmware(&details));
	trait_add(tracer, port, ASPECT_DRIVER, details.driver);
	trait_add(tracer, port, ASPECT_DRIVER_VERSION,
		  driver_version(&tracer->facts->inventory, &details));

	for (unsigned int i = 1; i < s->tables.nr_planes; i++)
		if (ps_all_served(&s->tables, row) & PS_PLANE_BIT(i))
			append_item(planes, ",", s->tables.planes[i].name);
	/* An inferred plane follows from the speed and state, which are compared themselves. */
	if (tracer->facts->map.text)
		trait_add(tracer, port, ASPECT_PLANES,
			  *planes	      ? planes :
			  s->ports[row].spare ? "spare" :
						"none");
	if (!s->ports[row].spare && !s->ports[row].internal)
		add_settings(tracer, row, &details);
}

void traits_of_node(const struct tracer *tracer)
{
	const struct inventory *inventory = &tracer->facts->inventory;
	__u64 gpus = 0;

	vec_for_each(device, &inventory->pci)
		gpus += device->kind == PCI_KIND_GPU;
	trait_add(tracer, NO_SLOT, ASPECT_KERNEL, inventory->host.kernel);
	trait_add(tracer, NO_SLOT, ASPECT_BIOS, inventory->host.bios);
	if (inventory->bmc.present != ANSWER_NO)
		trait_add(tracer, NO_SLOT, ASPECT_BMC_FIRMWARE, inventory->bmc.firmware);
	add_amount(tracer, NO_SLOT, ASPECT_GPUS,
		   inventory->host.pci_read == ANSWER_YES ? gpus : PS_UNKNOWN,
		   text_if_known(gpus).s);
	if (gpus)
		trait_add(tracer, NO_SLOT, ASPECT_GPU_DRIVER,
			  inventory->gpudirect.gpu_driver_version);

	vec_for_each(upper, &inventory->uppers) {
		const char *name = fleet_string(tracer->fleet, upper->netdev);
		struct word mode = { "" };

		/* A bond sets its members' MTU. */
		append(mode.s, "%s%s%s", upper->mode, *upper->hash_policy ? " " : "",
		       upper->hash_policy);
		if (upper->mode[0])
			trait_add(tracer, NO_SLOT, ASPECT_BOND, mode.s)->about = name;
		else
			trait_add(tracer, NO_SLOT, ASPECT_MTU, text_if_known(upper->mtu).s)->about =
				name;
	}
}
