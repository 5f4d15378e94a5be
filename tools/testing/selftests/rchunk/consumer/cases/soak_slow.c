// SPDX-License-Identifier: GPL-2.0-only
/*
 * The soak server's slow handlers, and the registers that show a write being undone.
 *
 * The marks in a call's serial say how long to hold it, and which register it writes.
 * Only a call's first copy is held, so a repeat or a later write would overtake it unless
 * rchunk prevented that. The write is applied after the hold, whatever has become of the
 * connection, as a disk would apply it. A register's version must never go down.
 */
#include <linux/bitmap.h>
#include <linux/debugfs.h>
#include <linux/slab.h>
#include <linux/workqueue.h>

#include "soak.h"

#define BRIEF_HOLD_MS		60
#define LONG_HOLD_MS		2000	/* well past a call's timeout and the default grace */
#define LONG_CALLS_PER_HOLD	16

/* A request that an asynchronous service has put off. @serial is 0 for a Long Call. */
struct delay {
	struct delayed_work work;
	struct rchunk_request *request;
	u32 serial;
};

/*
 * @held: calls that had a long hold
 * @repeated: later copies of writes that had one
 */
struct hold_figures {
	atomic_t held;
	atomic_t repeated;
};

static struct hold_figures async_figures, simple_figures;
static struct workqueue_struct *delay_queue;
static unsigned long *seen;		/* calls to be held of which a copy has come */
static atomic_t delays;
static DEFINE_MUTEX(resume_lock);	/* held while a delayed request is resumed */

static DEFINE_SPINLOCK(register_lock);
static u32 registers[SOAK_REGISTERS];

static void apply_write(u32 serial)
{
	u32 index = FIELD_GET(SERIAL_REGISTER, serial);
	u32 version = FIELD_GET(SERIAL_NUMBER, serial);

	if (!index)
		return;
	spin_lock_bh(&register_lock);
	if (version < registers[index])
		fail("a write was undone: register %u went from version %u back to %u", index,
		     registers[index], version);
	registers[index] = version;
	spin_unlock_bh(&register_lock);
}

/* Returns the milliseconds for which to hold this copy of a call. */
static unsigned int hold_time(u32 serial, struct hold_figures *figures)
{
	if (!(serial & (SERIAL_BRIEF_HOLD | SERIAL_LONG_HOLD)))
		return 0;
	if (test_and_set_bit(FIELD_GET(SERIAL_NUMBER, serial), seen)) {
		if (serial & SERIAL_LONG_HOLD && serial & SERIAL_REGISTER)
			atomic_inc(&figures->repeated);
		return 0;
	}
	if (!(serial & SERIAL_LONG_HOLD))
		return BRIEF_HOLD_MS;
	atomic_inc(&figures->held);
	return LONG_HOLD_MS;
}

static void witness(u32 serial)
{
	apply_write(serial);
	ledger_witness(serial);
}

/* A simple handler comes here before it pulls any payload. */
static void sleep_and_witness(u32 serial)
{
	unsigned int ms = hold_time(serial, &simple_figures);

	if (ms)
		msleep(ms);
	witness(serial);
}

/* If the connection has closed, the responder may not get as far as witness(). */
static void resume(struct work_struct *work)
{
	struct delay *delay = container_of(work, struct delay, work.work);

	apply_write(delay->serial);
	mutex_lock(&resume_lock);
	responder_serve(service_of(delay->request), delay->request);
	mutex_unlock(&resume_lock);
	kfree(delay);
	atomic_dec(&delays);
}

/* A Long Call's marks have not been pulled yet, so its XID decides whether it is held. */
static void intercept(struct rchunk_request *request)
{
	const __be32 *words = request->data;
	struct delay *delay = NULL;
	unsigned int ms = 0;
	u32 serial = 0;

	if (words && request->len >= CALL_FIXED_LEN) {
		serial = be32_to_cpu(words[CALL_HEADER_WORDS]);
		ms = hold_time(serial, &async_figures);
	} else if (!words && !(be32_to_cpu(request->xid) % LONG_CALLS_PER_HOLD)) {
		ms = BRIEF_HOLD_MS;
	}
	if (ms)
		delay = kmalloc(sizeof(*delay), GFP_ATOMIC | __GFP_NOWARN);
	if (!delay) {
		responder_serve(service_of(request), request);
		return;
	}
	delay->request = request;
	delay->serial = serial;
	atomic_inc(&delays);
	INIT_DELAYED_WORK(&delay->work, resume);
	queue_delayed_work(delay_queue, &delay->work, msecs_to_jiffies(ms));
}

void slow_equip(struct service *service)
{
	if (service->kind == SERVICE_SIMPLE) {
		service->witness = sleep_and_witness;
	} else {
		service->witness = witness;
		service->intercept = intercept;
	}
}

/* A delayed request outlives its listener, and is active for a moment when it is resumed. */
void slow_expect_idle(struct service *service)
{
	mutex_lock(&resume_lock);
	expect_eq(atomic_read(&service->active), 0);
	mutex_unlock(&resume_lock);
}

static void stop_action(void *unused)
{
	while (atomic_read(&delays))
		msleep(20);
	destroy_workqueue(delay_queue);
}

void slow_begin(void)
{
	memset(registers, 0, sizeof(registers));
	async_figures = (struct hold_figures){};
	simple_figures = (struct hold_figures){};
	seen = test_alloc(BITS_TO_LONGS(FIELD_MAX(SERIAL_NUMBER) + 1) * sizeof(*seen));
	delay_queue = alloc_workqueue("soak_delays", WQ_UNBOUND, 0);
	require(expect(delay_queue));
	test_on_stop(stop_action, NULL);
}

void slow_show(struct dentry *directory)
{
	directory = debugfs_create_dir("holds", directory);
	debugfs_create_atomic_t("async", 0400, directory, &async_figures.held);
	debugfs_create_atomic_t("async_repeated", 0400, directory, &async_figures.repeated);
	debugfs_create_atomic_t("simple", 0400, directory, &simple_figures.held);
	debugfs_create_atomic_t("simple_repeated", 0400, directory, &simple_figures.repeated);
}
