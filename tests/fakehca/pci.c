// SPDX-License-Identifier: GPL-2.0-only
/*
 * The parents that stand for PCI functions. They are shared by address: a bond's RDMA device sits
 * on its first member's function, and a VF keeps its PF in sysfs.
 */
#include "fakehca.h"

struct function {
	struct device dev;
	struct list_head link;
	unsigned int users;
	struct function *physfn;
	bool nvswitch;
};

static struct device *root;
static LIST_HEAD(functions);
static DEFINE_MUTEX(functions_lock); /* for the list and for users */

static struct function *to_function(struct device *dev)
{
	return container_of(dev, struct function, dev);
}

/* A large resource: its tag, then a 16-bit length whose high byte puts a NUL in the file. */
static size_t vpd_resource(u8 *to, u8 tag, const void *data, u8 length)
{
	to[0] = tag;
	to[1] = length;
	to[2] = 0;
	memcpy(to + 3, data, length);
	return 3 + length;
}

static ssize_t vpd_read(struct file *file, struct kobject *kobj, fh_bin_attribute *attr, char *to,
			loff_t at, size_t size)
{
	static const char product[] = "ConnectX-7 adapter";
	const char *model = to_function(kobj_to_dev(kobj))->nvswitch ?
				    "MLX:MN=MLNX:MODL=C7010Z:SMDL=SW_MNG" :
				    "MLX:MN=MLNX:MODL=CX750500B";
	char keyword[64];
	u8 vpd[128];
	size_t length;

	length = vpd_resource(vpd, 0x82, product, strlen(product));
	scnprintf(keyword, sizeof(keyword), "VA%c%s", (int)strlen(model), model);
	length += vpd_resource(vpd + length, 0x90, keyword, strlen(keyword));
	vpd[length++] = 0x78;
	return memory_read_from_buffer(to, size, &at, vpd, length);
}

/* Only root can read a real one. */
static BIN_ATTR(vpd, 0400, vpd_read, NULL, 0);
static fh_bin_attribute *function_files[] = { &bin_attr_vpd, NULL };
static const struct attribute_group function_group = { .bin_attrs = function_files };
__ATTRIBUTE_GROUPS(function);

static void release(struct device *dev)
{
	kfree(to_function(dev));
}

static struct function *get(const char *address)
{
	struct function *function;
	int err;

	list_for_each_entry(function, &functions, link) {
		if (!strcmp(dev_name(&function->dev), address)) {
			function->users++;
			return function;
		}
	}

	function = kzalloc(sizeof(*function), GFP_KERNEL);
	if (!function)
		return ERR_PTR(-ENOMEM);
	device_initialize(&function->dev);
	function->dev.parent = root;
	function->dev.groups = function_groups;
	function->dev.release = release;
	err = dev_set_name(&function->dev, "%s", address) ?: device_add(&function->dev);
	if (err) {
		put_device(&function->dev);
		return ERR_PTR(err);
	}
	function->users = 1;
	list_add(&function->link, &functions);
	return function;
}

static void put(struct function *function)
{
	while (function && !--function->users) {
		struct function *physfn = function->physfn;

		list_del(&function->link);
		device_unregister(&function->dev);
		function = physfn;
	}
}

static int link_physfn(struct function *function, const char *address)
{
	struct function *physfn = get(address);
	int err = -EINVAL;

	if (IS_ERR(physfn))
		return PTR_ERR(physfn);
	/* A loop would keep its members for ever. */
	if (physfn != function && !physfn->physfn)
		err = sysfs_create_link(&function->dev.kobj, &physfn->dev.kobj, "physfn");
	if (err)
		put(physfn);
	else
		function->physfn = physfn;
	return err;
}

struct device *fh_pci_get(const struct fh_config *config)
{
	struct function *function;
	int err;

	mutex_lock(&functions_lock);
	function = get(config->pci);
	err = PTR_ERR_OR_ZERO(function);
	if (!err) {
		function->nvswitch |= config->nvswitch;
		if (config->physfn && !function->physfn)
			err = link_physfn(function, config->physfn);
		if (err)
			put(function);
	}
	mutex_unlock(&functions_lock);
	return err ? ERR_PTR(err) : &function->dev;
}

void fh_pci_put(struct device *dev)
{
	mutex_lock(&functions_lock);
	put(to_function(dev));
	mutex_unlock(&functions_lock);
}

int fh_pci_init(void)
{
	root = __root_device_register("pci0000:10", NULL);
	return PTR_ERR_OR_ZERO(root);
}

void fh_pci_exit(void)
{
	root_device_unregister(root);
}
