// SPDX-License-Identifier: GPL-2.0-only
/*
 * simnic_scenes.ko plays a scene when its name is written to the parameter "play", and fails the
 * write if that goes wrong. The two ends are on the first and the last of simnic's devices.
 */

#include <linux/delay.h>
#include <linux/module.h>
#include <rdma/ib_cache.h>

#include "stage.h"

#define STAGE_PATIENCE	(30 * HZ)
/* With the two tries, a peer that does not answer is given up after about 2 s. */
#define STAGE_TIMEOUT	18

#define stage_wait(condition) ({					\
	unsigned long __deadline = jiffies + STAGE_PATIENCE;		\
	bool __met;							\
									\
	while (!(__met = (condition)) && time_before(jiffies, __deadline))\
		usleep_range(500, 1000);				\
	__met;								\
})

static DEFINE_MUTEX(stage_lock);
static struct ib_device *stage_devices[2];

struct ib_sge stage_sge(const struct end *end, u32 offset, u32 len)
{
	return (struct ib_sge){ end->addr + offset, len, end->pd->local_dma_lkey };
}

int stage_receive(struct end *end, struct ib_sge sge)
{
	struct ib_recv_wr wr = { .sg_list = &sge, .num_sge = 1 };

	return end->srq ? ib_post_srq_recv(end->srq, &wr, NULL) : ib_post_recv(end->qp, &wr, NULL);
}

/* @key is the peer's, for a Read, a Write or a Send With Invalidate. */
int stage_transfer(struct end *end, enum ib_wr_opcode opcode, struct ib_sge sge, u64 iova, u32 key)
{
	struct ib_rdma_wr wr = {
		.wr = {
			.opcode = opcode, .send_flags = IB_SEND_SIGNALED, .sg_list = &sge,
			.num_sge = 1, .ex.invalidate_rkey = key,
		},
		.remote_addr = iova,
		.rkey = key,
	};

	return ib_post_send(end->qp, &wr.wr, NULL);
}

int stage_send(struct end *end, struct ib_sge sge)
{
	return stage_transfer(end, IB_WR_SEND, sge, 0, 0);
}

int stage_invalidate(struct end *end, u32 key)
{
	return stage_transfer(end, IB_WR_LOCAL_INV, (struct ib_sge){}, 0, key);
}

/* Map that much of the end's memory into its MR, with an iova in the page at STAGE_IOVA. */
bool stage_map(struct end *end, u32 offset, u32 len)
{
	struct scatterlist sg;

	sg_init_table(&sg, 1);
	sg_dma_address(&sg) = end->addr + offset;
	sg_dma_len(&sg) = len;
	if (!check(ib_map_mr_sg(end->mr, &sg, 1, NULL, PAGE_SIZE) == 1))
		return false;
	end->mr->iova = STAGE_IOVA + offset % PAGE_SIZE;
	return true;
}

int stage_post_registration(struct end *end, int access)
{
	struct ib_reg_wr wr = {
		.wr = { .opcode = IB_WR_REG_MR, .send_flags = IB_SEND_SIGNALED },
		.mr = end->mr,
		.access = access,
	};

	ib_update_fast_reg_key(end->mr, ib_inc_rkey(end->mr->rkey));
	wr.key = end->mr->rkey;
	return ib_post_send(end->qp, &wr.wr, NULL);
}

/* Register all of the end's memory at STAGE_IOVA. */
bool stage_register(struct end *end, int access)
{
	return stage_map(end, 0, STAGE_BYTES) && check(!stage_post_registration(end, access)) &&
	       check(stage_await(end) == IB_WC_SUCCESS);
}

/* Returns the status of the next completion, or -ETIMEDOUT. */
int stage_await(struct end *end)
{
	return stage_wait(ib_poll_cq(end->cq, 1, &end->wc) == 1) ? end->wc.status : -ETIMEDOUT;
}

bool stage_await_event(struct end *end, enum ib_event_type type)
{
	return stage_wait(test_bit(type, &end->events));
}

bool stage_set_state(struct end *end, enum ib_qp_state state)
{
	struct ib_qp_attr attr = { .qp_state = state };

	return !ib_modify_qp(end->qp, &attr, IB_QP_STATE);
}

/* This also gives the CPU what the device has written. */
void stage_unmap(struct end *end)
{
	if (end->addr)
		ib_dma_unmap_single(end->device, end->addr, STAGE_BYTES, DMA_BIDIRECTIONAL);
	end->addr = 0;
}

static void stage_interrupt(struct ib_cq *cq, void *context)
{
	struct end *end = context;

	end->interrupt_cpu = smp_processor_id();
	if (in_hardirq())
		atomic_inc_return(&end->interrupts);
}

static void stage_event(struct ib_event *event, void *context)
{
	set_bit(event->event, &((struct end *)context)->events);
}

static int stage_create_queues(struct end *end, const struct scene *scene)
{
	struct ib_srq_init_attr srq = { .attr = { .max_wr = STAGE_DEPTH, .max_sge = 1 } };
	struct ib_cq_init_attr cq = {
		.cqe = scene->cqes ?: 2 * STAGE_DEPTH,
		.comp_vector = end->device->num_comp_vectors - 1,
	};
	struct ib_qp_init_attr qp = {
		.cap = { STAGE_DEPTH, STAGE_DEPTH, STAGE_SGES, 1 },
		.event_handler = stage_event,
		.qp_context = end,
		.qp_type = IB_QPT_RC,
		.sq_sig_type = IB_SIGNAL_REQ_WR,
	};

	end->cq = ib_create_cq(end->device, stage_interrupt, NULL, end, &cq);
	if (IS_ERR(end->cq))
		return PTR_ERR(end->cq);
	end->srq = scene->shared ? ib_create_srq(end->pd, &srq) : NULL;
	if (IS_ERR(end->srq))
		return PTR_ERR(end->srq);

	if (end->device->ops.driver_id != RDMA_DRIVER_HFI1)
		qp.cap.max_inline_data = STAGE_INLINE;
	qp.send_cq = end->cq;
	qp.recv_cq = end->cq;
	qp.srq = end->srq;
	end->qp = ib_create_qp(end->pd, &qp);
	return PTR_ERR_OR_ZERO(end->qp);
}

static int stage_open(struct end *end, const struct scene *scene, u8 seed)
{
	u64 addr;
	u32 i;

	end->memory = kmalloc(STAGE_BYTES, GFP_KERNEL);
	if (!end->memory)
		return -ENOMEM;
	for (i = 0; i < STAGE_BYTES; i++)
		end->memory[i] = seed + i % 127;
	addr = ib_dma_map_single(end->device, end->memory, STAGE_BYTES, DMA_BIDIRECTIONAL);
	if (ib_dma_mapping_error(end->device, addr))
		return -ENOMEM;
	end->addr = addr;

	end->pd = ib_alloc_pd(end->device, 0);
	if (IS_ERR(end->pd))
		return PTR_ERR(end->pd);
	end->mr = ib_alloc_mr(end->pd, scene->gaps ? IB_MR_TYPE_SG_GAPS : IB_MR_TYPE_MEM_REG,
			      STAGE_BYTES / PAGE_SIZE);
	return PTR_ERR_OR_ZERO(end->mr) ?: stage_create_queues(end, scene);
}

static void stage_close(struct end *end)
{
	if (!IS_ERR_OR_NULL(end->qp))
		ib_destroy_qp(end->qp);
	if (!IS_ERR_OR_NULL(end->srq))
		ib_destroy_srq(end->srq);
	if (!IS_ERR_OR_NULL(end->cq))
		ib_destroy_cq(end->cq);
	if (!IS_ERR_OR_NULL(end->mr))
		ib_dereg_mr(end->mr);
	if (!IS_ERR_OR_NULL(end->pd))
		ib_dealloc_pd(end->pd);
	stage_unmap(end);
	kfree(end->memory);
}

/* The address is that of the QP's own port, since simnic finds a peer by its number alone. */
static int stage_connect(struct end *end, struct end *peer, const struct scene *scene)
{
	struct ib_qp_attr attr = {
		.qp_access_flags = STAGE_RIGHTS, .port_num = 1, .path_mtu = IB_MTU_1024,
		.dest_qp_num = peer->qp->qp_num, .max_dest_rd_atomic = 1, .max_rd_atomic = 1,
		.min_rnr_timer = 14, .rnr_retry = scene->rnr_retry, .retry_cnt = 1,
		.timeout = STAGE_TIMEOUT, .ah_attr.type = RDMA_AH_ATTR_TYPE_ROCE,
	};
	static const int masks[] = {
		[IB_QPS_INIT] = IB_QP_PKEY_INDEX | IB_QP_PORT | IB_QP_ACCESS_FLAGS,
		[IB_QPS_RTR] = IB_QP_AV | IB_QP_PATH_MTU | IB_QP_DEST_QPN | IB_QP_RQ_PSN |
			       IB_QP_MAX_DEST_RD_ATOMIC | IB_QP_MIN_RNR_TIMER,
		[IB_QPS_RTS] = IB_QP_TIMEOUT | IB_QP_RETRY_CNT | IB_QP_RNR_RETRY | IB_QP_SQ_PSN |
			       IB_QP_MAX_QP_RD_ATOMIC,
	};
	union ib_gid gid;
	int err = rdma_query_gid(end->device, 1, 0, &gid);

	rdma_ah_set_port_num(&attr.ah_attr, 1);
	rdma_ah_set_grh(&attr.ah_attr, &gid, 0, 0, 1, 0);
	for (attr.qp_state = IB_QPS_INIT; attr.qp_state <= IB_QPS_RTS && !err; attr.qp_state++)
		err = ib_modify_qp(end->qp, &attr, IB_QP_STATE | masks[attr.qp_state]);
	return err;
}

static int stage_play(const struct scene *scene)
{
	struct end a = { stage_devices[0] }, b = { stage_devices[1] ?: a.device };
	int err;

	if (!a.device)
		return -ENODEV;
	err = stage_open(&a, scene, 1) ?: stage_open(&b, scene, 129);
	if (!err && !scene->unconnected)
		err = stage_connect(&a, &b, scene) ?: stage_connect(&b, &a, scene);
	if (!err && !scene->play(&a, &b))
		err = -EBADE;
	stage_close(&a);
	stage_close(&b);
	return err;
}

static const struct scene *stage_find(const struct scene *scene, const char *name)
{
	for (; scene->name; scene++)
		if (sysfs_streq(name, scene->name))
			return scene;
	return NULL;
}

static int stage_set_play(const char *name, const struct kernel_param *param)
{
	const struct scene *scene = stage_find(mistake_scenes, name) ?:
				    stage_find(traffic_scenes, name);
	int err;

	if (!scene)
		return -ENOENT;
	mutex_lock(&stage_lock);
	err = stage_play(scene);
	mutex_unlock(&stage_lock);
	return err;
}

static const struct kernel_param_ops stage_play_ops = { .set = stage_set_play };
module_param_cb(play, &stage_play_ops, NULL, 0200);
MODULE_PARM_DESC(play, "Write the name of a scene to play it");

static int stage_add_device(struct ib_device *device)
{
	if (!strstarts(device->node_desc, "simnic"))
		return -EOPNOTSUPP;
	mutex_lock(&stage_lock);
	stage_devices[!!stage_devices[0]] = device;
	mutex_unlock(&stage_lock);
	return 0;
}

static void stage_remove_device(struct ib_device *device, void *data)
{
	unsigned int i;

	mutex_lock(&stage_lock);
	for (i = 0; i < ARRAY_SIZE(stage_devices); i++)
		if (stage_devices[i] == device)
			stage_devices[i] = NULL;
	mutex_unlock(&stage_lock);
}

static struct ib_client stage_client = {
	.name	= "simnic_scenes",
	.add	= stage_add_device,
	.remove	= stage_remove_device,
};

module_driver(stage_client, ib_register_client, ib_unregister_client);

MODULE_DESCRIPTION("Scenes that test simnic");
MODULE_LICENSE("GPL");
