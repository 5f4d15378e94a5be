// SPDX-License-Identifier: GPL-2.0-only
/*
 * The floor: the fewest work requests that do each operation correctly, with no
 * protocol, between two ends that trust each other.
 *
 *			client		server
 *	up to 4 KiB	Send		Send
 *	read		REG_MR, Send	Writes, Send With Invalidate
 *	write		REG_MR, Send	Reads; then Send With Invalidate
 *	write, iWARP	REG_MR, Send	REG_MR, Read With Invalidate; then the same
 *
 * The client maps and registers its buffer for each call. The server maps its store once.
 * On siw it also registers it once, so that a read is one Write.
 */

#include <linux/slab.h>
#include <net/net_namespace.h>

#include "verbs_link.h"

#define VERBS_MAX_RUNS	(BENCH_MAX_SIZE / PAGE_SIZE)

struct verbs_key {
	struct ib_mr *mr;
	struct ib_reg_wr reg;
};

struct verbs_slot {
	const struct bench_buffer *buffer;
	struct sg_table table;
	struct verbs_key target;	/* that the peer reaches */
	struct verbs_key source;	/* of a server's Writes, on siw */
	bool mapped;
	enum dma_data_direction direction;

	struct bench_call *call;	/* a client's, while it is in flight */
	struct ib_cqe pulled;		/* a server's, with the key to invalidate then */
	u32 key;
};

struct verbs_end {
	struct verbs_link link;
	const struct bench_setup *setup;
	struct verbs_server *server;
	struct list_head entry;
	struct ib_rdma_wr wrs[VERBS_MAX_RUNS];
	struct ib_sge sges[VERBS_MAX_RUNS];
	struct verbs_slot slots[];
};

struct verbs_server {
	const struct bench_setup *setup;
	struct rdma_cm_id *id;
	struct mutex lock;		/* guards @ends */
	struct list_head ends;
	struct work_struct reaper;
};

static struct verbs_end *verbs_end_of(struct verbs_link *link)
{
	return container_of(link, struct verbs_end, link);
}

static void *verbs_inline_data(const struct verbs_slot *slot)
{
	return page_address(slot->buffer->pages[0]);
}

static int verbs_map(struct verbs_end *end, struct verbs_slot *slot,
		     enum dma_data_direction direction)
{
	int err = ib_dma_map_sgtable_attrs(end->link.pd->device, &slot->table, direction, 0);

	slot->direction = direction;
	slot->mapped = !err;
	return err;
}

static void verbs_unmap(struct verbs_end *end, struct verbs_slot *slot)
{
	if (slot->mapped)
		ib_dma_unmap_sgtable_attrs(end->link.pd->device, &slot->table, slot->direction, 0);
	slot->mapped = false;
}

/* Registers as many of the slot's entries as hold @len bytes. */
static int verbs_register(struct verbs_end *end, struct verbs_slot *slot, struct verbs_key *key,
			  u32 len, int access)
{
	int nents = slot->table.nents;
	struct ib_mr *mr = key->mr;
	struct scatterlist *sg;

	if (len < slot->buffer->len)
		for (nents = 0, sg = slot->table.sgl; len; nents++, sg = sg_next(sg))
			len -= min(len, sg_dma_len(sg));
	if (ib_map_mr_sg(mr, slot->table.sgl, nents, NULL, PAGE_SIZE) != nents)
		return -EIO;
	ib_update_fast_reg_key(mr, ib_inc_rkey(mr->rkey));
	key->reg = (struct ib_reg_wr){
		.wr.opcode = IB_WR_REG_MR, .mr = mr, .key = mr->rkey, .access = access
	};
	key->reg.wr.wr_cqe = &end->link.ignored;
	verbs_chain_add(&end->link, &key->reg.wr);
	return 0;
}

static int verbs_key_init(struct verbs_end *end, struct verbs_key *key, u32 pages)
{
	struct ib_pd *pd = end->link.pd;
	struct ib_mr *mr = ib_alloc_mr(pd, IB_MR_TYPE_MEM_REG,
				       min(pages, pd->device->attrs.max_fast_reg_page_list_len));

	if (!IS_ERR(mr))
		key->mr = mr;
	return PTR_ERR_OR_ZERO(mr);
}

static int verbs_slot_init(struct verbs_end *end, struct verbs_slot *slot,
			   const struct bench_buffer *buffer)
{
	int err;

	slot->buffer = buffer;
	if (buffer->len <= VERBS_INLINE)
		return 0;
	err = sg_alloc_table_from_pages(&slot->table, buffer->pages, buffer->nr_pages, 0,
					buffer->len, GFP_KERNEL);
	if (!err && (!end->server || end->link.iwarp))
		err = verbs_key_init(end, &slot->target, buffer->nr_pages);
	if (err || !end->server)
		return err;
	if (end->link.siw)
		err = verbs_key_init(end, &slot->source, buffer->nr_pages);
	return err ?: verbs_map(end, slot, DMA_BIDIRECTIONAL);
}

static int verbs_slots_init(struct verbs_end *end)
{
	int err = 0;
	u32 i;

	for (i = 0; i < end->setup->depth && !err; i++)
		err = verbs_slot_init(end, &end->slots[i], &end->setup->buffers[i]);
	return err;
}

static struct verbs_end *verbs_end_alloc(const struct bench_setup *setup)
{
	struct verbs_end *end = kvzalloc(struct_size(end, slots, setup->depth), GFP_KERNEL);

	if (end)
		end->setup = setup;
	return end;
}

static void verbs_close(void *handle)
{
	struct verbs_end *end = handle;
	struct verbs_slot *slot;

	verbs_link_stop(&end->link);
	for (slot = end->slots; slot < end->slots + end->setup->depth; slot++) {
		if (slot->target.mr)
			ib_dereg_mr(slot->target.mr);
		if (slot->source.mr)
			ib_dereg_mr(slot->source.mr);
		verbs_unmap(end, slot);
		sg_free_table(&slot->table);
	}
	verbs_link_free(&end->link);
	kvfree(end);
}

/* The client */

static void verbs_call_end(struct verbs_slot *slot, int status)
{
	struct bench_call *call = xchg(&slot->call, NULL);

	if (call)
		bench_call_done(call, status);
}

static void verbs_client_failed(struct verbs_link *link)
{
	struct verbs_end *end = verbs_end_of(link);
	u32 i;

	for (i = 0; i < end->setup->depth; i++)
		verbs_call_end(&end->slots[i], link->error);
}

static bool verbs_invalidated(const struct verbs_slot *slot, const struct ib_wc *wc)
{
	return wc->wc_flags & IB_WC_WITH_INVALIDATE &&
	       wc->ex.invalidate_rkey == slot->target.mr->rkey;
}

static void verbs_take_reply(struct verbs_link *link, const struct verbs_msg *msg, struct ib_wc *wc)
{
	struct verbs_end *end = verbs_end_of(link);
	struct verbs_slot *slot = &end->slots[be32_to_cpu(msg->slot) % end->setup->depth];
	u32 len = wc->byte_len - sizeof(*msg);

	if (len > slot->buffer->len || (slot->mapped && !verbs_invalidated(slot, wc))) {
		verbs_link_fail(link, -EPROTO);
		return;
	}
	if (len)
		memcpy(verbs_inline_data(slot), msg->payload, len);
	verbs_unmap(end, slot);
	verbs_call_end(slot, 0);
}

static int verbs_offer(struct verbs_end *end, struct verbs_slot *slot, struct verbs_msg *msg,
		       bool reads)
{
	int access = reads ? IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_WRITE : IB_ACCESS_REMOTE_READ;
	int err = verbs_map(end, slot, reads ? DMA_FROM_DEVICE : DMA_TO_DEVICE) ?:
		  verbs_register(end, slot, &slot->target, slot->buffer->len, access);

	msg->iova = cpu_to_be64(slot->target.mr->iova);
	msg->key = cpu_to_be32(slot->target.mr->rkey);
	return err;
}

static int verbs_send_call(struct verbs_end *end, struct verbs_slot *slot, struct bench_call *call)
{
	struct verbs_buf *buf = verbs_send_get(&end->link);
	u32 len = slot->buffer->len, payload = 0;
	int err;

	if (!buf)
		return -ENOBUFS;
	*buf->msg = (struct verbs_msg){
		.len = cpu_to_be32(len),
		.slot = cpu_to_be32(call->slot),
		.op = cpu_to_be32(call->op),
	};
	if (len > VERBS_INLINE) {
		err = verbs_offer(end, slot, buf->msg, call->op == BENCH_READ);
		if (err)
			return err;
	} else if (call->op == BENCH_WRITE) {
		payload = len;
		memcpy(buf->msg->payload, verbs_inline_data(slot), len);
	}
	verbs_send_add(&end->link, buf, payload, false);
	if (!call->more)
		verbs_post(&end->link);
	return 0;
}

static int verbs_submit(void *handle, struct bench_call *call)
{
	struct verbs_end *end = handle;
	struct verbs_slot *slot = &end->slots[call->slot];
	int err;

	/* Pairs with the cmpxchg() in verbs_link_fail(): one of the two ends the call. */
	smp_store_mb(slot->call, call);
	err = READ_ONCE(end->link.error) ?: verbs_send_call(end, slot, call);
	if (err) {
		verbs_link_fail(&end->link, err);
		verbs_call_end(slot, err);
	}
	return 0;
}

static void verbs_abort(void *handle)
{
	verbs_link_fail(&((struct verbs_end *)handle)->link, -EINTR);
}

static void *verbs_connect(const struct bench_setup *setup)
{
	struct verbs_end *end = verbs_end_alloc(setup);
	int err;

	if (!end)
		return ERR_PTR(-ENOMEM);
	end->link.receive = verbs_take_reply;
	end->link.failed = verbs_client_failed;
	err = verbs_link_connect(&end->link, setup) ?: verbs_slots_init(end);
	if (err) {
		verbs_close(end);
		return ERR_PTR(err);
	}
	return end;
}

/* The server */

/* A reply behind Writes is signalled, since only that gives their source back. */
static void verbs_reply(struct verbs_end *end, struct verbs_slot *slot, u32 payload,
			bool invalidates, bool signalled)
{
	struct verbs_buf *buf = verbs_send_get(&end->link);

	if (!buf)
		return;
	buf->msg->slot = cpu_to_be32(slot - end->slots);
	if (payload)
		memcpy(buf->msg->payload, verbs_inline_data(slot), payload);
	if (invalidates) {
		buf->send.opcode = IB_WR_SEND_WITH_INV;
		buf->send.ex.invalidate_rkey = slot->key;
	}
	verbs_send_add(&end->link, buf, payload, signalled);
	verbs_post(&end->link);
}

/* Chain Reads or Writes, each with as many SGEs as it can take. Returns the last. */
static struct ib_send_wr *verbs_transfer(struct verbs_end *end, struct verbs_slot *slot,
					 enum ib_wr_opcode opcode, u64 iova, u32 len)
{
	struct verbs_link *link = &end->link;
	u32 max_sges = opcode == IB_WR_RDMA_READ ? link->read_sges : link->send_sges;
	struct scatterlist *sg = slot->table.sgl;
	struct ib_rdma_wr *wr = end->wrs;
	struct ib_sge *sge = end->sges;

	for (; len; wr++) {
		*wr = (struct ib_rdma_wr){
			.wr.wr_cqe = &link->ignored,
			.wr.sg_list = sge,
			.wr.opcode = opcode,
			.remote_addr = iova,
			.rkey = slot->key,
		};
		for (; len && wr->wr.num_sge < max_sges; sge++, sg = sg_next(sg)) {
			sge->addr = sg_dma_address(sg);
			sge->length = min(sg_dma_len(sg), len);
			sge->lkey = link->pd->local_dma_lkey;
			wr->wr.num_sge++;
			iova += sge->length;
			len -= sge->length;
		}
		verbs_chain_add(link, &wr->wr);
	}
	return &wr[-1].wr;
}

/* Chain one Read or Write of an MR's first @len bytes. */
static struct ib_send_wr *verbs_transfer_mr(struct verbs_end *end, struct verbs_slot *slot,
					    struct ib_mr *mr, enum ib_wr_opcode opcode, u64 iova,
					    u32 len)
{
	end->sges[0] = (struct ib_sge){ mr->iova, len, mr->lkey };
	end->wrs[0] = (struct ib_rdma_wr){
		.wr.wr_cqe = &end->link.ignored,
		.wr.sg_list = end->sges,
		.wr.num_sge = 1,
		.wr.opcode = opcode,
		.wr.ex.invalidate_rkey = mr->lkey,
		.remote_addr = iova,
		.rkey = slot->key,
	};
	verbs_chain_add(&end->link, &end->wrs[0].wr);
	return &end->wrs[0].wr;
}

/* An iWARP Read has one sink, which the peer must be allowed to write. */
static struct ib_send_wr *verbs_read_into_mr(struct verbs_end *end, struct verbs_slot *slot,
					     u64 iova, u32 len)
{
	if (verbs_register(end, slot, &slot->target, len,
			   IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_WRITE))
		return NULL;
	return verbs_transfer_mr(end, slot, slot->target.mr, IB_WR_RDMA_READ_WITH_INV, iova, len);
}

/* TCP would keep reading what siw sends unsignalled. */
static void verbs_push(struct verbs_end *end, struct verbs_slot *slot, u64 iova, u32 len)
{
	struct verbs_key *source = &slot->source;
	struct ib_send_wr *wr;

	if (!source->mr) {
		verbs_transfer(end, slot, IB_WR_RDMA_WRITE, iova, len);
	} else if (source->reg.mr || !verbs_register(end, slot, source, slot->buffer->len, 0)) {
		wr = verbs_transfer_mr(end, slot, source->mr, IB_WR_RDMA_WRITE, iova, len);
		wr->send_flags = IB_SEND_SIGNALED;
	} else {
		verbs_link_fail(&end->link, -EIO);
		return;
	}
	verbs_reply(end, slot, 0, true, true);
}

static void verbs_pulled(struct ib_cq *cq, struct ib_wc *wc)
{
	if (wc->status != IB_WC_SUCCESS)
		verbs_link_fail(cq->cq_context, -ECONNRESET);
	else
		verbs_reply(verbs_end_of(cq->cq_context),
			    container_of(wc->wr_cqe, struct verbs_slot, pulled), 0, true, false);
}

static void verbs_pull(struct verbs_end *end, struct verbs_slot *slot, u64 iova, u32 len)
{
	struct ib_send_wr *last = end->link.iwarp ? verbs_read_into_mr(end, slot, iova, len) :
				  verbs_transfer(end, slot, IB_WR_RDMA_READ, iova, len);

	if (!last) {
		verbs_link_fail(&end->link, -EIO);
		return;
	}
	slot->pulled.done = verbs_pulled;
	last->wr_cqe = &slot->pulled;
	last->send_flags = IB_SEND_SIGNALED;
	verbs_post(&end->link);
}

static void verbs_take_call(struct verbs_link *link, const struct verbs_msg *msg, struct ib_wc *wc)
{
	struct verbs_end *end = verbs_end_of(link);
	struct verbs_slot *slot = &end->slots[be32_to_cpu(msg->slot) % end->setup->depth];
	bool reads = msg->op == cpu_to_be32(BENCH_READ);
	u32 len = be32_to_cpu(msg->len);

	slot->key = be32_to_cpu(msg->key);
	if (len > slot->buffer->len) {
		verbs_link_fail(link, -EPROTO);
	} else if (len <= VERBS_INLINE) {
		if (len && !reads)
			memcpy(verbs_inline_data(slot), msg->payload, len);
		verbs_reply(end, slot, reads ? len : 0, false, false);
	} else if (reads) {
		verbs_push(end, slot, be64_to_cpu(msg->iova), len);
	} else {
		verbs_pull(end, slot, be64_to_cpu(msg->iova), len);
	}
}

static void verbs_reap(struct work_struct *work)
{
	struct verbs_server *server = container_of(work, struct verbs_server, reaper);
	struct verbs_end *end, *next;
	LIST_HEAD(failed);

	mutex_lock(&server->lock);
	list_for_each_entry_safe(end, next, &server->ends, entry)
		if (READ_ONCE(end->link.error))
			list_move(&end->entry, &failed);
	mutex_unlock(&server->lock);

	list_for_each_entry_safe(end, next, &failed, entry)
		verbs_close(end);
}

static void verbs_server_failed(struct verbs_link *link)
{
	queue_work(system_long_wq, &verbs_end_of(link)->server->reaper);
}

static int verbs_listener_event(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	struct verbs_server *server = id->context;
	struct verbs_end *end;
	int err;

	if (event->event != RDMA_CM_EVENT_CONNECT_REQUEST)
		return 0;
	end = verbs_end_alloc(server->setup);
	if (!end)
		return -ENOMEM;
	end->server = server;
	end->link.receive = verbs_take_call;
	end->link.failed = verbs_server_failed;

	mutex_lock(&server->lock);
	list_add(&end->entry, &server->ends);
	err = verbs_link_prepare(&end->link, id, server->setup) ?: verbs_slots_init(end) ?:
	      verbs_link_accept(&end->link, &event->param.conn);
	if (err)
		verbs_link_fail(&end->link, err);
	mutex_unlock(&server->lock);
	return 0;
}

static void verbs_stop(void *handle)
{
	struct verbs_server *server = handle;
	struct verbs_end *end;

	rdma_destroy_id(server->id);
	mutex_lock(&server->lock);
	list_for_each_entry(end, &server->ends, entry)
		verbs_link_fail(&end->link, -ESHUTDOWN);
	mutex_unlock(&server->lock);
	queue_work(system_long_wq, &server->reaper);
	flush_work(&server->reaper);
	cancel_work_sync(&server->reaper);
	kfree(server);
}

static void *verbs_serve(const struct bench_setup *setup)
{
	struct verbs_server *server = kzalloc(sizeof(*server), GFP_KERNEL);
	struct rdma_cm_id *id;
	int err;

	if (!server)
		return ERR_PTR(-ENOMEM);
	server->setup = setup;
	mutex_init(&server->lock);
	INIT_LIST_HEAD(&server->ends);
	INIT_WORK(&server->reaper, verbs_reap);

	id = rdma_create_id(&init_net, verbs_listener_event, server, RDMA_PS_TCP, IB_QPT_RC);
	if (IS_ERR(id)) {
		kfree(server);
		return id;
	}
	server->id = id;
	err = rdma_bind_addr(id, (struct sockaddr *)&setup->addr) ?: rdma_listen(id, 16);
	if (err) {
		verbs_stop(server);
		return ERR_PTR(err);
	}
	return server;
}

const struct bench_contender bench_verbs = {
	.name = "verbs",
	.serve = verbs_serve,
	.stop = verbs_stop,
	.connect = verbs_connect,
	.abort = verbs_abort,
	.close = verbs_close,
	.submit = verbs_submit,
};
