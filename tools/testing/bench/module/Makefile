# SPDX-License-Identifier: GPL-2.0-only

KDIR ?= /lib/modules/$(shell uname -r)/build
RCHUNK ?= $(abspath ../../../..)

kbuild := $(MAKE) -C $(KDIR) M=$(CURDIR) RCHUNK=$(RCHUNK)

.PHONY: modules clean

modules clean:
	+$(kbuild) KBUILD_EXTRA_SYMBOLS=$(RCHUNK)/Module.symvers $@
