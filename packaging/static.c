// SPDX-License-Identifier: GPL-2.0-only
/* Only in the wholly static command, which must load none of an image's libraries. */
#include <nss.h>
#include "bench/libraries.h"

__attribute__((constructor)) static void load_nothing(void)
{
	libraries_are_static = true;
	__nss_configure_lookup("hosts", "files dns");
	__nss_configure_lookup("passwd", "files");
	__nss_configure_lookup("group", "files");
}
