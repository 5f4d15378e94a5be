/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _SIMNIC_CQ_H
#define _SIMNIC_CQ_H

#include "device.h"

/* Polling a completion takes @slots from @used, which counts its work queue's entries. */
struct simnic_cqe {
	struct ib_wc wc;
	atomic_t *used;
	u32 slots;
};

extern const struct ib_device_ops simnic_cq_ops;

void simnic_cq_push(struct ib_cq *ib, const struct simnic_cqe *cqe);
void simnic_cq_forget(struct ib_cq *ib, const struct ib_qp *qp);

#endif /* _SIMNIC_CQ_H */
