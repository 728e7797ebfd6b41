// SPDX-License-Identifier: GPL-2.0-only
#include <stdarg.h>
#include <linux/rtnetlink.h>
#include "lib/addr.h"
#include "rules/remedies.h"

#define MORE " # then audit again, for the rest"

/* Clear of the kernel's tables, and of the low numbers that people choose. */
#define FIRST_TABLE 1000

/* Past this many ports, the commands are written once, as a shell function. */
#define SPELT_OUT 2

void remedy_add(struct finding *f, const char *format, ...)
{
	size_t used = strlen(f->fix);
	char command[sizeof(f->fix)];
	va_list args;

	va_start(args, format);
	vsnprintf(command, sizeof(command), format, args);
	va_end(args);
	if (strstr(f->fix, MORE))
		return;
	if (used + strlen("; ") + strlen(command) + strlen(MORE) >= sizeof(f->fix))
		append(f->fix, MORE);
	else
		append(f->fix, "%s %s", used && strchr(":{", f->fix[used - 1]) ? "" : ";", command);
}

const char *remedy_ip(const union ps_addr *addr)
{
	return ps_addr_is_ipv4(addr) ? "ip" : "ip -6";
}

struct word remedy_quoted(const char *name)
{
	struct word word = { "" };

	text_append_quoted(word.s, sizeof(word.s), name);
	return word;
}

struct word remedy_table(__u32 table)
{
	struct word word = { "" };

	if (table != RT_TABLE_MAIN)
		append(word.s, " table %u", table);
	return word;
}

struct word remedy_gateway(const struct facts *facts, const struct address *address)
{
	union ps_addr other = address->addr;

	vec_for_each(route, &facts->routing.routes)
		if (route->ifindex == address->ifindex && !addr_is_absent(&route->gateway) &&
		    addr_shortest(&route->gateway) == addr_shortest(&other))
			return addr_text(&route->gateway);
	if (address->length != 126 && address->length != 127)
		return (struct word){ "GATEWAY" };
	other.bytes[15] ^= address->length == 127 ? 1 : 3;
	return addr_text(&other);
}

void remedy_arp(struct finding *f)
{
	remedy_add(f, "sysctl -w net.ipv4.conf.all.arp_ignore=1 net.ipv4.conf.all.arp_announce=2");
}

/* What a port's own table is made from: the values, or a shell function's parameters. */
struct own_table {
	struct word netdev, address, table, prefix, gateway;
};

static struct own_table own_table(const struct address *port)
{
	struct own_table own = { remedy_quoted(port->netdev), addr_text(&port->addr),
				 .prefix = addr_subnet_text(&port->addr, port->length) };

	append(own.table.s, "%u", FIRST_TABLE + port->ifindex);
	return own;
}

static void add_own_table(struct finding *f, const char *ip, const struct own_table *own)
{
	remedy_add(f, "%s route replace %s dev %s table %s", ip, own->prefix.s, own->netdev.s,
		   own->table.s);
	if (own->gateway.s[0])
		remedy_add(f, "%s route replace default via %s dev %s table %s", ip, own->gateway.s,
			   own->netdev.s, own->table.s);
	remedy_add(f, "%s rule add from %s table %s", ip, own->address.s, own->table.s);
}

/* With @facts, the prefixes may differ, and each table gets a gateway. */
static void add_own_tables(struct finding *f, const struct facts *facts, const address_list *ports)
{
	struct own_table parameters = { { "\"$1\"" }, { "$2" }, { "$3" }, { "$4" }, { "$5" } };

	if (ports->n > SPELT_OUT) {
		if (!facts) {
			parameters.prefix = own_table(ports->at).prefix;
			parameters.gateway.s[0] = '\0';
		}
		remedy_add(f, "own() {");
		add_own_table(f, remedy_ip(&ports->at->addr), &parameters);
		remedy_add(f, "}");
	}
	vec_for_each(port, ports) {
		struct own_table own = own_table(port);

		if (facts)
			own.gateway = remedy_gateway(facts, port);
		if (ports->n <= SPELT_OUT)
			add_own_table(f, remedy_ip(&port->addr), &own);
		else if (facts)
			remedy_add(f, "own %s %s %s %s %s", own.netdev.s, own.address.s,
				   own.table.s, own.prefix.s, own.gateway.s);
		else
			remedy_add(f, "own %s %s %s", own.netdev.s, own.address.s, own.table.s);
	}
}

void remedy_source_rules(struct finding *f, const address_list *ports)
{
	add_own_tables(f, NULL, ports);
}

void remedy_gateways(struct finding *f, const struct facts *facts, const address_list *rails)
{
	add_own_tables(f, facts, rails);
}

/* IPv4 can hold both at once, so that no connection or route is lost in between. */
void remedy_prefix(struct finding *f, const struct address *address, unsigned int length)
{
	struct word old = addr_prefix_text(&address->addr, address->length);
	struct word new = addr_prefix_text(&address->addr, length);
	struct word netdev = remedy_quoted(address->netdev);

	if (ps_addr_is_ipv4(&address->addr))
		remedy_add(f, "ip address add %s dev %s && ip address del %s dev %s", new.s,
			   netdev.s, old.s, netdev.s);
	else
		remedy_add(f, "ip address del %s dev %s && ip address add %s dev %s", old.s,
			   netdev.s, new.s, netdev.s);
}
