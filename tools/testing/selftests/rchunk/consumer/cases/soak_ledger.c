// SPDX-License-Identifier: GPL-2.0-only
/*
 * Two records, with a byte for each serial: what this end was promised about each
 * call that it made, and how often it ran each of the peer's. The host compares
 * one end's promises with the other's runs.
 */
#include <linux/debugfs.h>

#include "options.h"
#include "soak.h"

#define LEDGER_SIZE	(FIELD_MAX(SERIAL_NUMBER) + 1)

static DEFINE_SPINLOCK(ledger_lock);
static struct debugfs_blob_wrapper made, served;
static u32 runs;

/* A server that has crashed goes on from the serials that it had used. */
void ledger_open(void)
{
	made.data = test_alloc(LEDGER_SIZE);
	made.size = opt_u32("first_serial", 1);
	served.data = test_alloc(LEDGER_SIZE);
	served.size = 0;
	runs = 0;
	require(expect(made.size && made.size < LEDGER_SIZE));
}

void ledger_show(struct dentry *directory)
{
	debugfs_create_blob("made", 0400, directory, &made);
	debugfs_create_blob("served", 0400, directory, &served);
}

u32 ledger_draw_serial(void)
{
	u32 serial;

	spin_lock_bh(&ledger_lock);
	serial = made.size;
	made.size += expect(serial + 1 < LEDGER_SIZE);
	spin_unlock_bh(&ledger_lock);
	return serial;
}

void ledger_promise(u32 serial, enum promise promise)
{
	((u8 *)made.data)[serial] = promise;
}

void ledger_witness(u32 serial)
{
	u32 marks = SERIAL_REGISTER | SERIAL_BRIEF_HOLD | SERIAL_LONG_HOLD;
	u8 *counts = served.data;

	serial &= ~marks;
	if (!expect_le(serial, LEDGER_SIZE - 1))
		return;
	spin_lock_bh(&ledger_lock);
	counts[serial] += counts[serial] < U8_MAX;
	served.size = max(served.size, serial + 1UL);
	WRITE_ONCE(runs, runs + 1);
	spin_unlock_bh(&ledger_lock);
}

u32 ledger_runs(void)
{
	return READ_ONCE(runs);
}
