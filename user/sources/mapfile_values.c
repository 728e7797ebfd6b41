// SPDX-License-Identifier: GPL-2.0-only
#include "lib/addr.h"
#include "model/services.h"
#include "sources/mapfile_values.h"

int mapfile_number(const struct yamlfile *file, const yaml_node_t *key, const yaml_node_t *value,
		   __u64 least, __u64 most, __u64 *number)
{
	if (text_parse_number(yamlfile_text(value) ?: "", number) || *number < least ||
	    *number > most)
		return yamlfile_fail(file, value, "%s takes a whole number from %llu to %llu",
				     yamlfile_text(key), least, most);
	return 0;
}

int mapfile_text(const struct yamlfile *file, const char *what, const yaml_node_t *value,
		 char *text, size_t size)
{
	const char *typed = yamlfile_is_null(value) ? NULL : yamlfile_text(value);

	if (!typed || !*typed || strlen(typed) >= size)
		return yamlfile_fail(file, value, "%s takes one text of 1 to %zu bytes", what,
				     size - 1);
	copy_string(text, typed, size);
	return 0;
}

int mapfile_subnet(const struct yamlfile *file, const yaml_node_t *item, struct ps_subnet *subnet)
{
	const char *text = yamlfile_text(item);
	unsigned int length;
	union ps_addr addr;
	int err = addr_parse_prefix(text, &addr, &length);

	if (err == -ERANGE)
		return yamlfile_fail(file, item,
				     "\"%.64s\" needs a prefix length from 0 to %d after the slash",
				     text, strchr(text, ':') ? 128 : 32);
	if (err)
		return yamlfile_fail(
			file, item,
			"\"%.64s\" is not a subnet; write it as 192.0.2.0/24 or \"2001:db8::/48\"",
			text);

	*subnet = addr_subnet(&addr, length);
	if (!addr_equal(&subnet->prefix, &addr))
		return yamlfile_fail(file, item, "%s is a host's address; did you mean %s?", text,
				     addr_prefix_text(&subnet->prefix, length).s);
	return 0;
}

/* FIRST[-LAST][/tcp|/udp] */
static int parse_port_range(const char *text, struct ps_service *service)
{
	CLEANUP(freep) char *copy = must(strdup(text));
	char *protocol = copy, *last = strsep(&protocol, "/");
	const char *first = strsep(&last, "-");
	__u64 low, high;

	if (text_parse_number(first, &low) || text_parse_number(last ?: first, &high) || !low ||
	    low > high || high > 65535)
		return -EINVAL;
	*service = (struct ps_service){ .first = low, .last = high };
	service->flags |= !protocol || !strcasecmp(protocol, "tcp") ? PS_SERVICE_TCP : 0;
	service->flags |= !protocol || !strcasecmp(protocol, "udp") ? PS_SERVICE_UDP : 0;
	return service->flags ? 0 : -EINVAL;
}

int mapfile_service(const struct yamlfile *file, const yaml_node_t *item, service_list *services)
{
	struct suggestion similar = { .typed = yamlfile_text(item) };
	size_t before = services->n;
	struct ps_service service;

	if (!parse_port_range(similar.typed, &service))
		*vec_push(services) = service;
	for (size_t i = 0; i < nr_known_services; i++) {
		suggestion_offer(&similar, known_services[i].name);
		if (strcasecmp(similar.typed, known_services[i].name))
			continue;
		service = known_services[i].service;
		service.flags &= ~PS_SERVICE_WEAK;
		*vec_push(services) = service;
	}

	if (services->n == before && similar.best)
		return yamlfile_fail(file, item, "unknown service \"%.64s\"; did you mean \"%s\"?",
				     similar.typed, similar.best);
	if (services->n == before)
		return yamlfile_fail(
			file, item,
			"unknown service \"%.64s\"; give its ports, as in 9000 or 9000-9010/tcp",
			similar.typed);
	return 0;
}
