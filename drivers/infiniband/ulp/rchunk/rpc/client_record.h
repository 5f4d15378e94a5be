/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _RCHUNK_RPC_CLIENT_RECORD_H
#define _RCHUNK_RPC_CLIENT_RECORD_H

#include <linux/kref.h>
#include <linux/rbtree.h>
#include <linux/spinlock.h>

#include "wire/private_data.h"

struct rchunk_incoming;
struct rchunk_session;

/* How a request stands to other copies of its call. Under the record's lock. */
enum rchunk_copy {
	RCHUNK_COPY_CURRENT,		/* in no record: its connection is the latest */
	RCHUNK_COPY_EARLIER,		/* a later connection has replaced its own */
	RCHUNK_COPY_HELD,		/* a repeat, until its earlier copies are put */
	RCHUNK_COPY_RELEASED,		/* they have been, and the session's worker is due */
};

/* What this kernel knows of one channel of one client. Each of its sessions holds it. */
struct rchunk_client_record {
	struct kref ref;
	struct hlist_node entry;

	spinlock_t lock;		/* all below; taken before a connection's */
	struct rchunk_identity identity;	/* with the latest generation */
	struct rchunk_session *session;	/* of that generation, or NULL; not held */
	struct rb_root copies;		/* the earlier and the held requests, by XID */
	u32 nr_earlier;
	u32 nr_sessions;
};

/* It names the set of records, and so is new each time that the module is loaded. */
extern struct rchunk_identity rchunk_server_identity;

void rchunk_records_init(void);
struct rchunk_client_record *rchunk_record_advance(const struct rchunk_identity *identity);
void rchunk_record_attach(struct rchunk_client_record *record, struct rchunk_session *session);
void rchunk_record_detach(struct rchunk_session *session);
void rchunk_record_put(struct rchunk_client_record *record);

bool rchunk_record_hold_repeat(struct rchunk_incoming *in);
void rchunk_record_forget(struct rchunk_incoming *in);
void rchunk_record_resume(struct rchunk_session *session);
void rchunk_record_abort(struct rchunk_session *session);

/* How many requests of the client's earlier connections have yet to be put. */
static inline u32 rchunk_record_nr_earlier(const struct rchunk_client_record *record)
{
	return record ? READ_ONCE(record->nr_earlier) : 0;
}

#endif /* _RCHUNK_RPC_CLIENT_RECORD_H */
