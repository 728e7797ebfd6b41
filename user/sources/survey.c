// SPDX-License-Identifier: GPL-2.0-only
#include <net/if.h>
#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <sys/ioctl.h>
#include "sources/files.h"
#include "sources/rdma.h"
#include "sources/survey.h"

/* Pods come and go by the hundred, and each brings a notification. */
#define SPACING_MS 1000

/* With no module, an InfiniBand port comes up with nothing to announce it. */
#define THOROUGH_MS 30000

#define FIRST_WAIT_MS 10000
#define WAIT_MS 1000

struct visit {
	struct node node;
	__u64 nics_fingerprint; /* the last visit's, and then this one's */
	bool thorough; /* it is to read, or has read, the RDMA ports and the other namespaces */
	struct error error;
};

/* Changes with any netdev but a container's veth. */
static __u64 nics_fingerprint(const struct node *node)
{
	__u64 hash = 0;

	vec_for_each(link, &node->links)
		if (link->bus.present || link->kind != LINK_PLAIN)
			hash = hash * 131 + (2 * link->ifindex + link->up);
	return hash;
}

static void make_visit(void *context)
{
	CLEANUP(netlink_close)
	struct netlink *route = files_are_live() ? netlink_open(NETLINK_ROUTE, 0) : NULL;
	struct visit *visit = context;

	if (files_are_live() && !route) {
		error_describe(&visit->error, "cannot open route netlink: %s", strerror(errno));
		return;
	}
	if (links_read(route, &visit->node, &visit->error))
		return;

	visit->thorough |= visit->nics_fingerprint != nics_fingerprint(&visit->node);
	visit->nics_fingerprint = nics_fingerprint(&visit->node);
	visit->node.rdma_is_exclusive = rdma_is_exclusive();
	if (visit->thorough)
		rdma_read_ports(&visit->node);
	if (visit->thorough && route)
		contained_read(route, &visit->node);
}

static void free_visit(void *visit)
{
	node_free(&((struct visit *)visit)->node);
	free(visit);
}

static void start(struct survey *s)
{
	struct visit *visit = must(calloc(1, sizeof(*visit)));

	visit->nics_fingerprint = s->nics_fingerprint;
	visit->thorough = s->thorough;
	s->rdma_fingerprint = rdma_fingerprint();
	s->started_ms = now_ms();
	s->errand = errand_start(make_visit, free_visit, visit);
	s->stale = !s->errand;
	s->thorough &= !s->errand;
}

static bool finish(struct survey *s, __u64 wait_ms)
{
	struct visit *visit = errand_wait(s->errand, wait_ms);
	struct node old = s->node;

	if (!visit) {
		error_describe(&s->error, "a driver is not answering, or holds the RTNL lock");
		return false;
	}
	s->error = visit->error;
	if (s->error.text[0]) {
		survey_doubt(s);
		errand_drop(&s->errand);
		return false;
	}

	s->node = visit->node;
	visit->node = old;
	if (visit->thorough) {
		s->thorough_ms = s->started_ms;
	} else {
		visit->node.rdma_ports = s->node.rdma_ports;
		visit->node.contained = s->node.contained;
		s->node.rdma_ports = old.rdma_ports;
		s->node.contained = old.contained;
	}
	s->nics_fingerprint = visit->nics_fingerprint;
	errand_drop(&s->errand);
	return true;
}

int survey_open(struct survey *s, struct error *error)
{
	/* First, so that no change falls between the survey and the watch. */
	s->watch = files_are_live() ? links_watch() : NULL;
	if (files_are_live() && !s->watch)
		return fail_errno(error, -errno, "cannot open route netlink");
	s->thorough = true;
	start(s);
	return finish(s, FIRST_WAIT_MS) ?
		       0 :
		       fail(error, -EIO, "cannot list the ports: %s", s->error.text);
}

void survey_close(struct survey *s)
{
	errand_drop(&s->errand);
	netlink_close(&s->watch);
	node_free(&s->node);
}

void survey_doubt(struct survey *s)
{
	s->stale = true;
	s->thorough = true;
}

bool survey_follow(struct survey *s, bool urgent)
{
	__u64 ms = now_ms();

	if (s->errand)
		return finish(s, 0);

	s->stale |= s->watch && links_changed(s->watch);
	if (s->rdma_fingerprint != rdma_fingerprint() || ms - s->thorough_ms >= THOROUGH_MS)
		survey_doubt(s);
	if (!s->stale || (!urgent && ms - s->started_ms < SPACING_MS))
		return false;
	start(s);
	return finish(s, WAIT_MS);
}

static void take_rtnl(void *unused)
{
	CLEANUP(closep) int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	struct ethtool_value link = { .cmd = ETHTOOL_GLINK };
	struct ifreq request = { .ifr_name = "lo", .ifr_data = (void *)&link };

	ioctl(fd, SIOCETHTOOL, &request);
}

bool rtnl_is_free(void)
{
	/* Only the main thread asks. One errand that is stuck answers for all that follow. */
	static struct errand *errand;
	bool waiting = errand;

	errand = errand ?: errand_start(take_rtnl, free, must(malloc(1)));
	if (!errand_wait(errand, waiting ? 0 : WAIT_MS))
		return false;
	errand_drop(&errand);
	return true;
}
