// SPDX-License-Identifier: GPL-2.0-only
/*
 * A large copy through a small window: modprobe rchunk_window address=192.0.2.1
 *
 * The client registers one piece of its buffer and sends the keys. The server
 * Writes the piece and says so, and the client releases it. One thread plays
 * both parts in turn.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/module.h>
#include <linux/sizes.h>
#include <linux/vmalloc.h>

#include "loopback.h"

#define WINDOW	SZ_8M

static char *address;
module_param(address, charp, 0444);
MODULE_PARM_DESC(address, "A local IP address of an RDMA device");

static ushort mib = 256;
module_param(mib, ushort, 0444);
MODULE_PARM_DESC(mib, "MiB to copy");

/* Both ends are on one machine. Between two, give this a byte order. */
struct offer {
	u64 offset;
	u32 len;
	u32 nr_segments;
	struct rchunk_segment segments[64];
};

static struct end client, server;
static DECLARE_COMPLETION(pool_changed);

static void wake(struct rchunk_waiter *waiter)
{
	complete(&pool_changed);
}

/* Map some memory, and register it if its role needs that. */
static int acquire(struct end *end, void *memory, u32 len, enum rchunk_role role,
		   struct rchunk_region **result)
{
	struct rchunk_buf buf = rchunk_buf_virt(memory, len);
	struct rchunk_chain chain = { .cqe = &ignored };
	struct rchunk_waiter waiter = { .wake = wake };
	struct rchunk_region *region;
	int err;

	region = rchunk_region_map(end->pool, &buf, 1, role, 0, GFP_KERNEL);
	if (IS_ERR(region))
		return PTR_ERR(region);
	*result = region;

	while ((err = rchunk_pool_get_mrs(end->pool, &region, 1, &waiter)) == -EAGAIN) {
		if (wait_for_completion_killable(&pool_changed)) {
			rchunk_pool_cancel_wait(end->pool, &waiter);
			return -EINTR;
		}
	}
	return err ?: rchunk_region_register(region, RCHUNK_IOVA_BASE, 0, &chain) ?:
	       end_post(end, &chain);
}

/* Take the memory back, even if @err says that the QP has failed. Returns the first error. */
static int release(struct end *end, struct rchunk_region *region, int err)
{
	struct rchunk_chain chain = { .cqe = &ignored };

	if (!region)
		return err;
	if (!err && end->limits.no_local_invalidate)
		return rchunk_region_revoke(region);
	if (!err) {
		rchunk_region_invalidate(region, &chain);
		err = end_post(end, &chain) ?: rchunk_region_unmap(region);
	}
	if (err) {
		ib_drain_qp(end->id->qp);
		rchunk_region_revoke(region);
	}
	return err;
}

static int send(struct end *end, struct ib_send_wr *wr)
{
	struct rchunk_chain chain = { .cqe = &ignored };

	rchunk_chain_add(&chain, wr);
	return end_post(end, &chain);
}

/* Carry the client's offer to the server. Neither side of that needs an MR. */
static int pass_offer(struct offer *from, struct offer *to)
{
	struct rchunk_region *source = NULL, *sink = NULL;
	struct ib_sge send_sge, recv_sge;
	struct ib_send_wr send_wr = { .opcode = IB_WR_SEND, .sg_list = &send_sge };
	struct ib_recv_wr recv_wr = { .sg_list = &recv_sge };
	int err;

	err = acquire(&server, to, sizeof(*to), RCHUNK_ROLE_LOCAL_SINK, &sink) ?:
	      rchunk_recv_add(&recv_wr, 1, sink, 0, sizeof(*to)) ?:
	      end_post_recv(&server, &recv_wr) ?:
	      acquire(&client, from, sizeof(*from), RCHUNK_ROLE_LOCAL_SOURCE, &source) ?:
	      rchunk_send_add(&send_wr, 1, source, 0, sizeof(*from)) ?:
	      send(&client, &send_wr) ?: end_wait_recv(&server);
	return release(&server, sink, release(&client, source, err));
}

/* The server's part: Write the piece, then send an empty message behind it. */
static int serve(const struct offer *offer, void *data, size_t size)
{
	struct rchunk_chain chain = { .cqe = &ignored };
	struct ib_send_wr done = { .opcode = IB_WR_SEND };
	struct rchunk_region *source = NULL;
	struct rchunk_rw *writes;
	int err;

	if (offer->nr_segments > ARRAY_SIZE(offer->segments) || offer->offset > size ||
	    offer->len > min_t(u64, size - offer->offset, WINDOW))
		return -EPROTO;
	err = acquire(&server, data + offer->offset, offer->len, RCHUNK_ROLE_LOCAL_SOURCE, &source);
	if (err)
		return release(&server, source, err);

	writes = rchunk_rw_build(&source, 1, offer->segments, offer->nr_segments, &chain,
				 GFP_KERNEL);
	if (IS_ERR(writes))
		return release(&server, source, PTR_ERR(writes));
	rchunk_chain_add(&chain, &done);
	err = end_post(&server, &chain);
	rchunk_rw_free(writes);
	return release(&server, source, err);
}

static int make_offer(struct offer *offer, const struct rchunk_region *sink, size_t offset, u32 len)
{
	unsigned int count = rchunk_region_nr_mrs(sink);

	if (count > ARRAY_SIZE(offer->segments))
		return -E2BIG;
	*offer = (struct offer){ offset, len, count };
	memcpy(offer->segments, rchunk_region_segments(sink), count * sizeof(*offer->segments));
	return 0;
}

static int copy(void *to, void *from, size_t size)
{
	struct offer *sent = kzalloc(sizeof(*sent), GFP_KERNEL);
	struct offer *received = kzalloc(sizeof(*received), GFP_KERNEL);
	int err = sent && received ? 0 : -ENOMEM;
	size_t offset;

	for (offset = 0; offset < size && !err; offset += WINDOW) {
		u32 len = min_t(size_t, size - offset, WINDOW);
		struct rchunk_region *sink = NULL;
		struct ib_recv_wr done = {};

		err = acquire(&client, to + offset, len, RCHUNK_ROLE_REMOTE_SINK, &sink) ?:
		      make_offer(sent, sink, offset, len) ?: end_post_recv(&client, &done) ?:
		      pass_offer(sent, received) ?: serve(received, from, size) ?:
		      end_wait_recv(&client);
		err = release(&client, sink, err);
	}
	kfree(sent);
	kfree(received);
	return err;
}

static int copy_and_verify(u64 *to, u64 *from, size_t size)
{
	struct rchunk_pool_stats stats;
	size_t i;
	int err;

	/* No two words are alike, and none is zero. */
	for (i = 0; i < size / sizeof(*from); i++)
		from[i] = ~(u64)i;

	err = copy(to, from, size);
	if (err)
		return err;
	if (memcmp(to, from, size))
		return -EILSEQ;

	rchunk_pool_query(client.pool, &stats);
	pr_info("%zu bytes copied and verified: registered_bytes_peak %llu, registrations %llu\n",
		size, stats.registered_bytes_peak, stats.registrations);
	return 0;
}

static int __init window_init(void)
{
	size_t size = array_size(mib, SZ_1M);
	u64 *from, *to;
	int err;

	if (!size)
		return -EINVAL;
	from = vmalloc(size);
	to = vzalloc(size);
	err = loopback_connect(address, &client, &server);
	if (!err)
		err = from && to ? copy_and_verify(to, from, size) : -ENOMEM;
	end_close(&client);
	end_close(&server);
	vfree(from);
	vfree(to);
	return err;
}

static void __exit window_exit(void)
{
}

module_init(window_init);
module_exit(window_exit);

MODULE_DESCRIPTION("rchunk example: a large copy through a small window");
MODULE_LICENSE("GPL");
