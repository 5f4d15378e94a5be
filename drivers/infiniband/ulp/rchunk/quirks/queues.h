/* SPDX-License-Identifier: GPL-2.0-only */
/* Where a driver's queues do not behave as verbs say, or verbs do not say how they behave. */
#ifndef _RCHUNK_QUIRKS_QUEUES_H
#define _RCHUNK_QUIRKS_QUEUES_H

#include <rdma/ib_verbs.h>

/* The first message to a peer on siw may lie unread: see rchunk_watchdog_nudge(). */
static inline bool rchunk_needs_nudges(const struct ib_device *device)
{
	return device->ops.driver_id == RDMA_DRIVER_SIW;
}

/* siw has flushed a QP on an SRQ by the time that it is in error, and sends no event. */
static inline bool rchunk_reports_last_receive(const struct ib_device *device)
{
	return device->ops.driver_id != RDMA_DRIVER_SIW;
}

/* These never say that a QP has finished with an SRQ, so each close would shrink the SRQ. */
static inline bool rchunk_srqs_are_unusable(const struct ib_device *device)
{
	return device->ops.driver_id == RDMA_DRIVER_IRDMA ||
	       device->ops.driver_id == RDMA_DRIVER_QEDR;
}

/* When a QP on an SRQ fails in mid-message, rxe never completes that buffer. */
static inline bool rchunk_loses_shared_buffers(const struct ib_device *device)
{
	return device->ops.driver_id == RDMA_DRIVER_RXE;
}

/*
 * rxe gives up its hold on a QP when it queues an arriving packet, and only then wakes
 * the QP's task. If the QP is destroyed between the two, rxe uses it after it is freed.
 */
static inline bool rchunk_delivers_without_a_hold(const struct ib_device *device)
{
	return device->ops.driver_id == RDMA_DRIVER_RXE;
}

/*
 * To reset or destroy a QP, rxe spins until that QP's work items have run. Hundreds of tasks
 * that do so at once leave no CPU time for those items, or to start their workers.
 */
static inline bool rchunk_spins_to_stop_a_qp(const struct ib_device *device)
{
	return device->ops.driver_id == RDMA_DRIVER_RXE;
}

/*
 * A LOCAL_INV completes while a packet whose key had been checked is still being placed.
 * siw does that in softirq, as Linux 6.1's rxe does, so an RCU grace period waits for it.
 */
static inline bool rchunk_invalidates_without_waiting(const struct ib_device *device)
{
	return device->ops.driver_id == RDMA_DRIVER_SIW || device->ops.driver_id == RDMA_DRIVER_RXE;
}

/*
 * siw ends a TCP segment with each Write, and with each SGE that it does not copy. That
 * costs far more than a registration, which there neither sleeps nor runs out of order.
 * Replies rely on both, so this must stay false for an adapter.
 */
static inline bool rchunk_writes_best_from_mrs(const struct ib_device *device)
{
	return device->ops.driver_id == RDMA_DRIVER_SIW;
}

/*
 * The longest Send to put inside its work request, which saves the adapter a DMA read. No
 * attribute gives the limit, and drivers log a request that is above theirs. mlx5 could take
 * more, but would make every entry of the send queue that large. bnxt_re must not be listed: in
 * Linux 6.12 it accepts a kernel consumer's inline Send, and sends none of the bytes.
 */
static inline u32 rchunk_inline_send_size(const struct ib_device *device)
{
	switch (device->ops.driver_id) {
	case RDMA_DRIVER_MLX5:
		return 256;
	case RDMA_DRIVER_IRDMA:
		return 96;
	default:
		return 0;
	}
}

#endif /* _RCHUNK_QUIRKS_QUEUES_H */
