// SPDX-License-Identifier: GPL-2.0-only
/*
 * An rdma_connect() that can be cut short. siw connects its socket inside that
 * call, which a silent peer draws out to minutes. The wait is interruptible, so a
 * link that fails ends it as kthread_stop() would.
 *
 * Meanwhile rdma_cm cannot report the device's removal, and holds that up. An
 * ib_client hears of it first, since clients are told in the reverse of the order
 * in which they registered.
 */

#include <linux/sched/signal.h>

#include "conn/connector.h"
#include "conn/link.h"
#include "fault.h"

static DEFINE_MUTEX(rchunk_connectors_lock);
static LIST_HEAD(rchunk_connectors);
static struct ib_client rchunk_client;

void rchunk_connector_interrupt(struct rchunk_link *link)
{
	lockdep_assert_held(&link->state_lock);

	if (!link->connector)
		return;
	set_tsk_thread_flag(link->connector, TIF_NOTIFY_SIGNAL);
	wake_up_process(link->connector);
}

/* Returns the link's error, which any interruption follows. */
static int rchunk_connector_set(struct rchunk_link *link, struct task_struct *task)
{
	int err;

	spin_lock_irq(&link->state_lock);
	link->connector = task;
	err = link->error;
	spin_unlock_irq(&link->state_lock);
	return err;
}

int rchunk_connector_run(struct rchunk_link *link, struct rdma_conn_param *param)
{
	int err;

	mutex_lock(&rchunk_connectors_lock);
	list_add(&link->connector_entry, &rchunk_connectors);
	err = ib_get_client_data(link->id->device, &rchunk_client) ? 0 : -ENODEV;
	mutex_unlock(&rchunk_connectors_lock);

	if (!err && link->limits.iwarp)
		err = rchunk_connector_set(link, current);
	err = err ?: rchunk_fallible(rdma_connect(link->id, param), -ENOMEM);
	rchunk_connector_set(link, NULL);
	clear_notify_signal();

	mutex_lock(&rchunk_connectors_lock);
	list_del(&link->connector_entry);
	mutex_unlock(&rchunk_connectors_lock);
	return err;
}

/*
 * The client's data marks a device that has arrived and is not going. One that is still
 * being registered is refused, as it would have been a moment earlier. The mark can be
 * read after the removal: it is in the device, which a link's ID keeps alive.
 */
static int rchunk_connector_add(struct ib_device *device)
{
	ib_set_client_data(device, &rchunk_client, device);
	return 0;
}

static void rchunk_connector_remove(struct ib_device *device, void *unused)
{
	struct rchunk_link *link;

	ib_set_client_data(device, &rchunk_client, NULL);

	mutex_lock(&rchunk_connectors_lock);
	list_for_each_entry(link, &rchunk_connectors, connector_entry)
		if (link->id->device == device)
			rchunk_link_fail(link, -ENODEV);
	mutex_unlock(&rchunk_connectors_lock);
}

static struct ib_client rchunk_client = {
	.name	= "rchunk",
	.add	= rchunk_connector_add,
	.remove	= rchunk_connector_remove,
};

int __init rchunk_connector_init(void)
{
	return ib_register_client(&rchunk_client);
}

void rchunk_connector_exit(void)
{
	ib_unregister_client(&rchunk_client);
}
