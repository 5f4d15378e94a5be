/* SPDX-License-Identifier: GPL-2.0-only */
/* Where a driver's MRs do not behave as verbs say. Consumers see most of this in the limits. */
#ifndef _RCHUNK_QUIRKS_MRS_H
#define _RCHUNK_QUIRKS_MRS_H

#include <rdma/ib_verbs.h>
#include <rdma/rchunk_mr.h>

/*
 * Verbs do not say whether ib_map_mr_sg() may sleep. In hns and rxe it allocates with
 * GFP_KERNEL, so a driver is trusted only if its source has been read.
 */
static inline bool rchunk_maps_mrs_atomically(const struct ib_device *device)
{
	switch (device->ops.driver_id) {
	case RDMA_DRIVER_BNXT_RE:
	case RDMA_DRIVER_CXGB4:
	case RDMA_DRIVER_ERDMA:
	case RDMA_DRIVER_HFI1:
	case RDMA_DRIVER_IRDMA:
	case RDMA_DRIVER_MLX4:
	case RDMA_DRIVER_MLX5:
	case RDMA_DRIVER_OCRDMA:
	case RDMA_DRIVER_QEDR:
	case RDMA_DRIVER_SIW:
	case RDMA_DRIVER_VMW_PVRDMA:
		return true;
	default:
		return false;
	}
}

/* rdmavt checks an lkey against the address at mapping, and ignores the iova of its REG_MR. */
static inline bool rchunk_lkeys_ignore_iova(const struct ib_device *device)
{
	return device->ops.driver_id == RDMA_DRIVER_HFI1;
}

/* struct rchunk_limits describes each of these. */
static inline void rchunk_set_mr_quirks(const struct ib_device *device,
					struct rchunk_limits *limits)
{
	bool siw = device->ops.driver_id == RDMA_DRIVER_SIW;

	limits->lends_pages = siw;
	limits->lax_invalidate = siw;
	limits->one_page_list = siw;
	limits->no_local_invalidate = device->ops.driver_id == RDMA_DRIVER_HNS;
	limits->atomic_register = rchunk_maps_mrs_atomically(device);
}

#endif /* _RCHUNK_QUIRKS_MRS_H */
