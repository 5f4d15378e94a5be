// SPDX-License-Identifier: GPL-2.0-only
/*
 * The drivers that simnic can pose as, from their source in Linux 6.12. A figure marked
 * "firmware" is one that the driver asks its adapter for, so here it is an assumption.
 */

#include <linux/moduleparam.h>
#include <linux/sizes.h>

#include "profile.h"

static const struct simnic_profile simnic_profiles[] = {
	{
		.name = "mlx5", .driver_id = RDMA_DRIVER_MLX5,
		.qp_wrs = 8192,		/* firmware */
		.srq_wrs = 32767,	/* firmware */
		.sges = 30,
		.read_sges = 30,
		.best_read_sges = 3,	/* firmware */
		.reads = 16,		/* firmware */
		.inline_bytes = 828,	/* firmware */
		.mr_pages = 65536,	/* firmware */
		.sq_bytes = SZ_2M,	/* firmware */
		.gaps = true,
		.refuses_posts_when_dead = true,
	}, {
		.name = "hns", .driver_id = RDMA_DRIVER_HNS,
		.qp_wrs = 32768,	/* firmware */
		.srq_wrs = 32767,	/* firmware */
		.sges = 64,		/* firmware */
		.read_sges = 64,	/* firmware */
		.reads = 128,		/* firmware */
		.inline_bytes = 32,
		.mr_pages = 512,
		.no_local_inv = true,
		.mapping_sleeps = true,
		.loses_invalidate_opcode = true,
	}, {
		.name = "bnxt_re", .driver_id = RDMA_DRIVER_BNXT_RE,
		.qp_wrs = 65534,	/* firmware */
		.srq_wrs = 65534,	/* firmware */
		.sges = 6,
		.read_sges = 6,
		.reads = 126,		/* firmware */
		.inline_bytes = 96,
		.mr_pages = 512,
		.loses_inline_data = true,
	}, {
		/* In RoCE mode. It has shared receive queues in Linux 7.3, and none in 6.12. */
		.name = "irdma", .driver_id = RDMA_DRIVER_IRDMA,
		.qp_wrs = 4063,
		.srq_wrs = 4063,	/* firmware */
		.sges = 13,
		.read_sges = 13,
		.reads = 127,
		.inline_bytes = 101,
		.mr_pages = 262144,
		.no_last_wqe_event = true,
	}, {
		.name = "hfi1", .driver_id = RDMA_DRIVER_HFI1,
		.qp_wrs = 16383,
		.srq_wrs = 131071,
		.sges = 96,
		.read_sges = 96,
		.reads = 16,
		.mr_pages = UINT_MAX,
		.lkey_keeps_mapped_iova = true,
	},
};

static const struct simnic_profile *simnic_profile = simnic_profiles;

const struct simnic_profile *simnic_profile_current(void)
{
	return READ_ONCE(simnic_profile);
}

static int simnic_profile_set(const char *name, const struct kernel_param *param)
{
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(simnic_profiles); i++) {
		if (sysfs_streq(name, simnic_profiles[i].name)) {
			WRITE_ONCE(simnic_profile, &simnic_profiles[i]);
			return 0;
		}
	}
	pr_err("simnic: no such profile; see \"modinfo simnic\"\n");
	return -EINVAL;
}

static int simnic_profile_get(char *to, const struct kernel_param *param)
{
	return scnprintf(to, PAGE_SIZE, "%s\n", simnic_profile_current()->name);
}

static const struct kernel_param_ops simnic_profile_ops = {
	.set	= simnic_profile_set,
	.get	= simnic_profile_get,
};

module_param_cb(profile, &simnic_profile_ops, NULL, 0644);
MODULE_PARM_DESC(profile, "What new devices pose as: mlx5 (default), hns, bnxt_re, irdma or hfi1");
