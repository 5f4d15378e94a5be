// SPDX-License-Identifier: GPL-2.0-only
/* Module parameters that make a software provider look more like an adapter. Test builds only. */

#include <linux/string.h>
#include <linux/sysfs.h>

#include "modparam.h"
#include "mr/debug.h"

/* Zero stands for a limit that firmware sets, or that no provider reaches. */
struct rchunk_device_shape {
	const char *name;
	u32 mr_pages;
	u32 send_sges;
	u32 recv_sges;
	u32 read_sges;
	bool gaps;
	bool srq;
	u32 queue_wrs;
};

static const struct rchunk_device_shape rchunk_shapes[] = {
	{ "none",	0,	0,	0,	0,	true,	true },
	{ "mlx5",	0,	30,	32,	30,	true,	true },
	{ "mlx4",	511,	32,	32,	30,	false,	true },
	{ "cxgb4",	128,	17,	4,	1,	false,	true },
	{ "irdma1",	0,	3,	3,	1,	false,	false },
	{ "erdma",	512,	6,	1,	1,	false,	false },
	{ "tiny",	0,	0,	0,	0,	true,	true,	5 },
	{ "useless",	0,	0,	0,	0,	true,	true,	1 },
};

#define RCHUNK_SHAPE_NAMES	"none, mlx5, mlx4, cxgb4, irdma1, erdma, tiny or useless"

static const struct rchunk_device_shape *rchunk_shape = rchunk_shapes;

static int rchunk_shape_set(const char *value, const struct kernel_param *param)
{
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(rchunk_shapes); i++) {
		if (sysfs_streq(value, rchunk_shapes[i].name)) {
			WRITE_ONCE(rchunk_shape, &rchunk_shapes[i]);
			return 0;
		}
	}
	return rchunk_modparam_refuse(param, RCHUNK_SHAPE_NAMES);
}

static int rchunk_shape_get(char *page, const struct kernel_param *param)
{
	return sysfs_emit(page, "%s\n", READ_ONCE(rchunk_shape)->name);
}

static const struct kernel_param_ops rchunk_shape_ops = {
	.set = rchunk_shape_set,
	.get = rchunk_shape_get,
};

module_param_cb(shape, &rchunk_shape_ops, NULL, 0644);
MODULE_PARM_DESC(shape, "Limits: " RCHUNK_SHAPE_NAMES);

static uint dma_high_bits;
module_param(dma_high_bits, rchunk_uint, 0644);
MODULE_PARM_DESC(dma_high_bits, "Bits 63..32 of the DMA addresses under MRs (32-bit kernels)");

static bool truncate_iova;
module_param(truncate_iova, rchunk_bool, 0644);
MODULE_PARM_DESC(truncate_iova, "Pass the device's iova through unsigned long, as a bug would");

void rchunk_debug_narrow(struct rchunk_limits *limits)
{
	const struct rchunk_device_shape *shape = READ_ONCE(rchunk_shape);

	limits->mr_pages = min_not_zero(limits->mr_pages, shape->mr_pages);
	limits->send_sges = min_not_zero(limits->send_sges, shape->send_sges);
	limits->recv_sges = min_not_zero(limits->recv_sges, shape->recv_sges);
	limits->read_sges = min_not_zero(limits->read_sges, shape->read_sges);
	limits->queue_wrs = min_not_zero(limits->queue_wrs, shape->queue_wrs);
	limits->gaps &= shape->gaps;
	if (!shape->srq)
		limits->srq_wrs = 0;
}

/* A software provider makes a DMA address a pointer only to touch memory, and so drops these. */
u64 rchunk_debug_high_bits(struct ib_device *device)
{
	if (sizeof(dma_addr_t) <= sizeof(void *) || !ib_uses_virt_dma(device))
		return 0;
	return (u64)READ_ONCE(dma_high_bits) << 32;
}

u64 rchunk_debug_iova(u64 iova)
{
	return READ_ONCE(truncate_iova) ? (unsigned long)iova : iova;
}
