/* SPDX-License-Identifier: GPL-2.0-only */
/* What the scenes of simnic's own test share: two QPs, their memory, and short ways to use them. */
#ifndef _SIMNIC_STAGE_H
#define _SIMNIC_STAGE_H

#include <rdma/ib_verbs.h>

#define STAGE_BYTES	(16 * PAGE_SIZE)
#define STAGE_DEPTH	8
#define STAGE_SGES	4
#define STAGE_INLINE	32
#define STAGE_IOVA	0x123400000000ULL
#define STAGE_RIGHTS	(IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_READ | IB_ACCESS_REMOTE_WRITE)

struct end {
	struct ib_device *device;
	struct ib_pd *pd;
	struct ib_cq *cq;
	struct ib_srq *srq;
	struct ib_qp *qp;
	struct ib_mr *mr;
	u8 *memory;			/* starts with a pattern of this end's */
	u64 addr;			/* of that, or 0 while it is not mapped */
	struct ib_wc wc;		/* the last that was polled */
	atomic_t interrupts;		/* that came in hard interrupt context */
	int interrupt_cpu;
	unsigned long events;		/* a bit for each enum ib_event_type */
};

/* A scene returns whether all went as it expected. The zeroes give the usual stage. */
struct scene {
	const char *name;
	bool (*play)(struct end *a, struct end *b);
	u32 cqes;
	u8 rnr_retry;
	bool shared;
	bool gaps;
	bool unconnected;
};

#define SCENE(function, ...)	{ .name = #function, .play = function, __VA_ARGS__ }

extern const struct scene mistake_scenes[], traffic_scenes[];

#define check(condition) ({								\
	bool __holds = (condition);							\
											\
	if (!__holds)									\
		pr_err("simnic_scenes: %s:%d: untrue: %s\n", __func__, __LINE__, #condition);\
	__holds;									\
})

struct ib_sge stage_sge(const struct end *end, u32 offset, u32 len);
int stage_receive(struct end *end, struct ib_sge sge);
int stage_transfer(struct end *end, enum ib_wr_opcode opcode, struct ib_sge sge, u64 iova, u32 key);
int stage_send(struct end *end, struct ib_sge sge);
int stage_invalidate(struct end *end, u32 key);
bool stage_map(struct end *end, u32 offset, u32 len);
int stage_post_registration(struct end *end, int access);
bool stage_register(struct end *end, int access);
int stage_await(struct end *end);
bool stage_await_event(struct end *end, enum ib_event_type type);
bool stage_set_state(struct end *end, enum ib_qp_state state);
void stage_unmap(struct end *end);

#endif /* _SIMNIC_STAGE_H */
