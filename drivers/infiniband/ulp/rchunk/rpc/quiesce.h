/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _RCHUNK_RPC_QUIESCE_H
#define _RCHUNK_RPC_QUIESCE_H

#include "wire/private_data.h"

struct rchunk_conn;
struct rchunk_session;

/* A handle's connections that were lost with calls unanswered. Under its lock. */
struct rchunk_losses {
	u64 count;
	u64 settled;			/* the server has finished with these, or cannot say */
	u8 server[RCHUNK_ID_SIZE];	/* that had the others */
	int error;			/* why a server could not say */
};

void rchunk_quiesce_lost(struct rchunk_session *session);
void rchunk_quiesce_opened(struct rchunk_session *session);
void rchunk_quiesce_confirmed(struct rchunk_conn *conn);

#endif /* _RCHUNK_RPC_QUIESCE_H */
