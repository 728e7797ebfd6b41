// SPDX-License-Identifier: GPL-2.0-only
#include "lib/addr.h"
#include "model/services.h"
#include "sources/mapfile_values.h"

#define SSH_PORT 22

int mapfile_flag(const struct setting *s, bool *flag)
{
	static const char *const words[] = { "false", "true", "no", "yes", "off", "on" };

	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		if (!strcasecmp(yamlfile_text(s->value) ?: "", words[i])) {
			*flag = i % 2;
			return 0;
		}
	}
	return yamlfile_fail(s->file, s->value, "%s takes true or false", yamlfile_text(s->key));
}

/* A bare number is refused: ethtool would mean Mb/s by it, and ibstat Gb/s. */
int mapfile_rate(const struct setting *s, __u64 *mbps)
{
	if (!text_parse_rate(yamlfile_text(s->value) ?: "", mbps))
		return 0;
	return yamlfile_fail(s->file, s->value,
			     "%s takes bits a second with a unit, as in 400G or 2.5 Gb/s",
			     yamlfile_text(s->key));
}

int mapfile_word(const struct setting *s, const char *const *words, char *word, size_t size)
{
	int choice = yamlfile_choose(s->file, s->value, yamlfile_text(s->key), words);

	if (choice >= 0)
		copy_string(word, words[choice], size);
	return MIN(choice, 0);
}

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

int mapfile_add_subnet(struct yamlfile *file, const yaml_node_t *item, void *list)
{
	return mapfile_subnet(file, item, vec_push((subnet_list *)list));
}

int mapfile_add_service(struct yamlfile *file, const yaml_node_t *item, void *list)
{
	return mapfile_service(file, item, list);
}

/* ADDRESS, IPV4:PORT or [IPV6]:PORT, where the address may be "bmc" */
static int parse_endpoint(char *text, struct endpoint *endpoint)
{
	char *port = NULL;
	__u64 number = SSH_PORT;
	unsigned int length;

	if (*text == '[' && strstr(text, "]:")) {
		port = strstr(text++, "]:");
		*port = '\0';
		port += 2;
	} else if (strchr(text, ':') == strrchr(text, ':')) {
		port = text;
		strsep(&port, ":");
	}
	if (port && (text_parse_number(port, &number) || !number || number > 65535))
		return -EINVAL;
	endpoint->port = number;
	if (!strcasecmp(text, "bmc"))
		return 0;
	return strchr(text, '/') ? -EINVAL : addr_parse_prefix(text, &endpoint->addr, &length);
}

int mapfile_add_endpoint(struct yamlfile *file, const yaml_node_t *item, void *list)
{
	CLEANUP(freep) char *text = must(strdup(yamlfile_text(item)));

	if (parse_endpoint(text, vec_push((endpoint_list *)list)))
		return yamlfile_fail(
			file, item,
			"\"%.64s\" is not an endpoint; write an address and a TCP port, as in \"192.0.2.1:22\" or \"[2001:db8::1]:443\"",
			yamlfile_text(item));
	return 0;
}

int mapfile_add_glob(struct yamlfile *file, const yaml_node_t *item, void *list)
{
	struct word *glob = vec_push((glob_list *)list);
	const char *text = yamlfile_text(item);

	if (!*text || strlen(text) >= sizeof(glob->s))
		return yamlfile_fail(file, item, "a name or glob takes 1 to %zu characters",
				     sizeof(glob->s) - 1);
	copy_name(glob->s, text);
	return 0;
}
