// SPDX-License-Identifier: GPL-2.0-only
/* Loading and unloading. */

#include <linux/module.h>

#include "conn/connector.h"
#include "mr/reclaim.h"
#include "rpc/failures.h"
#include "sysfs.h"
#include "version.h"
#include "workqueues.h"

#define CREATE_TRACE_POINTS
#include "trace.h"

struct workqueue_struct *rchunk_callback_wq;
struct workqueue_struct *rchunk_link_wq;
struct workqueue_struct *rchunk_grow_wq;
struct workqueue_struct *rchunk_wq;

/*
 * In the order of their destruction. Consumers have closed everything by then, but
 * an abandoned attempt to connect may remain, whose teardown ends by freeing a handle.
 */
static const struct {
	struct workqueue_struct **wq;
	const char *name;
} rchunk_queues[] = {
	{ &rchunk_link_wq,	"rchunk_link" },
	{ &rchunk_callback_wq,	"rchunk_callback" },
	{ &rchunk_grow_wq,	"rchunk_grow" },
	{ &rchunk_wq,		"rchunk" },
};

static void rchunk_queues_destroy(void)
{
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(rchunk_queues) && *rchunk_queues[i].wq; i++)
		destroy_workqueue(*rchunk_queues[i].wq);
}

static int __init rchunk_queues_create(void)
{
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(rchunk_queues); i++) {
		*rchunk_queues[i].wq = alloc_workqueue("%s", WQ_UNBOUND | WQ_MEM_RECLAIM,
						       WQ_MAX_ACTIVE, rchunk_queues[i].name);
		if (!*rchunk_queues[i].wq)
			return -ENOMEM;
	}
	return 0;
}

static int __init rchunk_init(void)
{
	int err = rchunk_queues_create() ?: rchunk_sysfs_init();

	if (err)
		goto destroy_queues;
	err = rchunk_failures_init();
	if (err)
		goto remove_sysfs;
	err = rchunk_shrinker_init();
	if (err)
		goto remove_failures;
	err = rchunk_connector_init();
	if (!err)
		return 0;

	rchunk_shrinker_exit();
remove_failures:
	rchunk_failures_exit();
remove_sysfs:
	rchunk_sysfs_exit();
destroy_queues:
	rchunk_queues_destroy();
	return err;
}

static void __exit rchunk_exit(void)
{
	rchunk_shrinker_exit();
	rchunk_queues_destroy();
	rchunk_connector_exit();
	rchunk_failures_exit();
	rchunk_sysfs_exit();
}

module_init(rchunk_init);
module_exit(rchunk_exit);

MODULE_DESCRIPTION("Pooled fast registration and RPC-over-RDMA for kernel modules");
MODULE_LICENSE("GPL");
MODULE_VERSION(RCHUNK_RELEASE);
