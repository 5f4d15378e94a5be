/* SPDX-License-Identifier: GPL-2.0-only */
/* Driving rchunk's end of a connection, through the consumer's puppet. */
#ifndef PEER_PUPPET_H
#define PEER_PUPPET_H

#include <sys/socket.h>

#include "bytes.h"
#include "scripted_ioctl.h"

struct puppet {
	struct puppet *next;
	int file;
	enum puppet_role role;
	struct sockaddr_storage address;
	u32 nr_taken;
};

/* A call for rchunk to make, to ECHO. Only what is marked as a payload may be reduced. */
struct call_plan {
	u32 xid;			/* 0 for a fresh one */
	struct bytes args[PUPPET_MAX_PARTS];
	u32 results[PUPPET_MAX_RESULTS];	/* room for each, ending at a 0 */
	u32 reply_max;			/* 0 for a short reply */
	u32 grace_ms;
	bool repeatable;
	bool gaps;			/* see struct puppet_call */
	bool simple;			/* through the simple API, with no args */
};

struct call {
	struct puppet *puppet;
	u32 number;
	u32 xid;
	int refusal;			/* what rchunk_call_submit() returned */
	struct bytes whole;		/* the message before reduction */
	struct bytes results[PUPPET_MAX_RESULTS];	/* the caller's memory, guarded */

	/* Once it has ended */
	struct puppet_outcome outcome;
	struct bytes reply;
};

struct request {
	struct puppet *puppet;
	u32 number;
	u32 xid;
};

struct puppet *puppet_start(enum puppet_role role, const struct sockaddr_storage *address,
			    const struct puppet_params *params);
void close_puppets(void);
struct puppet_state puppet_state(struct puppet *puppet);
struct puppet_conn puppet_conn(struct puppet *puppet, u32 conn);
int puppet_enable_reverse(struct puppet *puppet, u32 conn);

struct call *puppet_call(struct puppet *puppet, u32 conn, const struct call_plan *plan);
void cancel(struct call *call);
bool has_ended(struct call *call);

/* Wait for the call to end, and return its status. */
int outcome(struct call *call);

/* Wait for the next request, which should have this XID. */
struct request take_request(struct puppet *puppet, u32 xid);
struct bytes request_data(struct request request);

/* Of the request's last fetch or reply; -EINPROGRESS while that is under way. */
int request_status(struct request request);
void start_fetch(struct request request);
struct bytes fetch(struct request request);

/* Reply with these results. Returns 0 if the reply was started. */
#define respond(request, ...)	puppet_reply(request, LIST(__VA_ARGS__))
int puppet_reply(struct request request, const struct bytes *results);

#endif
