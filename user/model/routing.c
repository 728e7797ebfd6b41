// SPDX-License-Identifier: GPL-2.0-only
#include "model/routing.h"

void routing_free(struct routing *routing)
{
	vec_free(&routing->routes);
	vec_free(&routing->rules);
	vec_free(&routing->netconfs);
	vec_free(&routing->lookups);
	vec_free(&routing->arp);
	vec_free(&routing->listeners);
	vec_free(&routing->servers);
	vec_free(&routing->probes);
}
