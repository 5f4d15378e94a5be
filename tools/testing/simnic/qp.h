/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _SIMNIC_QP_H
#define _SIMNIC_QP_H

#include <linux/sizes.h>

#include "rq.h"
#include "sq.h"

#define SIMNIC_FIRST_QP		2
#define SIMNIC_LAST_QP		0xffffff
#define SIMNIC_PACKET		SZ_16K

/*
 * A QP's engine is a work item, which runs its send queue and plays the other QP's responder
 * too. An engine holds one responder_lock at a time: the peer's, or its own QP's to flush that.
 */
struct simnic_qp {
	struct ib_qp ib;
	struct simnic_device *device;
	u32 number;			/* among all devices' QPs */
	refcount_t ref;			/* of the consumer, and of other engines */
	struct completion unused;
	struct ib_qp_cap cap;
	bool signals_all;

	struct simnic_sq sq;
	struct simnic_rq own_rq;
	struct simnic_rq *rq;		/* that, or a shared one */

	/* The engine's. */
	struct delayed_work engine;
	void *packet;
	bool flushed;
	u32 rnr_naks;			/* of the first entry */
	unsigned long silent_since;	/* when the peer first failed to answer that, or 0 */

	/* Held while a peer's request is carried out, and to change what is below. */
	struct mutex responder_lock;
	enum ib_qp_state state;		/* can change to IB_QPS_ERR without the lock */
	struct ib_qp_attr attr;
	bool heard;
};

/* How a work request ended, or else when it is to be tried again. */
struct simnic_outcome {
	enum { SIMNIC_ENDED, SIMNIC_NO_ANSWER, SIMNIC_NOT_READY } kind;
	enum ib_wc_status status;
	u8 rnr_timer;
};

static inline struct simnic_qp *simnic_qp_of(struct ib_qp *ib)
{
	return container_of(ib, struct simnic_qp, ib);
}

static inline enum ib_qp_state simnic_qp_state(const struct simnic_qp *qp)
{
	return READ_ONCE(qp->state);
}

static inline bool simnic_qp_listens(const struct simnic_qp *qp)
{
	enum ib_qp_state state = simnic_qp_state(qp);

	return (state == IB_QPS_RTR || state == IB_QPS_RTS) && simnic_device_has_link(qp->device);
}

/* qp.c */
extern const struct ib_device_ops simnic_qp_ops;
struct simnic_qp *simnic_qp_get(u32 number);
struct simnic_qp *simnic_qp_get_gsi(const union ib_gid *gid);
void simnic_qp_put(struct simnic_qp *qp);
void simnic_qp_event(struct simnic_qp *qp, enum ib_event_type type);
void simnic_qp_fail(struct simnic_qp *qp);
void simnic_qp_fail_all(struct simnic_device *device);

/* engine.c */
void simnic_engine_init(struct simnic_qp *qp);
void simnic_engine_ring(struct simnic_qp *qp);
void simnic_engine_wake(struct simnic_qp *qp);
int simnic_engines_init(void);
void simnic_engines_exit(void);

/* responder.c */
struct simnic_outcome simnic_respond(struct simnic_qp *responder, struct simnic_qp *requester,
				     const struct simnic_wqe *wqe);
enum ib_wc_status simnic_wqe_read(struct simnic_qp *qp, const struct simnic_wqe *wqe, u32 offset,
				  void *packet, u32 len);
enum ib_wc_status simnic_recv_write(struct simnic_qp *qp, const struct simnic_recv *recv,
				    u32 offset, void *packet, u32 len);
void simnic_recv_complete(struct simnic_qp *qp, const struct simnic_recv *recv, struct ib_wc *wc);

/* datagram.c */
extern const struct ib_device_ops simnic_ah_ops;
const struct simnic_route *simnic_ah_route(struct ib_ah *ib);
enum ib_wc_status simnic_datagram_send(struct simnic_qp *qp, const struct simnic_wqe *wqe);

#endif /* _SIMNIC_QP_H */
