// SPDX-License-Identifier: GPL-2.0-only
/*
 * What the device under test can do, and making a software provider claim less.
 */
#include <linux/iommu.h>
#include <net/net_namespace.h>
#include <rdma/rdma_cm.h>

#include "device.h"
#include "options.h"
#include "test.h"

static int ignore_event(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	return 0;
}

static void destroy_id(void *id)
{
	rdma_destroy_id(id);
}

/* Returns an id that is bound to the device. */
static struct rdma_cm_id *bind_device(struct rchunk_limits *limits)
{
	struct sockaddr_storage addr;
	struct rdma_cm_id *id;
	int err;

	require(expect(opt_address("addr", &addr)));
	id = require_ptr(rdma_create_id(&init_net, ignore_event, NULL, RDMA_PS_TCP, IB_QPT_RC));
	err = rdma_bind_addr(id, (struct sockaddr *)&addr);
	if (!err)
		err = id->device ? rchunk_limits_query(id->device, id->port_num, limits) : -ENODEV;
	if (err)
		rdma_destroy_id(id);
	require(!err || fail("no usable RDMA device has the address %pISc: error %d", &addr, err));
	return id;
}

struct ib_device *device_hold(struct rchunk_limits *limits)
{
	struct rdma_cm_id *id = bind_device(limits);

	test_on_free(destroy_id, id);
	return id->device;
}

struct rchunk_limits device_limits(void)
{
	struct rchunk_limits limits;

	rdma_destroy_id(bind_device(&limits));
	return limits;
}

bool device_bounces(struct ib_device *device)
{
	return !ib_uses_virt_dma(device) && dma_max_mapping_size(device->dma_device) < SIZE_MAX;
}

bool device_merges(struct ib_device *device)
{
	struct iommu_domain *domain;

	domain = ib_uses_virt_dma(device) ? NULL : iommu_get_domain_for_dev(device->dma_device);
	return domain && domain->type != IOMMU_DOMAIN_IDENTITY;
}

/* lib.sh describes the traits. */
static void traits(void)
{
	struct rchunk_limits limits;
	struct ib_device *device = device_hold(&limits);

	note("device=%s", dev_name(&device->dev));
	note("iwarp=%d", limits.iwarp);
	note("gaps=%d", limits.gaps);
	note("local_inv=%d", !limits.no_local_invalidate);
	note("atomic_register=%d", limits.atomic_register);
	note("srq=%d", !!limits.srq_wrs);
	note("lends_pages=%d", limits.lends_pages);
	note("bouncing_dma=%d", device_bounces(device));
	note("merging_dma=%d", device_merges(device));
	note("fast_read_sges=%u", limits.fast_read_sges);
	note("mr_pages=%u", limits.mr_pages);
	note("send_sges=%u", limits.send_sges);
	note("read_sges=%u", limits.read_sges);
	note("queue_wrs=%u", limits.queue_wrs);
}

static u32 lowered(u32 limit, const char *option)
{
	return min(limit, opt_u32(option, U32_MAX));
}

/*
 * Lower what the device tells kernel consumers of its limits, until it is deleted. The provider
 * still holds each QP and MR to the size that it was made with.
 */
static void narrow(void)
{
	struct rchunk_limits limits;
	struct ib_device_attr *attrs = &device_hold(&limits)->attrs;

	attrs->max_fast_reg_page_list_len = lowered(attrs->max_fast_reg_page_list_len, "mr_pages");
	attrs->max_send_sge = lowered(attrs->max_send_sge, "send_sges");
	attrs->max_recv_sge = lowered(attrs->max_recv_sge, "recv_sges");
	attrs->max_qp_wr = lowered(attrs->max_qp_wr, "queue_wrs");
	attrs->max_srq = lowered(attrs->max_srq, "srqs");
}

const struct test_case device_cases[] = {
	{ "narrow", narrow },
	{ "traits", traits },
	{}
};
