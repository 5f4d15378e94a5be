// SPDX-License-Identifier: GPL-2.0-only
/*
 * The last rchunk_connect() and rchunk_listen() that failed. They leave no object
 * behind, and a consumer that falls back to TCP may not say why.
 */

#include <linux/ktime.h>
#include <linux/mutex.h>
#include <rdma/ib_addr.h>

#include "rpc/failures.h"
#include "sysfs.h"

struct rchunk_failure {
	const char *name;
	struct kobject *dir;
	u64 count;
	int error;
	time64_t when;
	struct sockaddr_storage addr;
};

static DEFINE_MUTEX(rchunk_failures_lock);
static struct rchunk_failure rchunk_failures[RCHUNK_FAILURE_KINDS] = {
	[RCHUNK_FAILED_CONNECT]	= { "connect" },
	[RCHUNK_FAILED_LISTEN]	= { "listen" },
};

/* Process context. @addr is an IPv4 or IPv6 address. */
void rchunk_failure_record(enum rchunk_failure_kind kind, const struct sockaddr *addr, int error)
{
	struct rchunk_failure *failure = &rchunk_failures[kind];

	mutex_lock(&rchunk_failures_lock);
	failure->count++;
	failure->error = error;
	failure->when = ktime_get_boottime_seconds();
	memcpy(&failure->addr, addr, rdma_addr_size(addr));
	mutex_unlock(&rchunk_failures_lock);
}

#define RCHUNK_FAILURE(field)	offsetof(struct rchunk_failure, field)

static ssize_t rchunk_show_failure(void *owner, unsigned long offset, char *page)
{
	struct rchunk_failure failure;

	mutex_lock(&rchunk_failures_lock);
	failure = *(struct rchunk_failure *)owner;
	mutex_unlock(&rchunk_failures_lock);

	if (offset == RCHUNK_FAILURE(count))
		return sysfs_emit(page, "%llu\n", failure.count);
	if (offset == RCHUNK_FAILURE(error))
		return sysfs_emit(page, "%d\n", failure.error);
	if (!failure.count)
		return sysfs_emit(page, "\n");
	if (offset == RCHUNK_FAILURE(addr))
		return sysfs_emit(page, "%pISpc\n", &failure.addr);
	return sysfs_emit(page, "%lld\n", ktime_get_boottime_seconds() - failure.when);
}

static const struct rchunk_attr rchunk_failure_attrs[] = {
	RCHUNK_ATTR("count", rchunk_show_failure, RCHUNK_FAILURE(count)),
	RCHUNK_ATTR("error", rchunk_show_failure, RCHUNK_FAILURE(error)),
	RCHUNK_ATTR("address", rchunk_show_failure, RCHUNK_FAILURE(addr)),
	RCHUNK_ATTR("age", rchunk_show_failure, RCHUNK_FAILURE(when)),
	{}
};

void rchunk_failures_exit(void)
{
	int kind;

	for (kind = 0; kind < RCHUNK_FAILURE_KINDS; kind++)
		rchunk_sysfs_remove(rchunk_failures[kind].dir);
}

int __init rchunk_failures_init(void)
{
	struct rchunk_failure *failure;
	struct kobject *dir;
	int kind;

	for (kind = 0; kind < RCHUNK_FAILURE_KINDS; kind++) {
		failure = &rchunk_failures[kind];
		dir = rchunk_sysfs_add(rchunk_sysfs_class(RCHUNK_SYSFS_FAILURES),
				       rchunk_failure_attrs, failure, "%s", failure->name);
		if (IS_ERR(dir)) {
			rchunk_failures_exit();
			return PTR_ERR(dir);
		}
		failure->dir = dir;
	}
	return 0;
}
