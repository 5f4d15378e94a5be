// SPDX-License-Identifier: GPL-2.0-only
/* A reply: matched to its call, checked against what that offered, and its keys killed. */

#include "mr/transport.h"
#include "rpc/call.h"
#include "wire/chunks.h"
#include "workqueues.h"

/* All of the call's keys are dead. */
static void rchunk_requester_finish(struct rchunk_slot *slot)
{
	struct rchunk_session *session = slot->session;

	if (slot->nr_stages) {
		rchunk_stages_unmap(slot->stages, slot->nr_stages);
		spin_lock_bh(&session->conn->lock);
		list_del(&slot->entry);
		spin_unlock_bh(&session->conn->lock);
	}
	if (slot->call)
		rchunk_call_end(slot->call, slot->call->priv.status);
	else
		rchunk_requester_forget(session->conn, slot);
}

/* Free the slot of a call that has ended, which may be what the next one waits for. */
void rchunk_requester_forget(struct rchunk_conn *conn, struct rchunk_slot *slot)
{
	rchunk_slot_free(slot);

	spin_lock_bh(&conn->lock);
	conn->nr_slots--;
	if (conn->session)
		rchunk_requester_wake(conn->session);
	spin_unlock_bh(&conn->lock);
}

static void rchunk_requester_invalidated(struct ib_cq *cq, struct ib_wc *wc)
{
	rchunk_requester_finish(container_of(wc->wr_cqe, struct rchunk_slot, cqe));
}

/*
 * Kill the keys that an answered slot has left. Returns false if there is nothing to wait
 * for, which is never so for a detached slot.
 *
 * siw checks a key only when it starts to answer a Read, so a faulty peer that replies in
 * mid-Read does not stop it by invalidating the key. But siw runs no work request until
 * that answer is sent, so a LOCAL_INV of the dead key is a barrier.
 */
bool rchunk_slot_invalidate(struct rchunk_slot *slot)
{
	struct rchunk_link *link = &slot->session->link;
	struct rchunk_chain chain = {};
	unsigned int i;

	for (i = 0; i < slot->nr_stages; i++)
		if (slot->stages[i].region)
			rchunk_region_invalidate(slot->stages[i].region, &chain);

	if (!chain.count && slot->nr_reads && link->limits.lends_pages) {
		slot->barrier = (struct ib_send_wr){
			.opcode			= IB_WR_LOCAL_INV,
			.ex.invalidate_rkey	= rchunk_region_segments(slot->stages->region)->key,
		};
		rchunk_chain_add(&chain, &slot->barrier);
	}
	if (!chain.count)
		return false;

	slot->cqe.done = rchunk_requester_invalidated;
	rchunk_sendq_post(link, &chain, &slot->cqe);
	return true;
}

static bool rchunk_stage_is_live(const struct rchunk_stage *stage)
{
	return stage->region && rchunk_region_is_live(stage->region);
}

/*
 * Softirq. This takes the place of rchunk_slot_invalidate() on a device without LOCAL_INV,
 * where a key dies only with its MR. Destroying that sleeps.
 */
static bool rchunk_slot_revoke_later(struct rchunk_slot *slot)
{
	struct rchunk_session *session = slot->session;
	unsigned int i;

	for (i = 0; i < slot->nr_stages; i++) {
		if (!rchunk_stage_is_live(&slot->stages[i]))
			continue;
		spin_lock(&session->conn->lock);
		list_add_tail(&slot->state_entry, &session->requester.revoking);
		spin_unlock(&session->conn->lock);
		queue_work(rchunk_grow_wq, &session->requester.revoke_work);
		return true;
	}
	return false;
}

static void rchunk_slot_revoke(struct rchunk_slot *slot)
{
	struct rchunk_stage *stage;
	int err = 0;

	for (stage = slot->stages; stage < slot->stages + slot->nr_stages && !err; stage++)
		if (rchunk_stage_is_live(stage))
			err = rchunk_stages_revoke(stage, 1);
	if (err)
		rchunk_link_fail(&slot->session->link, err);
	else
		rchunk_requester_finish(slot);
}

/* rchunk_requester_abort() waits for this, and ends the slots that are left. */
void rchunk_revoke_work(struct work_struct *work)
{
	struct rchunk_session *session = container_of(work, struct rchunk_session,
						      requester.revoke_work);
	unsigned int flags = rchunk_alloc_scope_enter(READ_ONCE(session->conn->memalloc));
	struct list_head *slots = &session->requester.revoking;
	struct rchunk_slot *slot;

	spin_lock_bh(&session->conn->lock);
	while (!list_empty(slots) && rchunk_session_is_open(session)) {
		slot = list_first_entry(slots, struct rchunk_slot, state_entry);
		list_del(&slot->state_entry);
		spin_unlock_bh(&session->conn->lock);
		rchunk_slot_revoke(slot);
		spin_lock_bh(&session->conn->lock);
	}
	spin_unlock_bh(&session->conn->lock);
	rchunk_alloc_scope_leave(flags);
}

/* Softirq. Returns false if the slot's keys are all dead already. */
static bool rchunk_slot_kill_keys(struct rchunk_slot *slot)
{
	if (unlikely(slot->session->link.limits.no_local_invalidate))
		return rchunk_slot_revoke_later(slot);
	return rchunk_slot_invalidate(slot);
}

static bool rchunk_stage_echoed(const struct rchunk_stage *stage, const struct rchunk_chunk *echo)
{
	if (!stage || !stage->region)
		return !echo->len;
	return rchunk_chunk_echoes(echo, rchunk_region_segments(stage->region),
				   rchunk_region_nr_mrs(stage->region));
}

/* Does the reply claim only bytes that the call offered? */
static bool rchunk_reply_is_sound(struct rchunk_slot *slot, const struct rchunk_header *header)
{
	u32 long_len = header->has_reply ? header->reply.len : 0;
	unsigned int i;

	if (header->proc == RCHUNK_RDMA_ERROR)
		return true;
	if (header->nr_reads || header->nr_writes > slot->nr_writes)
		return false;
	for (i = 0; i < header->nr_writes; i++)
		if (!rchunk_stage_echoed(rchunk_slot_write(slot, i), &header->writes[i]))
			return false;

	if (header->proc == RCHUNK_RDMA_MSG)
		return !long_len;
	return long_len >= RCHUNK_RPC_MIN &&
	       rchunk_stage_echoed(rchunk_slot_reply(slot), &header->reply);
}

static bool rchunk_slot_has_key(const struct rchunk_slot *slot, u32 key)
{
	unsigned int i;

	for (i = 0; i < slot->nr_stages; i++)
		if (slot->stages[i].region && rchunk_region_has_key(slot->stages[i].region, key))
			return true;
	return false;
}

static bool rchunk_slot_claim_key(struct rchunk_slot *slot, u32 key)
{
	unsigned int i;

	if (unlikely(slot->detached))
		return rchunk_slot_has_key(slot, key);
	for (i = 0; i < slot->nr_stages; i++)
		if (slot->stages[i].region && rchunk_region_claim_key(slot->stages[i].region, key))
			return true;
	return false;
}

/* Record the outcome in the call. Returns true if that has taken @recv. */
static bool rchunk_slot_record(struct rchunk_slot *slot, const struct rchunk_header *header,
			       struct rchunk_recv *recv)
{
	struct rchunk_call *call = slot->call;
	unsigned int i;

	call->priv.status = 0;
	for (i = 0; i < slot->nr_writes; i++) {
		call->results[i].placed = rchunk_slot_write(slot, i)->region;
		call->results[i].len = i < header->nr_writes ? header->writes[i].len : 0;
	}
	if (recv->invalidated)
		call->form |= RCHUNK_FORM_REMOTE_INVALIDATE;

	if (header->proc == RCHUNK_RDMA_MSG) {
		call->reply = recv->data + header->size;
		call->reply_len = recv->len - header->size;
		call->priv.recv = recv;
		return true;
	}
	if (header->proc == RCHUNK_RDMA_NOMSG) {
		call->form |= RCHUNK_FORM_LONG_REPLY;
		call->reply_len = header->reply.len;
	} else {
		call->priv.status = header->errcode == RCHUNK_ERR_VERS ? -EPROTONOSUPPORT : -EPROTO;
		rchunk_conn_count(slot->session->conn, RCHUNK_COUNT_ERRORS_RECEIVED);
	}
	return false;
}

static struct rchunk_slot *rchunk_requester_match(struct rchunk_session *session,
						  const struct rchunk_header *header,
						  const struct rchunk_recv *recv)
{
	struct rchunk_slot *slot = rchunk_requester_find(session, header->xid);

	/* A peer that guesses an XID must not end a call whose REG_MRs are still to go. */
	if (!slot || !rchunk_sendq_may_have_sent(&session->link, slot->ticket, slot->nr_stages))
		return ERR_PTR(-ENOENT);
	if (!rchunk_reply_is_sound(slot, header))
		return ERR_PTR(-EBADMSG);
	if (recv->invalidated && !rchunk_slot_claim_key(slot, recv->invalidated_key))
		return ERR_PTR(-EBADMSG);

	if (unlikely(slot->state != RCHUNK_SLOT_SENT))
		rchunk_slot_answered(slot);
	else if (unlikely(!slot->call))
		session->probe.slot = NULL;
	if (likely(slot->call && !slot->detached))
		rchunk_call_set_phase(slot->call, RCHUNK_PHASE_NONE);
	hlist_del_init(&slot->xid_entry);
	if (!slot->nr_stages)
		list_del(&slot->entry);
	session->requester.answered = true;

	/* RFC 8167, section 4.1: an error does not say which direction's credits it gives. */
	if (header->proc == RCHUNK_RDMA_ERROR && session->credits.grant_limit)
		rchunk_credits_replied(session, session->credits.granted);
	else
		rchunk_credits_replied(session, header->credits);
	rchunk_requester_wake(session);
	return slot;
}

/* Softirq. Returns 0 having taken @recv, -ENOENT if no call awaits it, or -EBADMSG. */
int rchunk_requester_receive(struct rchunk_session *session, const struct rchunk_header *header,
			     struct rchunk_recv *recv)
{
	struct rchunk_slot *slot;
	bool detaching;

	spin_lock(&session->conn->lock);
	slot = rchunk_requester_match(session, header, recv);
	detaching = !IS_ERR(slot) && unlikely(slot->detached) && slot->call;
	spin_unlock(&session->conn->lock);
	if (IS_ERR(slot))
		return PTR_ERR(slot);

	/* The reply comes too late for such a call, and abandon.c goes on with its slot. */
	if (detaching) {
		rchunk_recv_put(recv);
		return 0;
	}

	if (!slot->call || !rchunk_slot_record(slot, header, recv))
		rchunk_recv_put(recv);
	if (!slot->nr_stages || !rchunk_slot_kill_keys(slot))
		rchunk_requester_finish(slot);
	return 0;
}

/*
 * Softirq. A message that may have been meant as a reply is being dropped. Returns false
 * if it has invalidated a key that is not its own call's. That one is killed again later.
 */
bool rchunk_requester_suspect(struct rchunk_session *session, __be32 xid,
			      const struct rchunk_recv *recv)
{
	bool harmless = !recv->invalidated;
	struct rchunk_slot *slot;

	spin_lock(&session->conn->lock);
	slot = rchunk_session_is_open(session) ? rchunk_requester_find(session, xid) : NULL;
	if (slot) {
		rchunk_expiry_suspect(slot);
		harmless = harmless || rchunk_slot_has_key(slot, recv->invalidated_key);
	}
	spin_unlock(&session->conn->lock);
	return harmless;
}
