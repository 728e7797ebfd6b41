// SPDX-License-Identifier: GPL-2.0-only
/* Only in the wholly static command, which must load none of an image's name service modules. */
#include <nss.h>

__attribute__((constructor)) static void use_built_in_name_services(void)
{
	__nss_configure_lookup("hosts", "files dns");
	__nss_configure_lookup("passwd", "files");
	__nss_configure_lookup("group", "files");
}
