/* SPDX-License-Identifier: GPL-2.0-only */
/* What the requester's files share. */
#ifndef _RCHUNK_RPC_CALL_H
#define _RCHUNK_RPC_CALL_H

#include "rpc/session.h"
#include "rpc/stage.h"
#include "wire/plan.h"

enum rchunk_call_state {
	RCHUNK_CALL_IDLE,
	RCHUNK_CALL_BUSY,		/* from submission until its callback */
	RCHUNK_CALL_REPLIED,		/* until it is released */
};

/* Where a busy call is, for those who would give it up. Under the connection's lock. */
enum rchunk_call_phase {
	RCHUNK_PHASE_NONE,		/* not accepted yet, or ending */
	RCHUNK_PHASE_QUEUED,
	RCHUNK_PHASE_BUILDING,		/* whoever is sending it will notice */
	RCHUNK_PHASE_SENT,
};

/* Bits of rchunk_call.priv.unmappable, after those for the parts. */
#define RCHUNK_UNMAPPABLE_RESULT(i)	BIT(RCHUNK_MAX_PARTS + (i))
#define RCHUNK_UNMAPPABLE_REPLY		RCHUNK_UNMAPPABLE_RESULT(RCHUNK_MAX_CHUNKS)

/* abandon.c has the steps from one to the next. */
enum rchunk_slot_state {
	RCHUNK_SLOT_SENT,
	RCHUNK_SLOT_COPYING,
	RCHUNK_SLOT_PAUSING,
	RCHUNK_SLOT_INVALIDATING,
	RCHUNK_SLOT_REGISTERING,
	RCHUNK_SLOT_LENT,		/* TCP may still hold a source's pages */
	RCHUNK_SLOT_ABANDONED,
};

/*
 * A call as one session has encoded it. Its stages are in the header's order:
 * the Read chunks, then the Write chunks, then the Reply chunk.
 */
struct rchunk_slot {
	struct rchunk_block *block;	/* that holds this struct */
	struct rchunk_session *session;
	struct rchunk_call *call;	/* NULL once it has ended without its reply */
	struct list_head entry;
	struct hlist_node xid_entry;
	__be32 xid;
	u64 ticket;			/* of its Send */
	struct ib_cqe cqe;		/* of its LOCAL_INVs, or of a substitute's REG_MRs */
	enum rchunk_slot_state state;
	bool detached;			/* a reply can no longer end its call */

	struct rchunk_plan plan;
	unsigned int nr_reads;
	unsigned int nr_writes;
	unsigned int nr_stages;
	struct rchunk_stage stages[RCHUNK_MAX_STAGES];

	/* Like @stages, these are not cleared. */
	struct list_head state_entry;	/* in the requester's @revoking, or a list of abandon.c */
	u64 number;			/* of its query, and later among the abandoned */
	unsigned long detached_at;	/* when it began to copy, and later to invalidate */
	struct ib_send_wr barrier;
};

/* A call that is ready to be sent: @len bytes of @send, behind the REG_MRs in @chain. */
struct rchunk_draft {
	struct rchunk_slot *slot;
	struct rchunk_send *send;
	u32 len;
	struct rchunk_chain chain;
};

static inline struct rchunk_stage *rchunk_slot_write(struct rchunk_slot *slot, unsigned int i)
{
	return &slot->stages[slot->nr_reads + i];
}

static inline struct rchunk_stage *rchunk_slot_reply(struct rchunk_slot *slot)
{
	return slot->plan.reply.is_long ? rchunk_slot_write(slot, slot->nr_writes) : NULL;
}

static inline bool rchunk_slot_awaits_reply(const struct rchunk_slot *slot)
{
	return !hlist_unhashed(&slot->xid_entry);
}

/* abandon.c */
void rchunk_slot_let_go(struct rchunk_slot *slot);
void rchunk_slot_answered(struct rchunk_slot *slot);
void rchunk_detach_resume(struct rchunk_session *session);
void rchunk_detach_answered(struct rchunk_session *session);
void rchunk_abandoned_check(struct rchunk_session *session);
u64 rchunk_oldest_abandoned(struct rchunk_session *session);

/* call.c */
void rchunk_call_end(struct rchunk_call *call, int status);
void rchunk_call_end_locked(struct rchunk_call *call, int status);

/* expiry.c */
void rchunk_expiry_arm(struct rchunk_conn *conn, unsigned long when);
void rchunk_call_set_timer(struct rchunk_call *call, unsigned long due, int error);
void rchunk_call_stop_timer(struct rchunk_call *call);
void rchunk_expiry_suspect(struct rchunk_slot *slot);
void rchunk_expiry_work(struct work_struct *work);

/* outcome.c */
bool rchunk_slot_invalidate(struct rchunk_slot *slot);
void rchunk_revoke_work(struct work_struct *work);
void rchunk_requester_forget(struct rchunk_conn *conn, struct rchunk_slot *slot);

/* queue.c */
bool rchunk_call_may_wait(struct rchunk_call *call);
void rchunk_call_enqueue(struct rchunk_call *call, struct list_head *after);
void rchunk_call_dequeue(struct rchunk_call *call);
void rchunk_queue_prune(struct rchunk_conn *conn);

/* requester.c */
struct rchunk_slot *rchunk_requester_find(struct rchunk_session *session, __be32 xid);
void rchunk_requester_wake(struct rchunk_session *session);
bool rchunk_requester_lacks_credits(struct rchunk_session *session);
u32 rchunk_conn_next_call_sends(struct rchunk_conn *conn);
int rchunk_requester_launch(struct rchunk_draft *draft);
int rchunk_requester_submit(struct rchunk_conn *conn, struct rchunk_call *call, gfp_t gfp);

/* slot.c */
struct rchunk_slot *rchunk_slot_alloc(struct rchunk_session *session, __be32 xid, gfp_t gfp);
struct rchunk_slot *rchunk_slot_prepare(struct rchunk_session *session, struct rchunk_call *call,
					struct rchunk_waiter *waiter, gfp_t gfp);
u32 rchunk_slot_encode(struct rchunk_slot *slot, void *to);
u32 rchunk_slot_form(const struct rchunk_slot *slot);
void rchunk_slot_free(struct rchunk_slot *slot);

/*
 * priv.owner is the connection whose lock protects the phase, since a call that has ended
 * may go to another. A call's timer runs only while it has a phase.
 */
static inline void rchunk_call_set_phase(struct rchunk_call *call, enum rchunk_call_phase phase)
{
	call->priv.phase = phase;
	WRITE_ONCE(call->priv.owner, phase == RCHUNK_PHASE_NONE ? NULL : call->priv.conn);

	if (phase == RCHUNK_PHASE_NONE && call->priv.due_error)
		rchunk_call_stop_timer(call);
	else if (phase != RCHUNK_PHASE_NONE && call->timeout_ms && !call->priv.due_error)
		rchunk_call_set_timer(call, call->priv.deadline, -ETIMEDOUT);
}

#endif /* _RCHUNK_RPC_CALL_H */
