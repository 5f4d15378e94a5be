/* SPDX-License-Identifier: GPL-2.0-only */
/* What the responder's files share. */
#ifndef _RCHUNK_RPC_REQUEST_H
#define _RCHUNK_RPC_REQUEST_H

#include "rpc/session.h"
#include "rpc/stage.h"
#include "wire/chunks.h"
#include "wire/plan.h"

/* A request. It lives beside the Receive buffer that it came in, so it needs no allocation. */
struct rchunk_incoming {
	struct rchunk_request request;
	struct rchunk_session *session;
	struct rchunk_recv *recv;
	refcount_t ref;			/* the consumer's, and that of the operation */
	struct rchunk_header header;	/* its segments are in the Receive buffer */
	struct rchunk_layout layout;

	struct rchunk_block *fetched;
	bool charged_own;
	bool charged_listener;
	bool waited;			/* for a budget */

	/* Under the connection's lock. */
	bool busy;			/* with an operation */
	bool answered;			/* a reply has been started */
	bool counted;			/* among the credits' requests */
	struct list_head entry;		/* in a lane, posted, or a repeat that has not started */
	struct list_head request_entry;

	/* Under the lock of the client's record, and to become EARLIER also the connection's. */
	enum rchunk_copy copy;
	struct rb_node copy_node;

	/* The operation. */
	enum rchunk_op op;
	rchunk_request_done_t done;
	int status;
	struct rchunk_note note;
	struct ib_cqe cqe;
	u32 unmappable;			/* a bit for each sink or part */
	union {
		struct rchunk_buf sinks[RCHUNK_MAX_CHUNKS];
		struct {
			struct rchunk_msg msg;
			struct rchunk_route route;
			u32 errcode;	/* send RDMA_ERROR instead */
			bool invalidates;
			u32 key;
		} reply;
	};
	unsigned int nr_stages;
	struct rchunk_stage stages[RCHUNK_MAX_CHUNKS + 1];
	struct rchunk_rw *rws[RCHUNK_MAX_CHUNKS + 1];
};

static inline struct rchunk_incoming *rchunk_incoming_of(struct rchunk_request *request)
{
	return container_of(request, struct rchunk_incoming, request);
}

/* request.c */
int rchunk_incoming_claim(struct rchunk_incoming *in, enum rchunk_op op);
int rchunk_incoming_refuse(struct rchunk_incoming *in, int err);
int rchunk_incoming_map(struct rchunk_incoming *in, const struct rchunk_stage_spec *spec,
			gfp_t gfp);
int rchunk_incoming_build(struct rchunk_incoming *in, unsigned int stage,
			  const struct rchunk_chunk *chunk, struct rchunk_chain *chain, gfp_t gfp);
void rchunk_incoming_unmap(struct rchunk_incoming *in);
void rchunk_incoming_revoke(struct rchunk_incoming *in);
void rchunk_incoming_undo(struct rchunk_incoming *in);
void rchunk_incoming_end(struct rchunk_incoming *in, int status);

/* responder.c */
int rchunk_responder_start(struct rchunk_incoming *in, rchunk_request_done_t done, gfp_t gfp);
void rchunk_responder_posted(struct rchunk_incoming *in);

/*
 * Each of these tries once to post an operation, and returns -EINPROGRESS if
 * in->cqe will be called, 0 if it is finished, or an error with all undone.
 */
int rchunk_pull_post(struct rchunk_incoming *in, bool may_wait, gfp_t gfp);
int rchunk_fetch_post(struct rchunk_incoming *in, bool may_wait, gfp_t gfp);
int rchunk_reply_post(struct rchunk_incoming *in, gfp_t gfp);

/* pull.c */
void rchunk_pull_deliver(struct rchunk_incoming *in);
void rchunk_fetch_count_wait(struct rchunk_incoming *in);
void rchunk_fetch_release(struct rchunk_incoming *in);

/* reply.c */
int rchunk_reply_error(struct rchunk_incoming *in, u32 errcode);

#endif /* _RCHUNK_RPC_REQUEST_H */
