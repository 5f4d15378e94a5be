# SPDX-License-Identifier: GPL-2.0-only
#
# Outside a kernel tree, set KSELFTEST to the tools/testing/selftests of one, and
# KDIR to the build directory of the kernel that will run the tests.
#
# The scripted peer needs libibverbs and librdmacm. PEER=n leaves out the programs
# that are written in C: the peer and rchunkstat.

KSELFTEST ?= ..
PEER ?= y

TEST_PROGS := $(filter-out lib.sh,$(sort $(wildcard *.sh)))
TEST_FILES := lib.sh json.awk $(wildcard *_lib.bash)
TEST_GEN_MODS_DIR := consumer

peer_objects := $(patsubst %.c,%.o,$(wildcard peer/*.c peer/tests/*.c))

ifeq ($(PEER),y)
TEST_GEN_FILES := rchunk_peer rchunkstat
EXTRA_CLEAN = $(addprefix $(OUTPUT)/,$(peer_objects) *.o)
endif

# lib.mk sets this only at the top of a build.
OUTPUT ?= $(CURDIR)

include $(KSELFTEST)/lib.mk

$(OUTPUT)/peer/%.o: peer/%.c $(wildcard peer/*.h) consumer/cases/scripted_ioctl.h
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) -g -Wall -Wextra -Wno-missing-field-initializers \
		-Ipeer -Iconsumer/cases -isystem $(KSELFTEST) -c $< -o $@

$(OUTPUT)/rchunk_peer: $(addprefix $(OUTPUT)/,$(peer_objects))
	$(CC) $(LDFLAGS) $^ -lrdmacm -libverbs -o $@

# Its own Makefile knows what it depends on.
$(OUTPUT)/rchunkstat: FORCE
	$(MAKE) -C ../../../rchunkstat O=$(abspath $(OUTPUT)) CC="$(CC)"

FORCE:
