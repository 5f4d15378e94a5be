/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef BENCH_VERBS_LINK_H
#define BENCH_VERBS_LINK_H

#include <rdma/ib_verbs.h>
#include <rdma/rdma_cm.h>

#include "contender.h"

/* The longest payload that travels in the Send, as it does with rchunk's defaults. */
#define VERBS_INLINE	SZ_4K

struct verbs_msg {
	__be64 iova;
	__be32 key;
	__be32 len;
	__be32 slot;
	__be32 op;
	u8 payload[];
};

struct verbs_buf {
	struct ib_cqe cqe;
	union {
		struct ib_send_wr send;
		struct ib_recv_wr recv;
	};
	struct ib_sge sge;
	struct verbs_msg *msg;
	u32 number;
};

/* One thread, or the CQ's handler, makes all of a link's Sends. So it has no lock. */
struct verbs_link {
	void (*receive)(struct verbs_link *link, const struct verbs_msg *msg, struct ib_wc *wc);
	void (*failed)(struct verbs_link *link);
	struct rdma_cm_id *id;
	struct ib_pd *pd;
	struct ib_cq *cq;
	struct completion event;
	bool established;
	int error;

	bool iwarp;
	bool siw;			/* TCP keeps reading what an unsignalled request sent */
	u32 send_sges, read_sges;
	struct ib_cqe ignored;

	struct verbs_buf *sends;
	u32 nr_sends, sent, retired, quiet;
	struct ib_send_wr *chain, **chain_end;

	struct verbs_buf *recvs;
	u32 nr_recvs, nr_spare;
	struct ib_recv_wr *spare;
};

int verbs_link_connect(struct verbs_link *link, const struct bench_setup *setup);
int verbs_link_prepare(struct verbs_link *link, struct rdma_cm_id *id,
		       const struct bench_setup *setup);
int verbs_link_accept(struct verbs_link *link, const struct rdma_conn_param *request);
void verbs_link_stop(struct verbs_link *link);
void verbs_link_free(struct verbs_link *link);
void verbs_link_fail(struct verbs_link *link, int error);

struct verbs_buf *verbs_send_get(struct verbs_link *link);
void verbs_send_add(struct verbs_link *link, struct verbs_buf *buf, u32 payload, bool signalled);
void verbs_post(struct verbs_link *link);

static inline void verbs_chain_add(struct verbs_link *link, struct ib_send_wr *wr)
{
	*link->chain_end = wr;
	link->chain_end = &wr->next;
}

#endif
