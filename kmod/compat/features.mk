# SPDX-License-Identifier: GPL-2.0-only
# For a Kbuild: makes features.h by running $(features) on $(trials), before any of $(objects).

quiet_cmd_features = TRY     $@
      cmd_features = $(CONFIG_SHELL) $(features) $(trials) $(CC) $(NOSTDINC_FLAGS) $(LINUXINCLUDE) \
	-include $(srctree)/include/linux/compiler_types.h $(KBUILD_CPPFLAGS) $(KBUILD_CFLAGS) \
	-DMODULE -DKBUILD_MODNAME='"trial"' -Wno-error=unused-function >$@

$(obj)/features.h: $(trials) FORCE
	$(call if_changed,features)

$(addprefix $(obj)/,$(objects)): $(obj)/features.h
targets += features.h
ccflags-y += -I$(obj)
