// SPDX-License-Identifier: GPL-2.0-only
/* A link's time limits. Each timer runs only while something is awaited. */

#include "conn/link.h"
#include "conn/watchdog.h"
#include "quirks/queues.h"
#include "workqueues.h"

#define RCHUNK_NUDGES	8	/* one each time that the timer runs */

void rchunk_watchdog_arm(struct rchunk_link *link)
{
	queue_delayed_work(rchunk_wq, &link->watchdog,
			   min_t(unsigned long, HZ, link->config.stall_timeout));
}

/* A Send is being held for more work, which may never come. */
void rchunk_watchdog_flush_soon(struct rchunk_link *link)
{
	queue_delayed_work(rchunk_wq, &link->flush, 1);
}

static void rchunk_watchdog_flush(struct work_struct *work)
{
	rchunk_sendq_flush(container_of(work, struct rchunk_link, flush.work));
}

/*
 * siw accepts by sending its MPA reply and only then taking over the socket. A
 * message that lands in between lies unread until more bytes follow, and with one
 * credit none would. An empty Write supplies them, and means nothing to a peer.
 */
static void rchunk_watchdog_nudge(struct rchunk_link *link)
{
	struct rchunk_chain chain = {};

	link->nudge = (struct ib_rdma_wr){ .wr.opcode = IB_WR_RDMA_WRITE };
	rchunk_chain_add(&chain, &link->nudge.wr);
	rchunk_sendq_post(link, &chain, NULL);
}

/*
 * An empty Read, which the stall limit covers like any other work. If the peer
 * serves no Reads, an empty Write: on iWARP that proves only that TCP took it.
 */
void rchunk_link_ping(struct rchunk_link *link, struct rchunk_ping *ping)
{
	struct rchunk_chain chain = {};

	ping->sge = (struct ib_sge){ .lkey = link->pd->local_dma_lkey };
	ping->wr = (struct ib_rdma_wr){
		.wr.opcode = link->reads_out ? IB_WR_RDMA_READ : IB_WR_RDMA_WRITE,
		.wr.sg_list = &ping->sge,
		/* An iWARP Read names one sink. To some other adapters, 0 bytes means 2 GiB. */
		.wr.num_sge = link->reads_out && link->limits.iwarp,
	};
	rchunk_chain_add(&chain, &ping->wr.wr);
	rchunk_sendq_post(link, &chain, &ping->answered);
}

static void rchunk_watchdog_work(struct work_struct *work)
{
	struct rchunk_link *link = container_of(work, struct rchunk_link, watchdog.work);
	bool accepting = link->passive && READ_ONCE(link->state) == RCHUNK_LINK_CONNECTING;
	struct rchunk_sendq *sendq = &link->sendq;
	bool stalled, nudge, again;

	spin_lock_bh(&sendq->lock);
	stalled = sendq->awaited &&
		  time_after(jiffies, sendq->progress + link->config.stall_timeout);
	if (READ_ONCE(link->heard))
		link->nudges_left = 0;
	nudge = link->nudges_left && !sendq->pending;
	link->nudges_left -= nudge;
	again = !sendq->stopped && (accepting || sendq->awaited || link->nudges_left);
	sendq->watched = again;
	spin_unlock_bh(&sendq->lock);

	if (rchunk_link_failed(link))
		return;
	if (accepting && time_after(jiffies, link->born + link->config.connect_timeout)) {
		rchunk_count(link->config.counters, RCHUNK_COUNT_STALLS, 1);
		rchunk_link_warn(link, "the peer did not finish connecting");
		rchunk_link_fail(link, -ETIMEDOUT);
	} else if (stalled) {
		rchunk_count(link->config.counters, RCHUNK_COUNT_STALLS, 1);
		rchunk_link_warn(link, "the peer has taken nothing for %u ms",
				 jiffies_to_msecs(link->config.stall_timeout));
		rchunk_link_fail(link, -ETIMEDOUT);
	} else {
		if (nudge)
			rchunk_watchdog_nudge(link);
		if (again)
			rchunk_watchdog_arm(link);
	}
}

void rchunk_watchdog_init(struct rchunk_link *link)
{
	INIT_DELAYED_WORK(&link->watchdog, rchunk_watchdog_work);
	INIT_DELAYED_WORK(&link->flush, rchunk_watchdog_flush);
}

/* The device is known, and nothing has been posted. */
void rchunk_watchdog_start(struct rchunk_link *link)
{
	link->born = jiffies;
	if (!link->passive && rchunk_needs_nudges(link->id->device))
		link->nudges_left = RCHUNK_NUDGES;
}

/* The send queue has stopped, so nothing arms the timers again. */
void rchunk_watchdog_stop(struct rchunk_link *link)
{
	cancel_delayed_work_sync(&link->watchdog);
	cancel_delayed_work_sync(&link->flush);
}
