# SPDX-License-Identifier: GPL-2.0-only
# RCHUNK is a tree in which rchunk has been built for the kernel in KDIR.

KDIR ?= /lib/modules/$(shell uname -r)/build
RCHUNK ?= $(abspath ../..)

modules clean:
	$(MAKE) -C $(KDIR) M=$(CURDIR) RCHUNK=$(RCHUNK) \
		KBUILD_EXTRA_SYMBOLS=$(RCHUNK)/Module.symvers $@

.PHONY: modules clean
