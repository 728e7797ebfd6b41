// SPDX-License-Identifier: GPL-2.0-only
/*
 * /dev/fakehca, which unlike debugfs still works under lockdown. Each write is one command, and a
 * read returns the last command's reply. tests/guest/lib/fakehca.py is the only client.
 *
 *   create NAME DRIVER NETDEV ETHERNET UPPER PCI PHYSFN PORTS GBPS IB NARROW NVSWITCH -> ID
 *   remove ID
 *   queries ID -> NAME COUNT...
 *   wrap ID 0|1
 *   count ID QPN TX_BYTES RX_BYTES
 *   break ID QPN EVENT
 *   set|add|rate ID PORT NAME VALUE
 *   burst ID PORT NAME AFTER_NS LENGTH_NS AMOUNT -> START_NS
 *   fault ID PORT PATH fail|hang|MICROSECONDS
 */
#include <linux/miscdevice.h>
#include <linux/module.h>
#include "fakehca.h"

#define COMMAND_SIZE 512
#define REPLY_SIZE 256

/* A missing or malformed word sets @bad, so that a command is checked once, after its last word. */
struct words {
	char *rest;
	bool bad;
};

static const char *word(struct words *words)
{
	const char *next = strsep(&words->rest, " ");

	words->bad |= !next || !*next;
	return next ?: "";
}

/* "-" stands for none. */
static const char *optional(struct words *words)
{
	const char *next = word(words);

	return strcmp(next, "-") ? next : NULL;
}

static u64 number(struct words *words, u64 most)
{
	u64 value = 0;

	words->bad |= kstrtou64(word(words), 10, &value) || value > most;
	return value;
}

static bool complete_command(const struct words *words)
{
	return !words->bad && !words->rest;
}

static int create(struct words *words, char *reply)
{
	struct fh_config config;
	int id;

	config.name = optional(words);
	config.driver = optional(words);
	config.netdev = optional(words);
	config.ethernet = word(words);
	config.upper = optional(words);
	config.pci = word(words);
	config.physfn = optional(words);
	config.ports = number(words, FH_PORTS);
	config.gbps = number(words, U16_MAX);
	config.ib = number(words, 1);
	config.narrow = number(words, 1);
	config.nvswitch = number(words, 1);
	if (!complete_command(words))
		return -EINVAL;
	id = fh_hca_create(&config);
	if (id < 0)
		return id;
	scnprintf(reply, REPLY_SIZE, "%d", id);
	return 0;
}

static int queries(struct fh_hca *hca, char *reply)
{
	int length = 0, path;

	for (path = 0; path < FH_COUNTED_PATHS; path++)
		length += scnprintf(reply + length, REPLY_SIZE - length, "%s %d ",
				    fh_path_names[path], atomic_read(&hca->queries[path]));
	scnprintf(reply + length, REPLY_SIZE - length, "most_in_flight %d",
		  atomic_read(&hca->most_in_flight));
	return 0;
}

static int wrap(struct fh_hca *hca, struct words *words)
{
	bool on = number(words, 1);

	if (!complete_command(words))
		return -EINVAL;
	WRITE_ONCE(hca->wrap, on);
	return 0;
}

static int count_qp(struct fh_hca *hca, struct words *words)
{
	u32 qpn = number(words, U32_MAX);
	u64 tx = number(words, U64_MAX);
	u64 rx = number(words, U64_MAX);

	return complete_command(words) ? fh_qp_count(hca, qpn, tx, rx) : -EINVAL;
}

static int break_qp(struct fh_hca *hca, struct words *words)
{
	u32 qpn = number(words, U32_MAX);
	enum ib_event_type type = number(words, IB_EVENT_WQ_FATAL);

	return complete_command(words) ? fh_qp_break(hca, qpn, type) : -EINVAL;
}

static int fault(struct fh_port *port, struct words *words)
{
	int path = match_string(fh_path_names, FH_PATHS, word(words));
	const char *how = word(words);
	int value;

	if (path < 0 || !complete_command(words))
		return -EINVAL;
	if (!strcmp(how, "fail"))
		value = FH_FAIL;
	else if (!strcmp(how, "hang"))
		value = FH_HANG;
	else if (kstrtoint(how, 10, &value) || value < 0)
		return -EINVAL;
	fh_fault_set(port, path, value);
	return 0;
}

static int burst(struct fh_port *port, struct words *words, char *reply)
{
	int counter = fh_counter_find(word(words));
	struct fh_burst burst;

	burst.start = ktime_get_ns() + number(words, S64_MAX);
	burst.length = number(words, S64_MAX);
	burst.amount = number(words, U64_MAX);
	if (counter < 0 || !complete_command(words))
		return -EINVAL;
	burst.counter = counter;
	scnprintf(reply, REPLY_SIZE, "%llu", burst.start);
	return fh_burst(port, &burst);
}

static int change(struct fh_port *port, const char *verb, struct words *words)
{
	const char *name = word(words);
	u64 value = number(words, U64_MAX);
	int counter = fh_counter_find(name);

	if (!complete_command(words))
		return -EINVAL;
	if (counter < 0)
		return strcmp(verb, "set") ? -EINVAL : fh_port_configure(port, name, value);
	if (!strcmp(verb, "set"))
		fh_set(port, counter, value);
	else if (!strcmp(verb, "add"))
		fh_add(port, counter, value);
	else if (!strcmp(verb, "rate"))
		fh_rate(port, counter, value);
	else
		return -EINVAL;
	return 0;
}

static int run_on_hca(struct fh_hca *hca, const char *verb, struct words *words, char *reply)
{
	struct fh_port *port;
	u64 port_number;

	if (!strcmp(verb, "queries"))
		return queries(hca, reply);
	if (!strcmp(verb, "wrap"))
		return wrap(hca, words);
	if (!strcmp(verb, "count"))
		return count_qp(hca, words);
	if (!strcmp(verb, "break"))
		return break_qp(hca, words);

	port_number = number(words, hca->port_count);
	if (words->bad || !port_number)
		return -EINVAL;
	port = &hca->ports[port_number - 1];
	if (!strcmp(verb, "fault"))
		return fault(port, words);
	if (!strcmp(verb, "burst"))
		return burst(port, words, reply);
	return change(port, verb, words);
}

static int run(struct words *words, char *reply)
{
	const char *verb = word(words);
	struct fh_hca *hca;
	u32 id;
	int err;

	if (!strcmp(verb, "create"))
		return create(words, reply);
	id = number(words, U32_MAX);
	if (words->bad)
		return -EINVAL;
	if (!strcmp(verb, "remove"))
		return fh_hca_remove(id);

	hca = fh_hca_get(id);
	if (!hca)
		return -ENODEV;
	err = run_on_hca(hca, verb, words, reply);
	fh_hca_put(hca);
	return err;
}

static ssize_t control_write(struct file *file, const char __user *from, size_t size, loff_t *at)
{
	struct words words = {};
	char *command;
	int err;

	if (size > COMMAND_SIZE)
		return -E2BIG;
	command = memdup_user_nul(from, size);
	if (IS_ERR(command))
		return PTR_ERR(command);
	memset(file->private_data, 0, REPLY_SIZE);
	*at = 0;
	words.rest = strim(command);
	err = run(&words, file->private_data);
	kfree(command);
	return err ?: (ssize_t)size;
}

static ssize_t control_read(struct file *file, char __user *to, size_t size, loff_t *at)
{
	const char *reply = file->private_data;

	return simple_read_from_buffer(to, size, at, reply, strnlen(reply, REPLY_SIZE));
}

static int control_open(struct inode *inode, struct file *file)
{
	file->private_data = kzalloc(REPLY_SIZE, GFP_KERNEL);
	return file->private_data ? 0 : -ENOMEM;
}

static int control_release(struct inode *inode, struct file *file)
{
	kfree(file->private_data);
	return 0;
}

static const struct file_operations control_ops = {
	.owner = THIS_MODULE,
	.open = control_open,
	.release = control_release,
	.read = control_read,
	.write = control_write,
};

static struct miscdevice control = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "fakehca",
	.fops = &control_ops,
	.mode = 0600,
};

static int __init fh_init(void)
{
	int err = fh_pci_init();

	if (err)
		return err;
	err = misc_register(&control);
	if (err)
		fh_pci_exit();
	return err;
}

static void __exit fh_exit(void)
{
	misc_deregister(&control);
	fh_hca_remove_all();
	fh_pci_exit();
}

module_init(fh_init);
module_exit(fh_exit);

MODULE_DESCRIPTION("Scripted RDMA and Ethernet devices for planestat's tests");
MODULE_LICENSE("GPL");
