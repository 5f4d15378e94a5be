# SPDX-License-Identifier: GPL-2.0-only

KDIR ?= /lib/modules/$(shell uname -r)/build

kbuild := $(MAKE) -C $(KDIR) M=$(CURDIR)
vm := tools/testing/vm
kernel := $(if $(KERNEL),--kernel $(KERNEL))
subset := $(kernel) $(if $(PROVIDER),--provider $(PROVIDER)) $(TEST)

define help
make [KDIR=dir]       build the modules (default: for the running kernel)
make modules_install  install them and run depmod
make clean            remove what make built

These run in QEMU or on a copy of the tree, and fetch what they lack:
make demo             store and fetch objects over rxe and siw
make test             the selftests and two-guest tests, on Debian's kernel
make test-all         also KUnit and selftests on a debug and an i386 kernel
make soak             every test on the debug kernel, then a million calls under faults
make fuzz             fuzz the wire code for half an hour
make coverage         the share of the module's lines that the tests run
make bench            instructions and work requests per call
make shell            a root shell in a guest
make lint             checkpatch, sparse, W=1, kernel-doc and shellcheck

To run a part: make test TEST=name PROVIDER=rxe|siw KERNEL=stock|debug|i386
endef

.PHONY: modules modules_install clean demo test test-all soak fuzz coverage bench shell lint help

modules clean: | $(KDIR)/include
	+$(kbuild) $@

# Kbuild runs depmod only if it finds a System.map, which header packages lack.
modules_install: | $(KDIR)/include
	+$(kbuild) DEPMOD=true $@
	PATH="$$PATH:/usr/sbin:/sbin" depmod -b "$(INSTALL_MOD_PATH)/" \
		"$$(cut -d '"' -f 2 $(KDIR)/include/generated/utsrelease.h)"

$(KDIR)/include:
	$(error No kernel headers in $(KDIR): install them, or set KDIR)

demo:
	@$(vm)/run $(kernel) -- /src/Documentation/example/demo.sh

test:
	@$(vm)/test $(subset)

test-all:
	@$(vm)/test --all $(subset)

soak:
	@RCHUNK_TIMEOUT=$${RCHUNK_TIMEOUT:-14400} $(vm)/test --kernel debug $(subset)
	@tools/testing/soak/run

fuzz:
	@tools/testing/fuzz/run --seconds 1800

coverage:
	@tools/testing/coverage/run

bench:
	@tools/testing/bench/run

shell:
	@$(vm)/run $(kernel)

lint:
	@tools/lint

help:
	@:$(info $(help))
