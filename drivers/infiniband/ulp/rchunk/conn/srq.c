// SPDX-License-Identifier: GPL-2.0-only
/*
 * Which receive queue a link uses: its listener's shared one if the device has
 * SRQs and there is room, or else its own. A shared queue lasts only while it has
 * links, whose ids hold the device for it.
 */

#include "conn/link.h"
#include "conn/srq.h"

void rchunk_srq_set_init(struct rchunk_srq_set *set, u32 size)
{
	set->size = size;
	mutex_init(&set->lock);
	INIT_LIST_HEAD(&set->queues);
}

/* On success the link holds the only reference. */
static int rchunk_join_new(struct rchunk_link *link, u32 size, bool shared)
{
	struct rchunk_recvq *recvq = rchunk_recvq_create(link->id->device, size, shared);

	if (IS_ERR(recvq))
		return PTR_ERR(recvq);
	rchunk_recvq_join(recvq, link);
	rchunk_recvq_put(recvq);
	return 0;
}

static bool rchunk_join_shared(struct rchunk_link *link, struct rchunk_srq_set *set)
{
	struct rchunk_recvq *recvq;

	lockdep_assert_held(&set->lock);

	list_for_each_entry(recvq, &set->queues, entry)
		if (recvq->pd->device == link->id->device)
			return rchunk_recvq_join(recvq, link);

	if (rchunk_join_new(link, min(set->size, link->limits.srq_wrs), true))
		return false;
	list_add(&link->recvq->entry, &set->queues);
	return true;
}

/* Sets the link's recvq and pd. */
int rchunk_link_attach_recvq(struct rchunk_link *link)
{
	struct rchunk_srq_set *set = link->config.srqs;

	if (set && min(set->size, link->limits.srq_wrs) >= link->config.least_share) {
		mutex_lock(&set->lock);
		link->shares_recvq = rchunk_join_shared(link, set);
		if (link->shares_recvq)
			link->recvq->nr_links++;
		mutex_unlock(&set->lock);
	}
	return link->shares_recvq ? 0 : rchunk_join_new(link, link->config.recv_wrs, false);
}

/* The link has nothing left on the PD. It keeps its reference, for buffers that are lent. */
void rchunk_link_detach_recvq(struct rchunk_link *link)
{
	struct rchunk_recvq *recvq = link->recvq;
	bool last = true;

	if (!recvq)
		return;
	if (link->shares_recvq) {
		mutex_lock(&link->config.srqs->lock);
		rchunk_recvq_leave(link);
		last = !--recvq->nr_links;
		if (last)
			list_del(&recvq->entry);
		mutex_unlock(&link->config.srqs->lock);
	}
	if (last)
		rchunk_recvq_destroy(recvq);
}
