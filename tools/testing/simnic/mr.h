/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _SIMNIC_MR_H
#define _SIMNIC_MR_H

#include "device.h"

/* A key is an MR's index and a byte of the consumer's. Index 1 stands for all of the bus. */
#define SIMNIC_DMA_LKEY		0x100
#define SIMNIC_FIRST_MR		2
#define SIMNIC_LAST_MR		0xfffffe

/* A REG_MR, with the MR's fields as they were when it was posted. */
struct simnic_registration {
	u64 iova;
	u64 len;
	u32 key;
	u32 access;
	u32 mapping;		/* how often the MR had been mapped */
};

/*
 * One side of a transfer. The keys are a peer's if @access has a remote right, and memory is
 * written if it has a right to write.
 */
struct simnic_span {
	struct ib_pd *pd;
	const struct ib_sge *sges;
	u32 nr_sges;
	u32 access;
};

extern const struct ib_device_ops simnic_mr_ops;

void simnic_registration_init(struct simnic_registration *registration, const struct ib_reg_wr *wr);
enum simnic_rule simnic_key_register(struct ib_pd *pd,
				     const struct simnic_registration *registration);
enum simnic_rule simnic_key_invalidate(struct ib_pd *pd, u32 key, bool by_peer);
enum simnic_rule simnic_span_check(const struct simnic_span *span);
enum simnic_rule simnic_span_copy(const struct simnic_span *span, u32 offset, void *packet,
				  u32 len);

#endif /* _SIMNIC_MR_H */
