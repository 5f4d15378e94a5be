// SPDX-License-Identifier: GPL-2.0-only
/* Each received message goes to one half, or is dropped: RFC 8166, section 4.5. */

#include "rpc/receive.h"
#include "rpc/session.h"
#include "trace.h"
#include "wire/header.h"

#define RCHUNK_TAKEN	RCHUNK_NR_COUNTERS

enum rchunk_direction { RCHUNK_IS_CALL, RCHUNK_IS_REPLY, RCHUNK_IS_UNKNOWN };

static const char * const rchunk_drop_texts[RCHUNK_NR_COUNTERS] = {
	[RCHUNK_COUNT_DROPS_SHORT]		= "too short",
	[RCHUNK_COUNT_DROPS_VERSION]		= "unknown version",
	[RCHUNK_COUNT_DROPS_HEADER]		= "faulty header",
	[RCHUNK_COUNT_DROPS_CHUNKS]		= "too many chunks",
	[RCHUNK_COUNT_DROPS_SEGMENTS]		= "too many segments",
	[RCHUNK_COUNT_DROPS_TOO_LARGE]	= "longer than max_payload",
	[RCHUNK_COUNT_DROPS_UNEXPECTED]	= "unexpected",
};

static const enum rchunk_counter rchunk_verdict_reasons[] = {
	[RCHUNK_HEADER_SHORT]		= RCHUNK_COUNT_DROPS_SHORT,
	[RCHUNK_HEADER_VERSION]		= RCHUNK_COUNT_DROPS_VERSION,
	[RCHUNK_HEADER_FAULTY]		= RCHUNK_COUNT_DROPS_HEADER,
	[RCHUNK_HEADER_CHUNKS]		= RCHUNK_COUNT_DROPS_CHUNKS,
	[RCHUNK_HEADER_SEGMENTS]	= RCHUNK_COUNT_DROPS_SEGMENTS,
};

/*
 * RFC 8167, section 2.4: the RPC message's type tells, where there is one to look
 * at. Reverse calls offer no chunks, so only the connecting end gets long replies.
 */
static enum rchunk_direction rchunk_direction_of(const struct rchunk_header *header,
						 const struct rchunk_recv *recv)
{
	const __be32 *body = recv->data + header->size;

	if (header->proc == RCHUNK_RDMA_ERROR)
		return RCHUNK_IS_REPLY;
	if (header->proc == RCHUNK_RDMA_NOMSG && (header->nr_reads || recv->link->passive))
		return RCHUNK_IS_CALL;
	if (header->proc == RCHUNK_RDMA_NOMSG)
		return header->has_reply ? RCHUNK_IS_REPLY : RCHUNK_IS_UNKNOWN;
	if (body[1] == cpu_to_be32(RCHUNK_RPC_CALL))
		return RCHUNK_IS_CALL;
	return body[1] == cpu_to_be32(RCHUNK_RPC_REPLY) ? RCHUNK_IS_REPLY : RCHUNK_IS_UNKNOWN;
}

/* Returns RCHUNK_TAKEN if a half has taken the message, or else why not. */
static enum rchunk_counter rchunk_dispatch(struct rchunk_session *session,
					   const struct rchunk_header *header,
					   struct rchunk_recv *recv,
					   enum rchunk_direction direction)
{
	int err = -EBADMSG;

	if (direction == RCHUNK_IS_REPLY)
		err = rchunk_requester_receive(session, header, recv);
	else if (direction == RCHUNK_IS_CALL && !session->credits.grant_limit)
		err = -ENOENT;
	else if (direction == RCHUNK_IS_CALL && !recv->invalidated)
		err = rchunk_responder_receive(session, header, recv);

	switch (err) {
	case 0:
		return RCHUNK_TAKEN;
	case -ENOENT:
		return RCHUNK_COUNT_DROPS_UNEXPECTED;
	case -E2BIG:
		return RCHUNK_COUNT_DROPS_CHUNKS;
	case -EMSGSIZE:
		return RCHUNK_COUNT_DROPS_TOO_LARGE;
	default:
		return RCHUNK_COUNT_DROPS_HEADER;
	}
}

/* Only the listening end answers a message whose direction cannot be known. */
static bool rchunk_deserves_error(const struct rchunk_session *session,
				  const struct rchunk_header *header,
				  enum rchunk_direction direction, enum rchunk_counter reason)
{
	if (reason == RCHUNK_COUNT_DROPS_SHORT || reason == RCHUNK_COUNT_DROPS_UNEXPECTED)
		return false;
	if (direction != RCHUNK_IS_UNKNOWN)
		return direction == RCHUNK_IS_CALL;
	return session->link.passive && header->proc != RCHUNK_RDMA_ERROR &&
	       (header->proc != RCHUNK_RDMA_DONE || reason == RCHUNK_COUNT_DROPS_VERSION);
}

/* Could the message have been meant as the reply to a call with its XID? */
static bool rchunk_may_be_reply(const struct rchunk_session *session,
				const struct rchunk_recv *recv, enum rchunk_direction direction)
{
	if (direction == RCHUNK_IS_REPLY)
		return true;
	return !session->link.passive && recv->len >= sizeof(__be32) &&
	       (direction == RCHUNK_IS_UNKNOWN || !session->credits.grant_limit);
}

static void rchunk_drop(struct rchunk_session *session, const struct rchunk_header *header,
			struct rchunk_recv *recv, enum rchunk_direction direction,
			enum rchunk_counter reason)
{
	struct rchunk_conn *conn = session->conn;
	bool harmless = !recv->invalidated;

	trace_rchunk_drop(conn->id, header->xid, reason);
	rchunk_conn_warn(conn, "dropped XID %#x: %s", be32_to_cpu(header->xid),
			 rchunk_drop_texts[reason]);

	if (rchunk_may_be_reply(session, recv, direction))
		harmless = rchunk_requester_suspect(session, header->xid, recv);

	if (!harmless) {
		/* Some MR has changed state behind its owner's back. */
		rchunk_link_fail(&session->link, -EPROTO);
	} else if (rchunk_deserves_error(session, header, direction, reason)) {
		rchunk_conn_count(conn, reason);
		rchunk_responder_refuse(session, header, recv,
					reason == RCHUNK_COUNT_DROPS_VERSION ? RCHUNK_ERR_VERS :
									 RCHUNK_ERR_CHUNK);
		return;
	}

	rchunk_recv_put(recv);
	spin_lock(&conn->lock);
	rchunk_credits_refill(session);
	spin_unlock(&conn->lock);

	/* Whoever sees the count may rely on the Receive being back. */
	rchunk_conn_count(conn, reason);
}

void rchunk_receive(struct rchunk_link *link, struct rchunk_recv *recv)
{
	struct rchunk_session *session = rchunk_session_of(link);
	enum rchunk_direction direction = RCHUNK_IS_UNKNOWN;
	struct rchunk_header header;
	enum rchunk_verdict verdict;
	enum rchunk_counter reason;

	rchunk_probe_heard(&session->probe);
	verdict = rchunk_header_decode(&header, recv->data, recv->len);
	if (recv->invalidated && unlikely(!session->terms.takes_invalidate)) {
		rchunk_link_warn(link, "the peer invalidated a key, which was not agreed");
		rchunk_link_fail(link, -EPROTO);
		reason = RCHUNK_COUNT_DROPS_HEADER;
	} else if (likely(verdict == RCHUNK_HEADER_SOUND)) {
		direction = rchunk_direction_of(&header, recv);
		reason = rchunk_dispatch(session, &header, recv, direction);
	} else if (rchunk_control_receive(session, recv)) {
		reason = RCHUNK_TAKEN;
	} else {
		reason = rchunk_verdict_reasons[verdict];
	}
	if (unlikely(reason != RCHUNK_TAKEN))
		rchunk_drop(session, &header, recv, direction, reason);
}
