/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _RCHUNK_CONN_LINK_H
#define _RCHUNK_CONN_LINK_H

#include <linux/kref.h>
#include <rdma/rdma_cm.h>

#include "conn/recvq.h"
#include "conn/send.h"
#include "conn/sendq.h"
#include "counters.h"
#include "log.h"

struct rchunk_link;

enum rchunk_link_state {
	RCHUNK_LINK_NEW,
	RCHUNK_LINK_RESOLVING,		/* the worker is to start that */
	RCHUNK_LINK_RESOLVED,		/* the worker is to connect */
	RCHUNK_LINK_REQUESTED,		/* the worker is to accept */
	RCHUNK_LINK_CONNECTING,
	RCHUNK_LINK_ESTABLISHED,	/* the worker is to tell the owner */
	RCHUNK_LINK_CONNECTED,
	RCHUNK_LINK_CLOSING,		/* the worker is to tear down */
	RCHUNK_LINK_CLOSED,
	RCHUNK_LINK_STATES
};

/* The owner's side. The first five run in the link's worker, in this order. */
struct rchunk_link_ops {
	/* The PD and QP exist; the next step is rdma_connect() or rdma_accept(). */
	int (*open)(struct rchunk_link *link);
	int (*established)(struct rchunk_link *link);
	/* These three run however far the link got. First, stop using it. */
	void (*stop)(struct rchunk_link *link);
	/* The QP is gone and no completion follows. Free what is on the PD. */
	void (*fenced)(struct rchunk_link *link);
	void (*closed)(struct rchunk_link *link);

	/* Softirq: a message, which the owner gives to rchunk_recv_put() in time. */
	void (*receive)(struct rchunk_link *link, struct rchunk_recv *recv);
	/* Atomic: rchunk_send_get() failed, and is worth another try. */
	void (*space)(struct rchunk_link *link);
	/* Any context: the last reference is gone. */
	void (*release)(struct rchunk_link *link);
};

struct rchunk_link_config {
	u32 id;				/* for traces and the log */
	struct rchunk_counters __percpu *counters;
	struct rchunk_srq_set *srqs;	/* or NULL; must outlive the link */
	struct workqueue_struct *wq;	/* for the link's worker */
	bool memalloc;			/* setting up may use the memory reserves */
	u32 send_wrs;
	u32 recv_wrs;
	u32 least_share;		/* of a shared receive queue */
	unsigned long connect_timeout;
	unsigned long stall_timeout;
	const void *private_data;
	u8 private_data_len;
	u8 tos;
};

/* A round trip to the peer's device, behind all earlier work. The owner sets @answered. */
struct rchunk_ping {
	struct ib_cqe answered;
	struct ib_rdma_wr wr;
	struct ib_sge sge;
};

/* One reliable connection: an rdma_cm id and a QP, with a CQ of its own. */
struct rchunk_link {
	struct kref ref;
	const struct rchunk_link_ops *ops;
	struct rchunk_link_config config;
	bool passive;
	struct net *net;		/* of one that connects */
	const struct sockaddr *source;
	const struct sockaddr *peer;

	spinlock_t state_lock;		/* the next three; taken in hard interrupts */
	enum rchunk_link_state state;
	int error;			/* set once, on entering CLOSING */
	struct task_struct *connector;	/* is inside rdma_connect() */
	struct list_head connector_entry;
	struct work_struct work;

	struct rdma_cm_id *id;
	struct rchunk_limits limits;
	struct ib_pd *pd;
	struct ib_cq *cq;
	struct ib_qp *qp;
	u32 inline_size;		/* the longest Send that goes with IB_SEND_INLINE */
	struct rchunk_sendq sendq;
	struct rchunk_recvq *recvq;
	struct rchunk_recvq_member member;
	bool shares_recvq;
	bool accepted;			/* rdma_cm has reported the connection */
	bool heard;			/* a message has arrived */

	u8 reads_out;
	u8 reads_in;
	u8 peer_data_len;
	u8 peer_data[U8_MAX];

	/* watchdog.c */
	struct delayed_work watchdog;
	struct delayed_work flush;
	unsigned long born;
	struct ib_rdma_wr nudge;
	unsigned int nudges_left;

	/* qp.c */
	struct ib_cqe drain_cqe;
	struct completion drained;
	struct completion last_receive;
};

void rchunk_link_init(struct rchunk_link *link, const struct rchunk_link_ops *ops,
		      const struct rchunk_link_config *config);
void rchunk_link_connect(struct rchunk_link *link, struct net *net, const struct sockaddr *source,
			 const struct sockaddr *peer);
void rchunk_link_accept(struct rchunk_link *link, struct rdma_cm_id *id,
			const struct rdma_conn_param *request);
void rchunk_link_fail(struct rchunk_link *link, int error);
void rchunk_link_fail_wc(struct rchunk_link *link, const char *queue, enum ib_wc_status status);
void rchunk_link_ping(struct rchunk_link *link, struct rchunk_ping *ping);
void rchunk_link_put(struct rchunk_link *link);

static inline void rchunk_link_get(struct rchunk_link *link)
{
	kref_get(&link->ref);
}

static inline bool rchunk_link_failed(const struct rchunk_link *link)
{
	return READ_ONCE(link->error);
}

#define rchunk_link_warn(link, ...)	rchunk_warn((link)->config.id, __VA_ARGS__)

/* siw refuses work as soon as the peer has gone, which is no fault of this end's. */
static inline void rchunk_link_warn_post(struct rchunk_link *link, const char *queue, int err)
{
	if (err != -ENOTCONN && !rchunk_link_failed(link))
		rchunk_link_warn(link, "cannot post to the %s queue: %pe", queue, ERR_PTR(err));
}

#endif /* _RCHUNK_CONN_LINK_H */
