/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The puppet: a consumer that does only what the scripted peer tells it, so that
 * one program in user space scripts both ends. Each open of its file is one
 * connection or listener, which ends when the file is closed.
 *
 * The puppet's messages and results lie in memory that the peer lends it, so the
 * peer sees whatever happens to them. Connections, calls and requests are each
 * numbered from 0.
 */
#ifndef CONSUMER_SCRIPTED_IOCTL_H
#define CONSUMER_SCRIPTED_IOCTL_H

#include <linux/ioctl.h>
#include <linux/types.h>

#define PUPPET_MAX_PARTS	20
#define PUPPET_MAX_RESULTS	8

/*
 * The RPC program of PUPPET_SERVE and of a simple call. The arguments of ECHO, and
 * its results, are an opaque<> that must stay in the stream, an opaque<> that may
 * be placed directly, and an unsigned int.
 */
#define PUPPET_PROGRAM		0x20008167
#define PUPPET_VERSION		3
#define PUPPET_ECHO		1

enum puppet_role {
	PUPPET_CONNECT,
	PUPPET_LISTEN,
	PUPPET_SERVE,
};

/* Each sets the field or flag of that name in struct rchunk_params. */
struct puppet_params {
	__u32 no_remote_invalidate;
	__u32 mixed_chunks;
	__u32 reconnect;
	__u32 null_first;
	__u32 inline_size;
	__u32 credits;
	__u32 reverse_credits;
	__u32 max_payload;
	__u32 fetch_bytes;
	__u32 listener_fetch_bytes;
	__u32 max_conns;
	__u32 shared_receives;
	__u32 connect_timeout_ms;
	__u32 stall_timeout_ms;
	__u32 probe_ms;
	__u32 reconnect_ms;
	__u32 max_transmissions;
};

struct puppet_start {
	__aligned_u64 memory;
	__u32 memory_len;
	__u32 role;
	struct puppet_params params;
	__u8 address[128];		/* a listener fills in its port */
};

struct puppet_state {
	__s32 connect_status;		/* -EINPROGRESS until rchunk_connect() returns */
	__u32 conns;
	__u32 requests;
	__u32 echoes;			/* times that ECHO ran on sound arguments */
};

/* What sysfs cannot show once an accepted connection has closed. */
struct puppet_conn {
	__u32 number;
	__u32 id;
	__s32 error;
	__u32 stalls;
	__u32 overruns;
	__u32 receive_bytes;
};

struct puppet_part {
	__u32 offset;
	__u32 len;
	__u32 is_payload;
};

struct puppet_message {
	__u32 nr_parts;
	struct puppet_part parts[PUPPET_MAX_PARTS];
};

/* A simple call is an ECHO of nothing, which expects one result. */
struct puppet_call {
	__u32 number;			/* out */
	__u32 conn;
	__u32 simple;
	__u32 repeatable;
	__u32 gaps;			/* every word of the first result lies on its first */
	__u32 reply_max;
	__u32 grace_ms;
	__u32 nr_results;
	struct puppet_part results[PUPPET_MAX_RESULTS];
	struct puppet_message args;
};

/* Where to copy a message, if it fits; len becomes its length. */
struct puppet_copy {
	__aligned_u64 to;
	__u32 len;
};

struct puppet_outcome {
	__u32 number;
	__s32 status;			/* -EINPROGRESS until the call ends */
	__u32 was_connected;		/* when it did */
	__u32 placed[PUPPET_MAX_RESULTS];
	__u32 lens[PUPPET_MAX_RESULTS];
	struct puppet_copy reply;
};

struct puppet_request {
	__u32 number;
	__s32 status;			/* of its last fetch or reply, or -EINPROGRESS */
	struct puppet_copy data;	/* empty while it is busy, and once answered */
};

struct puppet_reply {
	__u32 number;
	struct puppet_message message;
};

/* Each fails with the error of the rchunk function behind it. */
#define PUPPET_START		_IOWR('p', 0, struct puppet_start)
#define PUPPET_GET_STATE	_IOR('p', 1, struct puppet_state)
#define PUPPET_GET_CONN		_IOWR('p', 2, struct puppet_conn)
#define PUPPET_ENABLE_REVERSE	_IOW('p', 3, __u32)
#define PUPPET_CALL		_IOWR('p', 4, struct puppet_call)
#define PUPPET_CANCEL		_IOW('p', 5, __u32)
#define PUPPET_GET_OUTCOME	_IOWR('p', 6, struct puppet_outcome)
#define PUPPET_GET_REQUEST	_IOWR('p', 7, struct puppet_request)
#define PUPPET_FETCH		_IOW('p', 8, __u32)
#define PUPPET_REPLY		_IOW('p', 9, struct puppet_reply)

#endif
