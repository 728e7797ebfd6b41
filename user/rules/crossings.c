// SPDX-License-Identifier: GPL-2.0-only
/* Why traffic is on the compute plane, but not on its own rail. */
#include "lib/addr.h"
#include "model/rails.h"
#include "rules/rails.h"

static void explain_wrong_rail(const struct model *model, struct finding *f)
{
	const struct offence *offence = f->offence;
	const struct address *own = NULL;

	vec_for_each(address, &model->addresses)
		if (rail_shares_prefix(model, address) &&
		    (!own || addr_equal(&address->addr, &offence->local)))
			own = address;

	if (own && !offence->hidden)
		append(f->evidence, ", though the address was %s's", own->netdev);
	/* With this node's own routes at fault, even its acknowledgements would have left by that rail. */
	if (!offence->bytes.tx) {
		f->blame = BLAME_FABRIC;
		append(f->cause,
		       "The rails share a prefix. This node sent none of it: the peer has no source rules, or its ARP entry for that address is another rail's.");
		append(f->fix, "Run planestat audit on the peer and on this node.");
		return;
	}

	f->blame = BLAME_NODE;
	f->cause_observed = true;
	append(f->cause,
	       "The rails share a prefix and have no source rules, so the kernel sends by the first that has a route to it.");
	if (own)
		rails_shared_fix(f, model, own);
	else
		append(f->fix, "The prefixes have since been split; this will clear by itself.");
}

static void explain_cross_rail(const struct model *model, struct finding *f)
{
	const struct offence *offence = f->offence;
	int theirs = offence->nr_peers ? rail_of_peer(model, &offence->peers[0]) : -1;

	if (theirs >= 0)
		append(f->evidence, "; that peer is on the rail of %s",
		       model_port_name(model, theirs));
	f->blame = BLAME_JOB;
	append(f->cause,
	       "The map forbids crossing rails, and the job paired a port with another rail's: NCCL does where it is faster, "
	       "where PXN is off, or where two ports of one card look to it like one rail.");
	append(f->fix, "Restart the job with NCCL_CROSS_NIC=0 NCCL_PXN_DISABLE=0");
}

void explain_crossing(const struct model *model, struct finding *f)
{
	if (f->offence->verdict.code == PS_WRONG_RAIL)
		explain_wrong_rail(model, f);
	else
		explain_cross_rail(model, f);
}
