/* SPDX-License-Identifier: GPL-2.0-only */
/* rchunk: RPC-over-RDMA version 1 (RFC 8166) for kernel modules. */

/**
 * DOC: Rules
 *
 * With default parameters, four promises hold:
 *
 * 1. An accepted call, pull or reply completes exactly once, and only when neither
 *    the adapter nor the peer can touch its memory.
 * 2. A call that is slow, given up or badly answered costs other calls neither their
 *    connection nor their turn. So it is between a listener's peers, and consumers.
 * 3. A dead peer is noticed within a minute, and a slow one is not taken for dead.
 * 4. Between two rchunk ends, once a repeated call has completed, no earlier copy runs.
 *
 * The first has an exception on siw, which lends pages to TCP. If the connection is
 * lost during a Read, or a peer that is not rchunk's is in mid-Read when its call is given
 * up or when it replies, TCP may still send from the call's source pages. It holds them,
 * so they may be freed. Documentation/failures.rst lists what the second and third cannot
 * cover with such a peer.
 *
 * There are four parts: connections; calls; requests; and the simple API, which
 * adds ONC RPC headers and XDR and is all that most consumers need.
 *
 * "Atomic" below means softirq context or a held spinlock, with interrupts on.
 * A connection's callbacks run one at a time in process context. They may
 * sleep, but must not wait for anything of that connection's to complete. Those that
 * %RCHUNK_CONN_ATOMIC_CALLS or %RCHUNK_CONN_ATOMIC_REQUESTS covers must not sleep, and may overlap.
 * Each connecting end and each listener has a %WQ_MEM_RECLAIM workqueue of its own for
 * them, so a callback must not flush a workqueue that lacks that flag.
 *
 * When several callbacks are due in process context, the inline messages that they
 * send are posted together, as with %RCHUNK_CALL_MORE.
 *
 * Source written against these headers keeps working, but must be compiled for each
 * version. Structs gain fields and enums gain values, so zero each struct or use
 * designated initialisers, and use the names of enums' values. Lists of errors may
 * grow, limits may rise and defaults may be tuned. %RCHUNK_API_VERSION rises with each
 * addition. Private members, what only test builds have, and the log are not API.
 */
#ifndef _RDMA_RCHUNK_H
#define _RDMA_RCHUNK_H

#include <linux/rbtree_types.h>
#include <linux/socket.h>
#include <linux/types.h>
#include <rdma/rchunk_mr.h>

struct net;

struct rchunk_conn;
struct rchunk_listener;
struct rchunk_request;
struct rchunk_rpc;
struct rchunk_server;

#define RCHUNK_MAX_CHUNKS	8	/* payloads in a message */
#define RCHUNK_MAX_PARTS	20	/* parts in a message, payloads included */

/**
 * DOC: Connections
 *
 * A &struct rchunk_conn is the handle at either end. It outlives a reconnect.
 */

/**
 * enum rchunk_event - news of a connection
 * @RCHUNK_EVENT_DISCONNECTED: with %RCHUNK_CONN_RECONNECT: the connection was lost,
 *	and each call that is not to be repeated has ended
 * @RCHUNK_EVENT_RECONNECTED: it is back, perhaps with other thresholds. These two
 *	alternate; a connection that came and went at once may go unreported.
 * @RCHUNK_EVENT_CREDITS: &rchunk_conn_info.credits has changed
 * @RCHUNK_EVENT_SPACE: a call refused with -EAGAIN is worth submitting again
 * @RCHUNK_EVENT_CLOSED: every call, pull and reply has completed, and no
 *	callback follows. It comes once for each connected or accepted connection.
 *
 * Ignore events that you do not know.
 */
enum rchunk_event {
	RCHUNK_EVENT_DISCONNECTED,
	RCHUNK_EVENT_RECONNECTED,
	RCHUNK_EVENT_CREDITS,
	RCHUNK_EVENT_SPACE,
	RCHUNK_EVENT_CLOSED,
};

/**
 * struct rchunk_ops - a consumer's callbacks
 * @accept: a peer wants to connect; return 0, or an errno to refuse it. Always
 *	in process context. The connection is the listener's, and is valid until
 *	%RCHUNK_EVENT_CLOSED unless rchunk_conn_get() holds it. Optional.
 * @request: a call has arrived, and is the consumer's until
 *	rchunk_request_put(). A listener needs this, and so does a connection that
 *	has &rchunk_params.reverse_credits, where it may run before rchunk_connect()
 *	has returned. A call whose connection closes first is never passed here, and a
 *	repeat from an rchunk peer only once its earlier copies have been put.
 * @event: always in process context. Optional.
 */
struct rchunk_ops {
	int (*accept)(struct rchunk_conn *conn);
	void (*request)(struct rchunk_request *request);
	void (*event)(struct rchunk_conn *conn, enum rchunk_event event);
};

/**
 * enum rchunk_conn_flags - options of a connection
 * @RCHUNK_CONN_ATOMIC_CALLS: &rchunk_call.done may run in softirq, which saves a wake-up
 * @RCHUNK_CONN_ATOMIC_REQUESTS: so may &rchunk_ops.request, and the done function of a pull,
 *	fetch or reply
 * @RCHUNK_CONN_ATOMIC_CALLBACKS: both
 * @RCHUNK_CONN_NO_REMOTE_INVALIDATE: neither offer nor use Send With Invalidate
 * @RCHUNK_CONN_MIXED_CHUNKS: keep payloads in chunks of their own beside a Long Call
 *	or a Reply chunk. RFC 8166 allows it, but Linux's knfsd mishandles it.
 * @RCHUNK_CONN_RECONNECT: for rchunk_connect(): once that has succeeded, connect again
 *	after any loss, until rchunk_disconnect() or rchunk_close()
 * @RCHUNK_CONN_NO_PROBES: never probe a silent peer, and so wait for ever for a dead one.
 *	&rchunk_params.probe_ms must be 0.
 * @RCHUNK_CONN_MEMALLOC: start as after rchunk_conn_set_memalloc(), which covers connecting
 * @RCHUNK_CONN_NULL_FIRST: open each connection to a peer that is not rchunk with a call of
 *	procedure 0. Its grant comes only with a reply, so a slow first call would hold up others.
 */
enum rchunk_conn_flags {
	RCHUNK_CONN_ATOMIC_CALLS		= 1 << 0,
	RCHUNK_CONN_ATOMIC_REQUESTS		= 1 << 1,
	RCHUNK_CONN_ATOMIC_CALLBACKS		= RCHUNK_CONN_ATOMIC_CALLS |
						  RCHUNK_CONN_ATOMIC_REQUESTS,
	RCHUNK_CONN_NO_REMOTE_INVALIDATE	= 1 << 2,
	RCHUNK_CONN_MIXED_CHUNKS		= 1 << 3,
	RCHUNK_CONN_RECONNECT			= 1 << 4,
	RCHUNK_CONN_NO_PROBES			= 1 << 5,
	RCHUNK_CONN_MEMALLOC			= 1 << 6,
	RCHUNK_CONN_NULL_FIRST			= 1 << 7,
};

/**
 * struct rchunk_params - how to connect or listen; zero selects a default
 * @ops: callbacks; must outlive the connection or listener
 * @context: the first value of rchunk_conn_context()
 * @net: network namespace, held until the connection has closed or the listener
 *	has stopped (the initial one)
 * @source: local address to connect from (chosen by route)
 * @flags: &enum rchunk_conn_flags
 * @tos: IP type of service (the system's)
 * @inline_size: inline threshold to offer: whole KiB, 1 to 64 (8 KiB)
 * @credits: most calls in flight, up to 1,024 (128)
 * @reverse_credits: most calls in flight from the listening end (RFC 8167), up
 *	to 1,024 (none). Both ends must set it. See rchunk_conn_enable_reverse().
 * @max_payload: longest message, not counting its first 1 KiB; up to 64 MiB
 *	(4 MiB + 8 KiB)
 * @max_segments: most segments to send in a chunk, up to 272 (16). Memory that
 *	needs more goes through bounce pages.
 * @max_mrs: most MRs in a connection's pool (1,024)
 * @send_queue_size: work requests, 8 to 8,192 (256). The device may allow fewer.
 * @request_private_size: bytes of &rchunk_request.private, up to 16 KiB (none)
 * @fetch_bytes: budget of rchunk_request_fetch() for a connection (16 MiB). A message
 *	counts as the memory that it takes, which is a power of two.
 * @listener_fetch_bytes: the same for all of a listener's connections (256 MiB)
 * @max_conns: connections that a listener holds at once (1,024). One counts until it
 *	has closed and its last request has been put. An rchunk client that connects again
 *	may exceed the limit by one, since its old requests may be waiting for new ones.
 * @shared_receives: give a listener's connections one receive queue (SRQ) of up
 *	to this many entries on each device, up to 32,768 (none). For trusted
 *	peers: they share a PD, and one that overruns its credits can harm others.
 *	A connection gets its own queue if the device has no SRQs, or this is full.
 * @connect_timeout_ms: time allowed to connect or to be accepted (10 s)
 * @stall_timeout_ms: close when the peer lets the send queue stand still, or leaves a
 *	probe unanswered, or when calls that were given up have held every credit, for
 *	this long (30 s). It also limits the wait for a sound reply after a faulty one,
 *	and for memory that no other work would give back.
 * @probe_ms: probe a peer that has been silent for this long, or up to twice as long.
 *	The connecting end then tests the service itself: it calls procedure 0, for which
 *	it keeps a credit and draws an XID from rchunk_conn_next_xid(). Any reply will do.
 *	(By default a probe follows 10 s of silence at the listening end and 15 s at the
 *	other, and the peer's rchunk or adapter answers it, however busy the service is.)
 * @probe_program: the RPC program of that call, and of %RCHUNK_CONN_NULL_FIRST's (0)
 * @probe_version: and its version (0)
 * @reconnect_ms: the first wait before reconnecting (100 ms). It doubles with each
 *	failure, and a random share of up to half is taken off.
 * @reconnect_max_ms: the longest that it gets (5 s)
 * @max_transmissions: times that a %RCHUNK_CALL_REPEATABLE call is sent, up to 1,000 (5)
 * @replaces: for a consumer that reconnects by itself: the last handle that
 *	rchunk_connect() gave it for this peer, closed but still held (none). The peer
 *	takes the new connection for that one's successor, and so knows a call with an old
 *	XID for a repeat. rchunk_conn_next_xid() and rchunk_conn_quiesce() carry on too.
 *
 * Times go up to 24 hours and budgets to 1 GiB. Each end ignores the numbers that
 * concern only the other, so both may use one struct.
 */
struct rchunk_params {
	const struct rchunk_ops *ops;
	void *context;
	struct net *net;
	const struct sockaddr *source;
	u32 flags;
	u8 tos;
	u32 inline_size;
	u32 credits;
	u32 reverse_credits;
	u32 max_payload;
	u32 max_segments;
	u32 max_mrs;
	u32 send_queue_size;
	u32 request_private_size;
	u32 fetch_bytes;
	u32 listener_fetch_bytes;
	u32 max_conns;
	u32 shared_receives;
	u32 connect_timeout_ms;
	u32 stall_timeout_ms;
	u32 probe_ms;
	u32 probe_program;
	u32 probe_version;
	u32 reconnect_ms;
	u32 reconnect_max_ms;
	u32 max_transmissions;
	struct rchunk_conn *replaces;
};

/**
 * rchunk_connect() - connect to a listener
 * @addr: IPv4 or IPv6 address and port
 * @params: copied; NULL for the defaults
 *
 * Context: Process; sleeps.
 * Return: a connection for rchunk_close(), or ERR_PTR() of -ENODEV (no RDMA
 * device leads there), -EOPNOTSUPP (it lacks fast registration), -ECONNREFUSED,
 * -EHOSTUNREACH, -ETIMEDOUT, -ECONNRESET (lost during setup), -EINTR (a fatal
 * signal), -EINVAL or -EAFNOSUPPORT (the arguments), or a local error.
 */
struct rchunk_conn *rchunk_connect(const struct sockaddr *addr, const struct rchunk_params *params);

/**
 * rchunk_disconnect() - start to close a connection for good, failing what is under way
 * @conn: the connection
 *
 * Context: Process or atomic.
 */
void rchunk_disconnect(struct rchunk_conn *conn);

/**
 * rchunk_conn_reset() - drop the present connection, as if it had been lost
 * @conn: the connection
 *
 * With %RCHUNK_CONN_RECONNECT another follows. Without, the handle closes with -ECONNRESET.
 *
 * Context: Process or atomic.
 */
void rchunk_conn_reset(struct rchunk_conn *conn);

/**
 * rchunk_conn_quiesce() - wait until the peer has finished with calls that got no reply
 * @conn: the connection
 * @timeout_ms: how long to wait, up to 24 hours; 0 is for as long as it takes
 *
 * A call that was sent, and was given up or lost its connection, may still be queued or
 * running at the peer. Once this returns 0, none that ended before it was called is, so
 * none can undo a later call. It waits for the replies to calls that were given up, and
 * until the peer has put every request of earlier connections. If the peer may never
 * reply, use rchunk_conn_reset() first. Other calls go on meanwhile.
 *
 * Context: Process; sleeps. Not from a callback of @conn.
 * Return: 0, -ETIMEDOUT, -EINTR (a fatal signal), -EINVAL, or -ENOTCONN (the handle has
 * closed, so the peer cannot be asked). Or it has waited for all that it can, but nobody
 * can tell what became of some call, which stays so for the handle's life: -EOPNOTSUPP (its
 * peer was not &rchunk_conn_info.identified), or else -ESTALE (its peer has restarted, or
 * another machine has that address).
 */
int __must_check rchunk_conn_quiesce(struct rchunk_conn *conn, u32 timeout_ms);

/**
 * rchunk_conn_set_memalloc() - say whether swap depends on a connection
 * @conn: the connection
 * @memalloc: if so, rchunk's work for it, and its request and done callbacks, run with
 *	%PF_MEMALLOC
 *
 * Context: Any.
 */
void rchunk_conn_set_memalloc(struct rchunk_conn *conn, bool memalloc);

/**
 * rchunk_close() - disconnect, wait for the last callback, and drop a reference
 * @conn: from rchunk_connect() or rchunk_conn_get()
 *
 * Context: Process; sleeps. Not from a callback of any connection.
 */
void rchunk_close(struct rchunk_conn *conn);

/**
 * rchunk_conn_get() - keep a handle valid; this does not keep it connected
 * @conn: the connection
 *
 * Context: Any.
 * Return: @conn.
 */
struct rchunk_conn *rchunk_conn_get(struct rchunk_conn *conn);

/**
 * rchunk_conn_put() - undo rchunk_conn_get()
 * @conn: the connection
 *
 * Context: Any.
 */
void rchunk_conn_put(struct rchunk_conn *conn);

/**
 * rchunk_conn_context() - the consumer's pointer
 * @conn: the connection
 *
 * Context: Any.
 * Return: &rchunk_params.context, or what was set since.
 */
void *rchunk_conn_context(const struct rchunk_conn *conn);

/**
 * rchunk_conn_set_context() - change the consumer's pointer, as when accepting
 * @conn: the connection
 * @context: the new value
 *
 * Context: Any.
 */
void rchunk_conn_set_context(struct rchunk_conn *conn, void *context);

/**
 * rchunk_conn_enable_reverse() - let the listening end of a connection make calls
 * @conn: an accepted connection, whose peer has said that it will serve them
 *
 * Such calls and their replies must fit the inline thresholds.
 *
 * Context: Process or atomic; not from &rchunk_ops.accept.
 * Return: 0, also if they were enabled; -EINVAL (not an accepted connection, or no
 * &rchunk_params.reverse_credits), -ENOTCONN, or -ENOBUFS (the shared receive
 * queue is full).
 */
int rchunk_conn_enable_reverse(struct rchunk_conn *conn);

/**
 * struct rchunk_conn_info - a connection as it stands
 * @id: its name under /sys/kernel/rchunk/connections/
 * @connected: it can carry calls
 * @error: why it closed, or 0: -ESHUTDOWN (this end asked), -ECONNRESET (the
 *	peer, the link or a reset), -ENODEV (device removed), -ETIMEDOUT (the peer
 *	stalled), -EPROTO (the peer broke the protocol) or a local error. While it
 *	is reconnecting: why it was lost, or why the last attempt failed.
 * @device: the RDMA device's name
 * @local: this end's address
 * @peer: the other end's address
 * @send_threshold: longest Send to the peer
 * @recv_threshold: longest Send from the peer
 * @remote_invalidate: both ends agreed to Send With Invalidate
 * @credits: calls that this end may have in flight
 * @calls_in_flight: calls that hold one of those credits
 * @calls_queued: calls that wait for a credit or for memory
 * @grant: calls that the peer may have in flight
 * @requests_held: the peer's calls that have not been answered
 * @shares_receives: its receive queue is the listener's shared one
 * @receive_bytes: memory in that queue's buffers
 * @pool: its MR pool's counters; the final ones once it has closed
 * @identified: the peer is rchunk 0.2 or later, so no copy of a repeated call runs late
 * @calls_abandoned: those of @calls_in_flight that were given up and have ended
 */
struct rchunk_conn_info {
	u32 id;
	bool connected;
	int error;
	char device[64];
	struct sockaddr_storage local;
	struct sockaddr_storage peer;
	u32 send_threshold;
	u32 recv_threshold;
	bool remote_invalidate;
	u32 credits;
	u32 calls_in_flight;
	u32 calls_queued;
	u32 grant;
	u32 requests_held;
	bool shares_receives;
	u32 receive_bytes;
	struct rchunk_pool_stats pool;
	bool identified;
	u32 calls_abandoned;
};

/**
 * rchunk_conn_query() - describe a connection
 * @conn: the connection
 * @info: filled in
 *
 * Context: Process or atomic.
 */
void rchunk_conn_query(struct rchunk_conn *conn, struct rchunk_conn_info *info);

/**
 * enum rchunk_counter - what a connection counts; sysfs has each, as in "calls_inline"
 * @RCHUNK_COUNT_CALLS: calls sent
 * @RCHUNK_COUNT_CALLS_INLINE: those with no chunk at all
 * @RCHUNK_COUNT_CALLS_READ_CHUNK: those with a payload in a Read chunk
 * @RCHUNK_COUNT_CALLS_WRITE_CHUNK: those that offered a Write chunk
 * @RCHUNK_COUNT_CALLS_LONG: Long Calls
 * @RCHUNK_COUNT_CALLS_REPLY_CHUNK: those that offered a Reply chunk
 * @RCHUNK_COUNT_CALLS_FAILED: accepted calls that ended with an error
 * @RCHUNK_COUNT_CALLS_REPEATED: times that a call was sent again after a reconnect
 * @RCHUNK_COUNT_CALLS_ABORTED: calls that ended with -ECONNABORTED
 * @RCHUNK_COUNT_CREDIT_WAITS: calls that queued, or were refused with -EAGAIN, for want of
 *	a credit or a connection, or behind others
 * @RCHUNK_COUNT_REQUESTS_RECEIVED: calls from the peer that had a sound header
 * @RCHUNK_COUNT_REPLIES: replies sent
 * @RCHUNK_COUNT_REPLIES_LONG: those that used a Reply chunk
 * @RCHUNK_COUNT_ERRORS_SENT: RDMA_ERROR messages sent
 * @RCHUNK_COUNT_ERRORS_RECEIVED: calls that the peer ended with one
 * @RCHUNK_COUNT_SEND_WRS: work requests posted to the send queue
 * @RCHUNK_COUNT_SEND_POSTS: calls of ib_post_send()
 * @RCHUNK_COUNT_SEND_COMPLETIONS: successful send-queue completions
 * @RCHUNK_COUNT_SEND_QUEUE_FULL: times that work had to wait for send-queue slots
 * @RCHUNK_COUNT_RECV_WRS: Receives posted
 * @RCHUNK_COUNT_RECV_POSTS: calls of ib_post_recv()
 * @RCHUNK_COUNT_BOUNCES: calls, pulls and replies that went through bounce pages
 * @RCHUNK_COUNT_FETCH_WAITS: fetches that waited for the byte budget
 * @RCHUNK_COUNT_ALLOCATIONS: allocations since the connection was made; its pool
 *	counts its own
 * @RCHUNK_COUNT_REFUSED: calls, pulls and replies refused as too large or invalid, and
 *	calls refused for a local error
 * @RCHUNK_COUNT_REFUSED_TOO_LARGE: those that were too large
 * @RCHUNK_COUNT_DROPS_SHORT: messages too short for a header
 * @RCHUNK_COUNT_DROPS_VERSION: messages of another protocol version
 * @RCHUNK_COUNT_DROPS_HEADER: messages with a faulty header
 * @RCHUNK_COUNT_DROPS_CHUNKS: messages with too many chunks; for a reverse call, any
 * @RCHUNK_COUNT_DROPS_SEGMENTS: messages with too many segments in a chunk
 * @RCHUNK_COUNT_DROPS_TOO_LARGE: calls longer than &rchunk_params.max_payload allows
 * @RCHUNK_COUNT_DROPS_UNEXPECTED: replies to no call, and calls to no service or to one
 *	that is stopping
 * @RCHUNK_COUNT_OVERRUNS: messages beyond the peer's credits
 * @RCHUNK_COUNT_STALLS: connections closed because the peer let a time limit pass
 * @RCHUNK_COUNT_PROBES: probes sent
 * @RCHUNK_COUNT_RECONNECTS: times that the connection was made again
 * @RCHUNK_COUNT_RECONNECTS_FAILED: attempts at that which failed
 * @RCHUNK_COUNT_BYTES_SENT: bytes of calls and replies sent, payloads included
 * @RCHUNK_COUNT_BYTES_RECEIVED: the same for those received
 * @RCHUNK_COUNT_CALLS_DETACHED: calls that were given up, and whose chunks were moved to
 *	memory of rchunk's
 * @RCHUNK_COUNT_REPEATS_HELD: requests that waited for an earlier copy to be put
 * @RCHUNK_COUNT_REQUESTS_UNSTARTED: requests that the consumer never saw, because their
 *	connection closed first
 * @RCHUNK_COUNT_CREDIT_QUERIES: times that an rchunk peer was asked for more credits
 * @RCHUNK_COUNT_MEMORY_WAITS: times that work was put off because an allocation or a DMA
 *	mapping failed
 * @RCHUNK_NR_COUNTERS: how many counters there are
 */
enum rchunk_counter {
	RCHUNK_COUNT_CALLS,
	RCHUNK_COUNT_CALLS_INLINE,
	RCHUNK_COUNT_CALLS_READ_CHUNK,
	RCHUNK_COUNT_CALLS_WRITE_CHUNK,
	RCHUNK_COUNT_CALLS_LONG,
	RCHUNK_COUNT_CALLS_REPLY_CHUNK,
	RCHUNK_COUNT_CALLS_FAILED,
	RCHUNK_COUNT_CALLS_REPEATED,
	RCHUNK_COUNT_CALLS_ABORTED,
	RCHUNK_COUNT_CREDIT_WAITS,
	RCHUNK_COUNT_REQUESTS_RECEIVED,
	RCHUNK_COUNT_REPLIES,
	RCHUNK_COUNT_REPLIES_LONG,
	RCHUNK_COUNT_ERRORS_SENT,
	RCHUNK_COUNT_ERRORS_RECEIVED,
	RCHUNK_COUNT_SEND_WRS,
	RCHUNK_COUNT_SEND_POSTS,
	RCHUNK_COUNT_SEND_COMPLETIONS,
	RCHUNK_COUNT_SEND_QUEUE_FULL,
	RCHUNK_COUNT_RECV_WRS,
	RCHUNK_COUNT_RECV_POSTS,
	RCHUNK_COUNT_BOUNCES,
	RCHUNK_COUNT_FETCH_WAITS,
	RCHUNK_COUNT_ALLOCATIONS,
	RCHUNK_COUNT_REFUSED,
	RCHUNK_COUNT_REFUSED_TOO_LARGE,
	RCHUNK_COUNT_DROPS_SHORT,
	RCHUNK_COUNT_DROPS_VERSION,
	RCHUNK_COUNT_DROPS_HEADER,
	RCHUNK_COUNT_DROPS_CHUNKS,
	RCHUNK_COUNT_DROPS_SEGMENTS,
	RCHUNK_COUNT_DROPS_TOO_LARGE,
	RCHUNK_COUNT_DROPS_UNEXPECTED,
	RCHUNK_COUNT_OVERRUNS,
	RCHUNK_COUNT_STALLS,
	RCHUNK_COUNT_PROBES,
	RCHUNK_COUNT_RECONNECTS,
	RCHUNK_COUNT_RECONNECTS_FAILED,
	RCHUNK_COUNT_BYTES_SENT,
	RCHUNK_COUNT_BYTES_RECEIVED,
	RCHUNK_COUNT_CALLS_DETACHED,
	RCHUNK_COUNT_REPEATS_HELD,
	RCHUNK_COUNT_REQUESTS_UNSTARTED,
	RCHUNK_COUNT_CREDIT_QUERIES,
	RCHUNK_COUNT_MEMORY_WAITS,
	RCHUNK_NR_COUNTERS
};

/**
 * rchunk_conn_counter() - read a counter
 * @conn: the connection
 * @counter: which
 *
 * Context: Process or atomic.
 * Return: its value.
 */
u64 rchunk_conn_counter(struct rchunk_conn *conn, enum rchunk_counter counter);

/**
 * rchunk_listen() - accept connections
 * @addr: IPv4 or IPv6 address, or a wildcard; port 0 picks a free one
 * @params: copied; they apply to each connection. They need &rchunk_ops.request,
 *	and may have no source, no replaces and no %RCHUNK_CONN_RECONNECT.
 *
 * Context: Process; sleeps.
 * Return: a listener, or ERR_PTR() of -ENODEV (no RDMA device has the address),
 * -EADDRINUSE, -EADDRNOTAVAIL, -EINVAL, -EAFNOSUPPORT or a local error.
 */
struct rchunk_listener *rchunk_listen(const struct sockaddr *addr,
				      const struct rchunk_params *params);

/**
 * rchunk_listener_drain() - stop listening, and let accepted requests finish
 * @listener: the listener; rchunk_unlisten() must still follow
 * @timeout_ms: how long to wait; 0 is not at all
 *
 * Calls that arrive from now on are dropped, except for probes. Each connection closes
 * once its requests have been answered or put, and the peer has the replies.
 *
 * Context: Process; sleeps. Not from a callback.
 * Return: 0 if every connection has closed, or -ETIMEDOUT.
 */
int rchunk_listener_drain(struct rchunk_listener *listener, u32 timeout_ms);

/**
 * rchunk_unlisten() - stop listening and close every accepted connection
 * @listener: freed here. No callback follows, but requests stay valid until put.
 *
 * Context: Process; sleeps. Not from a callback.
 */
void rchunk_unlisten(struct rchunk_listener *listener);

/**
 * rchunk_listener_address() - the address that a listener is bound to
 * @listener: the listener
 * @addr: filled in, with the port
 *
 * Context: Any.
 */
void rchunk_listener_address(const struct rchunk_listener *listener,
			     struct sockaddr_storage *addr);

/**
 * rchunk_listener_id() - a listener's name under /sys/kernel/rchunk/listeners/
 * @listener: the listener
 *
 * Context: Any.
 * Return: the id.
 */
u32 rchunk_listener_id(const struct rchunk_listener *listener);

/**
 * DOC: Calls
 *
 * A call is the consumer's own struct. Its message has up to %RCHUNK_MAX_PARTS (20)
 * parts, of which up to %RCHUNK_MAX_CHUNKS (8) are payloads.
 */

/**
 * enum rchunk_part_flags - what a part of a message is
 * @RCHUNK_PART_PAYLOAD: the bytes of an XDR opaque item that may be placed
 *	directly. Its length word belongs to the part before it. It has no
 *	padding; rchunk adds that where the wire needs it.
 * @RCHUNK_PART_STABLE: in a reply: these pages will be released, never
 *	rewritten. On siw this saves a copy.
 */
enum rchunk_part_flags {
	RCHUNK_PART_PAYLOAD	= 1 << 0,
	RCHUNK_PART_STABLE	= 1 << 1,
};

/**
 * struct rchunk_part - a piece of a message
 * @buf: its bytes. Memory that is not rchunk_buf_mappable() is copied.
 * @flags: &enum rchunk_part_flags
 */
struct rchunk_part {
	struct rchunk_buf buf;
	u32 flags;
};

/**
 * struct rchunk_msg - an RPC message, from its XID on
 * @parts: in order. The first holds at least the XID and the message type, and
 *	is no payload. Each payload, and the end, falls on a multiple of 4 bytes.
 * @nr_parts: up to %RCHUNK_MAX_PARTS, with up to %RCHUNK_MAX_CHUNKS payloads
 */
struct rchunk_msg {
	const struct rchunk_part *parts;
	unsigned int nr_parts;
};

/**
 * struct rchunk_result - room for a payload of the reply
 * @buf: large enough for the longest that the peer may send
 * @placed: out: @buf was offered as a Write chunk, so the payload is absent
 *	from the reply's stream. Otherwise it is in the stream and @buf is untouched.
 * @len: out: bytes that the peer placed
 */
struct rchunk_result {
	struct rchunk_buf buf;
	bool placed;
	u32 len;
};

/**
 * enum rchunk_form - how a call travelled; 0 is inline both ways
 * @RCHUNK_FORM_READ_CHUNK: the peer was to Read a payload
 * @RCHUNK_FORM_WRITE_CHUNK: the peer could Write a payload
 * @RCHUNK_FORM_LONG_CALL: the peer was to Read the call itself
 * @RCHUNK_FORM_REPLY_CHUNK: the peer could Write the reply itself
 * @RCHUNK_FORM_LONG_REPLY: and it did
 * @RCHUNK_FORM_REMOTE_INVALIDATE: the reply invalidated one of the call's keys
 * @RCHUNK_FORM_BOUNCED: a chunk was copied through bounce pages
 */
enum rchunk_form {
	RCHUNK_FORM_READ_CHUNK		= 1 << 0,
	RCHUNK_FORM_WRITE_CHUNK		= 1 << 1,
	RCHUNK_FORM_LONG_CALL		= 1 << 2,
	RCHUNK_FORM_REPLY_CHUNK		= 1 << 3,
	RCHUNK_FORM_LONG_REPLY		= 1 << 4,
	RCHUNK_FORM_REMOTE_INVALIDATE	= 1 << 5,
	RCHUNK_FORM_BOUNCED		= 1 << 6,
};

/**
 * enum rchunk_call_flags - options of a call
 * @RCHUNK_CALL_NOWAIT: refuse the call with -EAGAIN where it would queue for a
 *	credit or behind other calls. %RCHUNK_EVENT_SPACE follows.
 * @RCHUNK_CALL_REPEATABLE: it is safe to run twice. With %RCHUNK_CONN_RECONNECT it
 *	waits out a lost connection, and is sent again with the same XID. Other
 *	calls end, or are refused, while there is no connection. Unless the peer is
 *	&rchunk_conn_info.identified, it must also be safe to run after later calls.
 * @RCHUNK_CALL_MORE: another call follows at once, so this one may wait to be posted
 *	with it. If none does, it goes after a timer tick or two.
 */
enum rchunk_call_flags {
	RCHUNK_CALL_NOWAIT	= 1 << 0,
	RCHUNK_CALL_REPEATABLE	= 1 << 1,
	RCHUNK_CALL_MORE	= 1 << 2,
};

/* A callback that is due. Private to rchunk. */
struct rchunk_note {
	struct list_head entry;
	void (*run)(struct rchunk_note *note);
};

/**
 * struct rchunk_call - a call, in the consumer's memory; starts zeroed
 * @args: the call message. Its XID must differ from that of any call in flight.
 * @results: room for the reply's payloads, in order
 * @nr_results: up to %RCHUNK_MAX_CHUNKS
 * @reply_max: the longest that the reply can be, not counting those payloads
 * @reply_bufs: where a reply that is too long to come inline should go, with
 *	room for @reply_max and all results. If NULL, rchunk lends the memory.
 * @nr_reply_bufs: up to %RCHUNK_MAX_PARTS
 * @flags: &enum rchunk_call_flags
 * @timeout_ms: give the call up, as rchunk_call_cancel() does, this long after it
 *	is submitted; up to 24 hours (never)
 * @grace_ms: how long a call with chunks that was given up waits for its reply,
 *	before rchunk takes its memory back from the peer (1 s)
 * @done: the call has ended, with 0 or: -ENOTCONN (the connection closed before
 *	it was sent), -ECONNRESET (after; it may have run), -EPROTO (ERR_CHUNK,
 *	which is also the answer to too small a @reply_max or result),
 *	-EPROTONOSUPPORT (ERR_VERS), -ECANCELED or -ETIMEDOUT (given up),
 *	-EBADMSG (its reply was faulty, and no sound one followed),
 *	-ECONNABORTED (it was sent &rchunk_params.max_transmissions times, and each time the
 *	connection was lost), or an error of rchunk_call_submit()
 * @reply: out: the reply message, lent and writable until rchunk_call_release().
 *	NULL if it went to @reply_bufs.
 * @reply_len: out: its length
 * @form: out: &enum rchunk_form
 * @sent: out: it was sent, so it may have run even if it failed
 *
 * From submission until @done, the call, its arrays and all the memory that
 * they describe belong to rchunk.
 */
struct rchunk_call {
	struct rchunk_msg args;
	struct rchunk_result *results;
	unsigned int nr_results;
	u32 reply_max;
	const struct rchunk_buf *reply_bufs;
	unsigned int nr_reply_bufs;
	u32 flags;
	u32 timeout_ms;
	u32 grace_ms;
	void (*done)(struct rchunk_call *call, int status);

	void *reply;
	u32 reply_len;
	u32 form;
	bool sent;

	/* private: */
	struct {
		struct rchunk_note note;
		struct rchunk_conn *conn;
		struct rchunk_conn *owner;
		struct rchunk_slot *slot;
		struct rchunk_recv *recv;
		struct rchunk_block *block;
		struct completion *sync;
		__be32 xid;
		unsigned long deadline;
		struct rb_node timer;
		unsigned long due;
		int due_error;
		int state;
		int phase;
		int given_up;
		int status;
		u32 unmappable;
		u32 sends;
	} priv;
};

/**
 * rchunk_conn_next_xid() - draw an XID
 * @conn: the connection
 *
 * Context: Any.
 * Return: the next of a sequence that starts at random.
 */
__be32 rchunk_conn_next_xid(struct rchunk_conn *conn);

/**
 * rchunk_call_submit() - start a call
 * @conn: the connection
 * @call: new, released or failed
 * @gfp: if it does not allow sleeping, the connection's worker gets a call that
 *	must be bounced, or that needs MRs without &rchunk_limits.atomic_register
 *
 * Calls are sent in the order in which they were submitted.
 *
 * Context: Process, or atomic if @gfp allows.
 * Return: 0, and @call->done will run, perhaps already on another CPU. Or the
 * call is refused and it will not: -ENOTCONN, -EMSGSIZE, -EINVAL, -EBUSY (@call
 * is in use), -EEXIST (its XID is), -EAGAIN (%RCHUNK_CALL_NOWAIT), -EPERM (reverse
 * calls are not enabled), -ENOMEM (no memory or DMA mapping could be had), or -EIO
 * (registration failed).
 */
int __must_check rchunk_call_submit(struct rchunk_conn *conn, struct rchunk_call *call, gfp_t gfp);

/**
 * rchunk_call_sync() - make a call and wait for it to end
 * @conn: the connection
 * @call: as for rchunk_call_submit(); its done field is not used
 *
 * A fatal signal cancels the call, as rchunk_call_cancel() does. The wait is freezable.
 *
 * Context: Process; sleeps. Not from a callback of @conn.
 * Return: 0, or an error of rchunk_call_submit() or &rchunk_call.done.
 */
int rchunk_call_sync(struct rchunk_conn *conn, struct rchunk_call *call);

/**
 * rchunk_call_cancel() - give up on a call; its done function still runs
 * @conn: the connection
 * @call: a call that has been submitted. It may have ended, but must not be freed.
 *
 * The call ends at once with -ECANCELED if it has not been sent or has no chunks.
 * Otherwise the peer can reach its memory, so it ends as usual if the reply comes
 * within its grace. If not, rchunk moves its keys to memory of its own, and then ends
 * it. The peer can go on using the chunks, and the connection is not disturbed. That
 * needs a working link: one that stays silent is closed within 7 s of the grace's end.
 * With &rchunk_limits.no_local_invalidate no key can move, and the link is closed at once.
 *
 * A call that was sent keeps its credit and XID until the reply comes, and may still
 * run at the peer: see rchunk_conn_quiesce().
 *
 * Context: Process or atomic.
 */
void rchunk_call_cancel(struct rchunk_conn *conn, struct rchunk_call *call);

/**
 * rchunk_call_release() - give back the reply of a call that has ended
 * @call: the call. This is harmless if it failed, and may follow rchunk_close().
 *
 * Context: Process or atomic.
 */
void rchunk_call_release(struct rchunk_call *call);

/**
 * DOC: Requests
 *
 * A request is a call as its responder sees it. A pull, fetch or reply may end at once,
 * so unlike rchunk_call_submit() these say -EINPROGRESS when a callback will follow.
 */

/**
 * struct rchunk_read_chunk - bytes of a call that are still at the peer
 * @position: where they belong in the whole message; 0 for a Long Call
 * @len: how many; a peer may include the XDR padding
 */
struct rchunk_read_chunk {
	u32 position;
	u32 len;
};

/**
 * struct rchunk_request - a call from the peer; rchunk's memory, and read-only
 * @conn: its connection, valid as long as the request is
 * @xid: its XID
 * @data: the message less its Read chunks; writable. NULL for a Long Call.
 * @len: the length of that, also for a Long Call
 * @nr_reads: entries in @reads
 * @reads: its Read chunks, by position
 * @nr_writes: entries in @write_room
 * @write_room: bytes that each offered Write chunk can take
 * @reply_room: bytes that the Reply chunk can take; 0 if there is none
 * @private: &rchunk_params.request_private_size bytes for the consumer, not cleared
 *
 * A request takes one pull, fetch or reply at a time.
 */
struct rchunk_request {
	struct rchunk_conn *conn;
	__be32 xid;
	void *data;
	u32 len;
	unsigned int nr_reads;
	struct rchunk_read_chunk reads[RCHUNK_MAX_CHUNKS];
	unsigned int nr_writes;
	u32 write_room[RCHUNK_MAX_CHUNKS];
	u32 reply_room;
	void *private;
};

/**
 * typedef rchunk_request_done_t - a pull, fetch or reply has ended
 * @request: the request
 * @status: 0, -ECONNRESET, or an error of the function that started it
 */
typedef void (*rchunk_request_done_t)(struct rchunk_request *request, int status);

/**
 * rchunk_request_pull() - Read chunks into the consumer's memory
 * @request: the request
 * @sinks: one for each of &rchunk_request.reads; the array is copied. A sink
 *	gets as much of its chunk as it has room for, so an empty one skips it.
 * @done: runs when the sinks are the consumer's again. Required.
 * @gfp: if it does not allow sleeping, the connection's worker gets a pull that
 *	needs MRs without &rchunk_limits.atomic_register
 *
 * Context: Process, or atomic if @gfp allows.
 * Return: -EINPROGRESS, and @done will run. Otherwise it will not: 0 (there was
 * nothing to Read), -ENOTCONN, -EINVAL, -EBUSY, -EALREADY (the request has been
 * answered), -EMSGSIZE (it needs more than &rchunk_params.max_mrs), -ENOMEM or -EIO.
 */
int __must_check rchunk_request_pull(struct rchunk_request *request, const struct rchunk_buf *sinks,
				     rchunk_request_done_t done, gfp_t gfp);

/**
 * rchunk_request_fetch() - Read all chunks into rchunk's memory
 * @request: the request. Afterwards its data and len are the whole message, with
 *	padding, and it has no reads.
 * @done: runs when that is so, or on failure. Required.
 * @gfp: as for rchunk_request_pull()
 *
 * The message counts against the byte budgets until the request is put.
 * Requests past a budget wait in order.
 *
 * Context: Process, or atomic if @gfp allows.
 * Return: as for rchunk_request_pull().
 */
int __must_check rchunk_request_fetch(struct rchunk_request *request, rchunk_request_done_t done,
				      gfp_t gfp);

/**
 * rchunk_request_reply() - answer a request
 * @request: the request
 * @reply: the message, with the request's XID. Its parts and bytes must stay until
 *	the reply has ended. Its payloads take the Write chunks in order, and an empty
 *	one leaves its chunk unused. Any beyond the last chunk travel in the message.
 * @done: runs when the reply's memory is the consumer's again. Required.
 * @gfp: for any allocation
 *
 * Context: Process, or atomic if @gfp allows.
 * Return: -EINPROGRESS, and @done will run. Otherwise it will not: 0 (the reply
 * was copied and is on its way), -EMSGSIZE (it does not fit what the peer
 * offered, and the peer gets ERR_CHUNK), -ENOTCONN, -EINVAL, -EBUSY, -EALREADY
 * (answered already), or -ENOMEM or -EIO, which close the connection.
 */
int __must_check rchunk_request_reply(struct rchunk_request *request,
				      const struct rchunk_msg *reply, rchunk_request_done_t done,
				      gfp_t gfp);

/**
 * rchunk_request_reject() - answer with ERR_CHUNK: the chunks break the protocol
 * @request: the request
 *
 * Context: Process or atomic.
 * Return: 0, -ENOTCONN, -EBUSY or -EALREADY.
 */
int rchunk_request_reject(struct rchunk_request *request);

/**
 * rchunk_request_connected() - say whether a request's connection still stands
 * @request: the request
 *
 * A service that queues requests should put, unserved, one for which this is false.
 * Its caller has been told that the call failed, or will send it again.
 *
 * Context: Any.
 * Return: true until the connection starts to close.
 */
bool rchunk_request_connected(const struct rchunk_request *request);

/**
 * rchunk_request_put() - give a request back, answered or not
 * @request: the request; anything under way on it still runs to its end
 *
 * Context: Process or atomic.
 */
void rchunk_request_put(struct rchunk_request *request);

/**
 * DOC: The simple API
 *
 * A &struct rchunk_rpc is one exchange. A client puts arguments, calls, and gets
 * results; a handler gets arguments and puts results. The first error sticks:
 * later puts do nothing and later gets return zero, so one check at the end is
 * enough. All of it needs process context, and may sleep.
 */

/**
 * struct rchunk_auth - an ONC RPC credential; zeroed, it is AUTH_NONE
 * @flavor: its flavour: 0 for AUTH_NONE, 1 for AUTH_SYS
 * @len: bytes in @body, up to 400
 * @body: its XDR
 */
struct rchunk_auth {
	u32 flavor;
	u32 len;
	const void *body;
};

/**
 * struct rchunk_target - the program that a client calls
 * @program: program number
 * @version: version number
 * @cred: credential to send
 * @timeout_ms: each call's &rchunk_call.timeout_ms (none)
 * @grace_ms: and its &rchunk_call.grace_ms (1 s)
 */
struct rchunk_target {
	u32 program;
	u32 version;
	struct rchunk_auth cred;
	u32 timeout_ms;
	u32 grace_ms;
};

/**
 * rchunk_rpc_begin() - start a call
 * @conn: the connection
 * @target: the program
 * @procedure: procedure number
 *
 * Context: Process; sleeps.
 * Return: an exchange for rchunk_rpc_end(), or ERR_PTR() of -ENOMEM or -EINVAL.
 */
struct rchunk_rpc *rchunk_rpc_begin(struct rchunk_conn *conn, const struct rchunk_target *target,
				    u32 procedure);

/**
 * rchunk_rpc_expect() - say how long the results can be, without their payloads
 * @rpc: a client's exchange
 * @len: bytes; 512 if this is not called
 *
 * Context: Process.
 */
void rchunk_rpc_expect(struct rchunk_rpc *rpc, u32 len);

/**
 * rchunk_rpc_expect_payload() - name the memory for the next payload of the results
 * @rpc: a client's exchange
 * @buf: large enough for the longest that the peer may send
 *
 * Context: Process.
 */
void rchunk_rpc_expect_payload(struct rchunk_rpc *rpc, struct rchunk_buf buf);

/**
 * rchunk_rpc_set_repeatable() - mark the call as %RCHUNK_CALL_REPEATABLE
 * @rpc: a client's exchange
 *
 * Context: Process.
 */
void rchunk_rpc_set_repeatable(struct rchunk_rpc *rpc);

/**
 * rchunk_rpc_call() - send the call, wait for the reply and check its header
 * @rpc: a client's exchange
 *
 * Context: Process; sleeps. Not from a callback of its connection.
 * Return: the exchange's error: 0, an earlier one, one of rchunk_call_sync(),
 * -EPFNOSUPPORT (PROG_UNAVAIL), -ENOPROTOOPT (PROG_MISMATCH), -EOPNOTSUPP
 * (PROC_UNAVAIL), -EBADR (GARBAGE_ARGS), -EREMOTEIO (SYSTEM_ERR), -EPROTOTYPE
 * (RPC_MISMATCH), -EACCES (AUTH_ERROR) or -EBADMSG (the reply does not decode).
 */
int rchunk_rpc_call(struct rchunk_rpc *rpc);

/**
 * rchunk_rpc_form() - say how a client's call travelled
 * @rpc: the exchange, after rchunk_rpc_call()
 *
 * Context: Process.
 * Return: &enum rchunk_form.
 */
u32 rchunk_rpc_form(const struct rchunk_rpc *rpc);

/**
 * rchunk_rpc_sent() - say whether a client's call may have run, even if it failed
 * @rpc: the exchange, after rchunk_rpc_call()
 *
 * Context: Process.
 * Return: &rchunk_call.sent.
 */
bool rchunk_rpc_sent(const struct rchunk_rpc *rpc);

/**
 * rchunk_rpc_end() - free a client's exchange
 * @rpc: the exchange. A handler's is not freed, and gets the error -EINVAL.
 *
 * Context: Process.
 * Return: its error.
 */
int rchunk_rpc_end(struct rchunk_rpc *rpc);

/**
 * rchunk_rpc_error() - the first error of an exchange
 * @rpc: the exchange
 *
 * A handler checks this before it acts on its arguments.
 *
 * Context: Process.
 * Return: 0, -EBADMSG if a get failed to decode, or another errno.
 */
int rchunk_rpc_error(const struct rchunk_rpc *rpc);

/**
 * rchunk_xdr_put_u32() - encode an unsigned int
 * @rpc: the exchange
 * @value: the value
 *
 * Context: Process; sleeps.
 */
void rchunk_xdr_put_u32(struct rchunk_rpc *rpc, u32 value);

/**
 * rchunk_xdr_put_u64() - encode an unsigned hyper
 * @rpc: the exchange
 * @value: the value
 *
 * Context: Process; sleeps.
 */
void rchunk_xdr_put_u64(struct rchunk_rpc *rpc, u64 value);

/**
 * rchunk_xdr_put_fixed() - encode a fixed-length opaque, by copying it
 * @rpc: the exchange
 * @data: the bytes
 * @len: how many
 *
 * Context: Process; sleeps.
 */
void rchunk_xdr_put_fixed(struct rchunk_rpc *rpc, const void *data, u32 len);

/**
 * rchunk_xdr_put_opaque() - encode a variable-length opaque or a string, by copying it
 * @rpc: the exchange
 * @data: the bytes
 * @len: how many
 *
 * Context: Process; sleeps.
 */
void rchunk_xdr_put_opaque(struct rchunk_rpc *rpc, const void *data, u32 len);

/**
 * rchunk_xdr_put_payload() - encode a variable-length opaque that may be placed directly
 * @rpc: the exchange
 * @buf: the bytes. A client leaves them alone until rchunk_rpc_call() returns,
 *	and a handler until its rchunk_rpc_after_reply() function runs.
 *
 * Context: Process; sleeps.
 */
void rchunk_xdr_put_payload(struct rchunk_rpc *rpc, struct rchunk_buf buf);

/**
 * rchunk_xdr_get_u32() - decode an unsigned int
 * @rpc: the exchange
 *
 * Context: Process.
 * Return: the value, or 0 after an error.
 */
u32 rchunk_xdr_get_u32(struct rchunk_rpc *rpc);

/**
 * rchunk_xdr_get_u64() - decode an unsigned hyper
 * @rpc: the exchange
 *
 * Context: Process.
 * Return: the value, or 0 after an error.
 */
u64 rchunk_xdr_get_u64(struct rchunk_rpc *rpc);

/**
 * rchunk_xdr_get_fixed() - decode a fixed-length opaque
 * @rpc: the exchange
 * @len: its length
 *
 * Context: Process.
 * Return: its bytes, valid as long as the exchange is, or NULL after an error.
 */
const void *rchunk_xdr_get_fixed(struct rchunk_rpc *rpc, u32 len);

/**
 * rchunk_xdr_get_opaque() - decode a variable-length opaque or a string
 * @rpc: the exchange
 * @max: a longer one is an error
 * @len: set to its length, or to 0 after an error
 *
 * Context: Process.
 * Return: its bytes, unterminated and valid as long as the exchange is, or NULL
 * after an error.
 */
const void *rchunk_xdr_get_opaque(struct rchunk_rpc *rpc, u32 max, u32 *len);

/**
 * rchunk_xdr_peek_payload() - the length of the payload that comes next
 * @rpc: the exchange, which stays where it is
 *
 * The length has been checked against the bytes that the peer really offers,
 * so a handler may allocate for it.
 *
 * Context: Process.
 * Return: the length, or 0 after an error.
 */
u32 rchunk_xdr_peek_payload(struct rchunk_rpc *rpc);

/**
 * rchunk_xdr_get_payload() - decode a payload into the consumer's memory
 * @rpc: the exchange
 * @buf: where it goes; a longer payload is an error. A client passes what it gave
 *	to rchunk_rpc_expect_payload(). For a handler, a Read chunk is pulled here.
 *
 * Context: Process; sleeps.
 * Return: its length, or 0 after an error.
 */
u32 rchunk_xdr_get_payload(struct rchunk_rpc *rpc, struct rchunk_buf buf);

/**
 * typedef rchunk_handler_t - serve one procedure
 * @rpc: the exchange, at the first argument
 * @context: &rchunk_service.context
 *
 * Context: Process; may sleep.
 * Return: 0 to send the results. -EBADMSG sends GARBAGE_ARGS, -EACCES AUTH_ERROR, and
 * any other errno SYSTEM_ERR; -EINPROGRESS and positive values are reserved. An error
 * of the exchange's comes first. If that is -EPROTO or -EMSGSIZE, the peer gets ERR_CHUNK.
 */
typedef int (*rchunk_handler_t)(struct rchunk_rpc *rpc, void *context);

/**
 * rchunk_rpc_after_reply() - have a function run when a handler's reply has ended
 * @rpc: a handler's exchange. It takes one such function; any other runs at once,
 *	and gives the exchange the error -EINVAL.
 * @fn: runs once, in process context, whether or not the reply was sent
 * @arg: its argument
 *
 * Context: Process.
 */
void rchunk_rpc_after_reply(struct rchunk_rpc *rpc, void (*fn)(void *arg), void *arg);

/**
 * rchunk_rpc_conn() - the connection of an exchange
 * @rpc: the exchange
 *
 * Context: Process.
 * Return: the connection, valid as long as the exchange is.
 */
struct rchunk_conn *rchunk_rpc_conn(const struct rchunk_rpc *rpc);

/**
 * rchunk_rpc_cred() - the credential that a handler's caller claims
 * @rpc: a handler's exchange
 *
 * Context: Process.
 * Return: an AUTH_NONE or AUTH_SYS credential, unverified. The service refuses
 * other flavours.
 */
const struct rchunk_auth *rchunk_rpc_cred(const struct rchunk_rpc *rpc);

/**
 * struct rchunk_program - one version of an RPC program
 * @program: program number
 * @version: version number
 * @handlers: by procedure number, with gaps. rchunk answers procedure 0, NULL,
 *	unless it has a handler.
 * @nr_handlers: entries in @handlers
 */
struct rchunk_program {
	u32 program;
	u32 version;
	const rchunk_handler_t *handlers;
	unsigned int nr_handlers;
};

/**
 * struct rchunk_service - what a server offers
 * @programs: must outlive the server
 * @nr_programs: entries in @programs
 * @context: passed to handlers, @accept and @closed; also the first value of each
 *	connection's rchunk_conn_context()
 * @max_handlers: most that run at once for one connection (32). Each connection may
 *	always run one; for further ones they take turns at up to 512 places.
 * @accept: return an errno to refuse a peer; may sleep. Optional.
 * @closed: an accepted connection has closed, and its handlers and their
 *	rchunk_rpc_after_reply() functions have returned; may sleep. Optional.
 */
struct rchunk_service {
	const struct rchunk_program *programs;
	unsigned int nr_programs;
	void *context;
	u32 max_handlers;
	int (*accept)(struct rchunk_conn *conn, void *context);
	void (*closed)(struct rchunk_conn *conn, void *context);
};

/**
 * rchunk_serve() - listen, and dispatch calls to handlers
 * @addr: as for rchunk_listen()
 * @service: copied
 * @params: NULL for the defaults. The ops, context and request_private_size fields are
 *	the server's own and must be zero.
 *
 * Context: Process; sleeps.
 * Return: a server, or an error of rchunk_listen().
 */
struct rchunk_server *rchunk_serve(const struct sockaddr *addr,
				   const struct rchunk_service *service,
				   const struct rchunk_params *params);

/**
 * rchunk_server_listener() - a server's listener, for its address or to drain it
 * @server: the server
 *
 * Context: Any.
 * Return: the listener.
 */
struct rchunk_listener *rchunk_server_listener(const struct rchunk_server *server);

/**
 * rchunk_server_stop() - close a server's connections and wait for its handlers
 * @server: freed here
 *
 * Context: Process; sleeps. Not from a handler.
 */
void rchunk_server_stop(struct rchunk_server *server);

#endif /* _RDMA_RCHUNK_H */
