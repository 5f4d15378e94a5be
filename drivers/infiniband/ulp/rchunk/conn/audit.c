// SPDX-License-Identifier: GPL-2.0-only
/*
 * For test builds: an adapter's view of a QP, kept apart from the queues' own
 * books. It warns of what rxe and siw forgive: overrunning a queue or the CQ, too
 * many SGEs, and changing the source of a Send or Write before its slot is free.
 */

#include <linux/jhash.h>

#include "conn/audit.h"
#include "conn/link.h"

/* How much of a source is watched. This covers a header, and so an XID. */
#define RCHUNK_AUDIT_BYTES	64U

struct rchunk_audited_wr {
	const struct ib_cqe *cqe;
	const void *source;
	u32 len;
	u32 hash;
};

struct rchunk_audit {
	spinlock_t lock;		/* all below */
	struct ib_qp_cap cap;
	u32 cq_entries;
	u32 receives;
	u32 oldest;
	u32 sends;
	struct rchunk_audited_wr wrs[];
};

/* @cap is what was asked for, since rxe and siw round it up. */
int rchunk_audit_create(struct rchunk_link *link, const struct ib_qp_cap *cap, u32 cq_entries)
{
	link->audit = kvzalloc(struct_size(link->audit, wrs, cap->max_send_wr), GFP_KERNEL);
	if (!link->audit)
		return -ENOMEM;
	spin_lock_init(&link->audit->lock);
	link->audit->cap = *cap;
	link->audit->cq_entries = cq_entries;
	return 0;
}

void rchunk_audit_free(struct rchunk_link *link)
{
	kvfree(link->audit);
}

/* A flush completes all work, and the drain then adds one to each queue. */
static void rchunk_audit_room(const struct rchunk_audit *audit)
{
	WARN_ONCE(audit->receives && audit->receives >= audit->cap.max_recv_wr,
		  "rchunk: receive queue overrun\n");
	WARN_ONCE(audit->sends + audit->receives + 2 > audit->cq_entries, "rchunk: CQ overrun\n");
}

static u32 rchunk_audit_max_sges(const struct rchunk_link *link, const struct ib_send_wr *wr)
{
	if (wr->opcode == IB_WR_RDMA_READ || wr->opcode == IB_WR_RDMA_READ_WITH_INV)
		return link->limits.read_sges;
	return link->audit->cap.max_send_sge;
}

static void rchunk_audit_watch(struct rchunk_link *link, struct rchunk_audited_wr *entry,
			       const struct ib_send_wr *wr)
{
	bool sources = wr->opcode == IB_WR_SEND || wr->opcode == IB_WR_SEND_WITH_INV ||
		       wr->opcode == IB_WR_RDMA_WRITE;

	*entry = (struct rchunk_audited_wr){ .cqe = wr->wr_cqe };
	if (!sources || !wr->num_sge || wr->sg_list->lkey != link->pd->local_dma_lkey ||
	    !ib_uses_virt_dma(link->pd->device))
		return;

	/* To such a device, a DMA address is a kernel address. */
	entry->source = (void *)(uintptr_t)wr->sg_list->addr;
	entry->len = min(wr->sg_list->length, RCHUNK_AUDIT_BYTES);
	entry->hash = jhash(entry->source, entry->len, 0);
}

void rchunk_audit_post_send(struct rchunk_link *link, const struct ib_send_wr *wr)
{
	struct rchunk_audit *audit = link->audit;
	u32 size = audit->cap.max_send_wr;

	spin_lock_bh(&audit->lock);
	for (; wr; wr = wr->next) {
		WARN_ONCE(wr->num_sge > rchunk_audit_max_sges(link, wr), "rchunk: too many SGEs\n");
		if (WARN_ONCE(audit->sends + 1 >= size, "rchunk: send queue overrun\n"))
			break;
		rchunk_audit_watch(link, &audit->wrs[(audit->oldest + audit->sends++) % size], wr);
	}
	rchunk_audit_room(audit);
	spin_unlock_bh(&audit->lock);
}

/* Polling a completion frees its slot and all before it, unless a later one has already. */
void rchunk_audit_send_done(struct rchunk_link *link, const struct ib_wc *wc)
{
	struct rchunk_audit *audit = link->audit;
	u32 size = audit->cap.max_send_wr;
	u32 i, freed = 0;

	spin_lock_bh(&audit->lock);
	for (i = 0; i < audit->sends && !freed; i++)
		if (audit->wrs[(audit->oldest + i) % size].cqe == wc->wr_cqe)
			freed = i + 1;

	for (; freed--; audit->sends--, audit->oldest = (audit->oldest + 1) % size) {
		const struct rchunk_audited_wr *entry = &audit->wrs[audit->oldest];

		WARN_ONCE(entry->len && jhash(entry->source, entry->len, 0) != entry->hash,
			  "rchunk: a buffer was reused before its completion\n");
	}
	spin_unlock_bh(&audit->lock);
}

/* The providers do refuse to overrun an SRQ. */
void rchunk_audit_post_recv(struct rchunk_link *link, const struct ib_recv_wr *wr)
{
	struct rchunk_audit *audit = link->audit;

	if (link->shares_recvq)
		return;
	spin_lock_bh(&audit->lock);
	for (; wr; wr = wr->next, audit->receives++)
		WARN_ONCE(wr->num_sge > audit->cap.max_recv_sge, "rchunk: too many SGEs\n");
	rchunk_audit_room(audit);
	spin_unlock_bh(&audit->lock);
}

void rchunk_audit_recv_done(struct rchunk_link *link)
{
	if (link->shares_recvq)
		return;
	spin_lock_bh(&link->audit->lock);
	link->audit->receives--;
	spin_unlock_bh(&link->audit->lock);
}
