// SPDX-License-Identifier: GPL-2.0-only
/* Loading and unloading. */

#include <linux/module.h>

#include "mr/reclaim.h"
#include "sysfs.h"
#include "workqueues.h"

#define CREATE_TRACE_POINTS
#include "trace.h"

struct workqueue_struct *rchunk_callback_wq;
struct workqueue_struct *rchunk_link_wq;
struct workqueue_struct *rchunk_wq;

static struct workqueue_struct *rchunk_alloc_wq(const char *name)
{
	return alloc_workqueue("%s", WQ_UNBOUND | WQ_MEM_RECLAIM, WQ_MAX_ACTIVE, name);
}

static int __init rchunk_init(void)
{
	int err = -ENOMEM;

	rchunk_wq = rchunk_alloc_wq("rchunk");
	if (!rchunk_wq)
		return err;
	rchunk_callback_wq = rchunk_alloc_wq("rchunk_callback");
	if (!rchunk_callback_wq)
		goto destroy_wq;
	rchunk_link_wq = rchunk_alloc_wq("rchunk_link");
	if (!rchunk_link_wq)
		goto destroy_callback_wq;
	err = rchunk_sysfs_init();
	if (err)
		goto destroy_link_wq;
	err = rchunk_shrinker_init();
	if (err)
		goto remove_sysfs;
	return 0;

remove_sysfs:
	rchunk_sysfs_exit();
destroy_link_wq:
	destroy_workqueue(rchunk_link_wq);
destroy_callback_wq:
	destroy_workqueue(rchunk_callback_wq);
destroy_wq:
	destroy_workqueue(rchunk_wq);
	return err;
}

/*
 * Consumers have closed everything by now. What can remain is an abandoned
 * attempt to connect, whose teardown ends by freeing a handle: hence the order.
 */
static void __exit rchunk_exit(void)
{
	destroy_workqueue(rchunk_link_wq);
	destroy_workqueue(rchunk_callback_wq);
	rchunk_shrinker_exit();
	destroy_workqueue(rchunk_wq);
	rchunk_sysfs_exit();
}

module_init(rchunk_init);
module_exit(rchunk_exit);

MODULE_DESCRIPTION("Pooled fast registration and RPC-over-RDMA for kernel modules");
MODULE_LICENSE("GPL");
