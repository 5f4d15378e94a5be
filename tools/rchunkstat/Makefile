# SPDX-License-Identifier: GPL-2.0-only
#
# make [O=dir]
# make [O=dir] install [DESTDIR=dir] [prefix=dir]

O ?= .
prefix ?= /usr/local
bindir ?= $(prefix)/bin
mandir ?= $(prefix)/share/man

CFLAGS ?= -O2 -g
INSTALL ?= install

version := ../../drivers/infiniband/ulp/rchunk/version.h
flags := -std=gnu11 -D_GNU_SOURCE= -Wall -Wextra -Wno-missing-field-initializers
objects := $(patsubst %.c,$(O)/%.o,$(sort $(wildcard *.c)))

.PHONY: all install uninstall clean

all: $(O)/rchunkstat

$(O)/rchunkstat: $(objects)
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(LDLIBS) -o $@

$(O)/%.o: %.c $(wildcard *.h) $(version)
	@mkdir -p $(@D)
	$(CC) $(flags) $(CPPFLAGS) $(CFLAGS) -c $< -o $@

install: $(O)/rchunkstat
	$(INSTALL) -D -m 755 $< "$(DESTDIR)$(bindir)/rchunkstat"
	$(INSTALL) -D -m 644 rchunkstat.8 "$(DESTDIR)$(mandir)/man8/rchunkstat.8"

uninstall:
	$(RM) "$(DESTDIR)$(bindir)/rchunkstat" "$(DESTDIR)$(mandir)/man8/rchunkstat.8"

clean:
	$(RM) $(O)/rchunkstat $(objects)
