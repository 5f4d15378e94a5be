// SPDX-License-Identifier: GPL-2.0-only
/* Each received message goes to one half, or is dropped: RFC 8166, section 4.5. */

#include "rpc/receive.h"
#include "rpc/session.h"
#include "trace.h"
#include "wire/header.h"

enum rchunk_direction { RCHUNK_IS_CALL, RCHUNK_IS_REPLY, RCHUNK_IS_NEITHER };

/* RFC 8167, section 2.4: the RPC message's type tells, where there is one to look at. */
static enum rchunk_direction rchunk_direction_of(const struct rchunk_header *header,
						 const struct rchunk_recv *recv)
{
	const __be32 *body = recv->data + header->size;

	if (header->proc == RCHUNK_RDMA_ERROR)
		return RCHUNK_IS_REPLY;
	if (header->proc == RCHUNK_RDMA_NOMSG && header->nr_reads)
		return RCHUNK_IS_CALL;
	if (header->proc == RCHUNK_RDMA_NOMSG)
		return header->has_reply ? RCHUNK_IS_REPLY : RCHUNK_IS_NEITHER;
	if (body[1] == cpu_to_be32(RCHUNK_RPC_CALL))
		return RCHUNK_IS_CALL;
	return body[1] == cpu_to_be32(RCHUNK_RPC_REPLY) ? RCHUNK_IS_REPLY : RCHUNK_IS_NEITHER;
}

/* Returns RCHUNK_NR_COUNTERS if a half has taken the message, or else why not. */
static enum rchunk_counter rchunk_dispatch(struct rchunk_session *session,
					   const struct rchunk_header *header,
					   struct rchunk_recv *recv)
{
	const struct rchunk_credits *credits = &session->credits;
	enum rchunk_direction direction = rchunk_direction_of(header, recv);
	int err = -EBADMSG;

	if (direction == RCHUNK_IS_CALL && !recv->invalidated)
		err = credits->grant_limit ? rchunk_responder_receive(session, header, recv) :
					     -ENOENT;
	else if (direction == RCHUNK_IS_REPLY && credits->call_limit)
		err = rchunk_requester_receive(session, header, recv);
	else if (direction == RCHUNK_IS_REPLY && header->proc != RCHUNK_RDMA_NOMSG)
		err = -ENOENT;

	if (!err)
		return RCHUNK_NR_COUNTERS;
	return err == -ENOENT ? RCHUNK_DROPS_UNEXPECTED : RCHUNK_DROPS_HEADER;
}

/* Only the listening end answers a message whose direction cannot be known. */
static bool rchunk_deserves_error(const struct rchunk_session *session,
				  const struct rchunk_header *header, enum rchunk_counter reason)
{
	if (!session->link.passive)
		return false;
	if (reason != RCHUNK_DROPS_VERSION && reason != RCHUNK_DROPS_HEADER)
		return false;
	return header->proc != RCHUNK_RDMA_ERROR &&
	       (header->proc != RCHUNK_RDMA_DONE || reason == RCHUNK_DROPS_VERSION);
}

static const char *rchunk_drop_text(enum rchunk_counter reason)
{
	switch (reason) {
	case RCHUNK_DROPS_SHORT:
		return "too short";
	case RCHUNK_DROPS_VERSION:
		return "unknown version";
	case RCHUNK_DROPS_HEADER:
		return "faulty or past a limit";
	default:
		return "unexpected";
	}
}

static void rchunk_drop(struct rchunk_session *session, const struct rchunk_header *header,
			struct rchunk_recv *recv, enum rchunk_counter reason)
{
	struct rchunk_conn *conn = session->conn;

	trace_rchunk_drop(conn->id, header->xid, rchunk_drop_text(reason), -EBADMSG);
	rchunk_conn_count(conn, reason);
	rchunk_link_warn(&session->link, "dropped XID %#x: %s", be32_to_cpu(header->xid),
			 rchunk_drop_text(reason));

	if (recv->invalidated) {
		/* Some MR has changed state behind its owner's back. */
		rchunk_link_fail(&session->link, -EPROTO);
	} else if (rchunk_deserves_error(session, header, reason)) {
		rchunk_responder_refuse(session, header, recv,
					reason == RCHUNK_DROPS_VERSION ? RCHUNK_ERR_VERS :
									 RCHUNK_ERR_CHUNK);
		return;
	}

	rchunk_recv_put(recv);
	spin_lock(&conn->lock);
	rchunk_credits_refill(session);
	spin_unlock(&conn->lock);
}

void rchunk_receive(struct rchunk_link *link, struct rchunk_recv *recv)
{
	struct rchunk_session *session = rchunk_session_of(link);
	struct rchunk_header header;
	enum rchunk_counter reason;

	switch (rchunk_header_decode(&header, recv->data, recv->len)) {
	case RCHUNK_HEADER_SOUND:
		reason = rchunk_dispatch(session, &header, recv);
		break;
	case RCHUNK_HEADER_SHORT:
		reason = RCHUNK_DROPS_SHORT;
		break;
	case RCHUNK_HEADER_VERSION:
		reason = RCHUNK_DROPS_VERSION;
		break;
	default:
		reason = RCHUNK_DROPS_HEADER;
	}
	if (unlikely(reason != RCHUNK_NR_COUNTERS))
		rchunk_drop(session, &header, recv, reason);
}
