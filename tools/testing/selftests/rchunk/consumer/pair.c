// SPDX-License-Identifier: GPL-2.0-only
/*
 * A connection in plain rdma_cm and verbs, and regions on it.
 */
#include <net/net_namespace.h>

#include "options.h"
#include "pair.h"
#include "test.h"

#define SEND_WRS	256
#define RECV_WRS	4
#define TIMEOUT_MS	60000

static void ignore(struct ib_cq *cq, struct ib_wc *wc)
{
}

/* If a work request fails, so does the last of its chain. */
static struct ib_cqe ignored = { .done = ignore };

struct rchunk_chain empty_chain(void)
{
	return (struct rchunk_chain){ .cqe = &ignored };
}

static void completed(struct ib_cq *cq, struct ib_wc *wc)
{
	struct outcome *outcome = container_of(wc->wr_cqe, struct outcome, cqe);

	outcome->wc = *wc;
	complete(&outcome->done);
	test_progress();
}

static void outcome_init(struct outcome *outcome)
{
	outcome->cqe.done = completed;
	init_completion(&outcome->done);
}

static bool succeeds(struct outcome *outcome)
{
	require(await(try_wait_for_completion(&outcome->done)));
	return outcome->wc.status == IB_WC_SUCCESS;
}

bool end_post(struct end *end, struct rchunk_chain *chain)
{
	if (!chain->count)
		return true;
	chain->last->send_flags |= IB_SEND_SIGNALED;
	chain->last->wr_cqe = &end->sent.cqe;
	require(expect_eq(ib_post_send(end->id->qp, chain->first, NULL), 0));
	return succeeds(&end->sent);
}

void end_post_recv(struct end *end, struct ib_recv_wr *wr)
{
	wr->wr_cqe = &end->received.cqe;
	require(expect_eq(ib_post_recv(end->id->qp, wr, NULL), 0));
}

static bool send_behind(struct end *end, struct rchunk_chain *chain, struct ib_send_wr *wr)
{
	bool sent;

	rchunk_chain_add(chain, wr);
	sent = end_post(end, chain);
	return succeeds(&end->other->received) && expect(sent);
}

bool end_send(struct end *end, struct ib_send_wr *wr)
{
	struct rchunk_chain chain = empty_chain();

	return send_behind(end, &chain, wr);
}

/* On iWARP a Write completes before it is judged. A Send arrives only if it was accepted. */
static bool deliver(struct end *end, struct rchunk_chain *chain)
{
	struct ib_send_wr send = { .opcode = IB_WR_SEND };
	struct ib_recv_wr recv = {};

	end_post_recv(end->other, &recv);
	return send_behind(end, chain, &send);
}

static int cm_event(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	struct end *end = id->context;

	if (event->event == RDMA_CM_EVENT_CONNECT_REQUEST && cmpxchg(&end->id, NULL, id))
		return -EBUSY;
	smp_mb__before_atomic();	/* pairs with test_bit_acquire() in await_event() */
	set_bit(event->event, &end->events);
	test_progress();
	return 0;
}

static void await_event(struct end *end, enum rdma_cm_event_type event)
{
	require(await(test_bit_acquire(event, &end->events)) ||
		fail("no %s; the events were %#lx", rdma_event_msg(event), end->events));
}

static void pool_changed(struct rchunk_waiter *waiter)
{
	test_progress();
}

static void end_stop(void *arg)
{
	struct end *end = arg;

	if (end->pool)
		rchunk_pool_cancel_wait(end->pool, &end->waiter);
	if (end->id && end->id->qp) {
		rdma_disconnect(end->id);
		ib_drain_qp(end->id->qp);
		rdma_destroy_qp(end->id);
	}
}

static void end_free(void *arg)
{
	struct end *end = arg;

	if (end->pool)
		rchunk_pool_destroy(end->pool);
	if (end->cq)
		ib_free_cq(end->cq);
	if (end->pd)
		ib_dealloc_pd(end->pd);
	if (end->id)
		rdma_destroy_id(end->id);
}

static struct end *end_alloc(void)
{
	struct end *end = test_alloc(sizeof(*end));

	end->waiter.wake = pool_changed;
	outcome_init(&end->sent);
	outcome_init(&end->received);
	test_on_stop(end_stop, end);
	test_on_free(end_free, end);
	return end;
}

static void end_create_qp(struct end *end)
{
	struct ib_qp_init_attr attr = { .qp_type = IB_QPT_RC, .sq_sig_type = IB_SIGNAL_REQ_WR };
	struct rchunk_limits *limits = &end->limits;
	struct ib_device *device = end->id->device;

	require(expect_eq(rchunk_limits_query(device, end->id->port_num, limits), 0));
	limits->send_sges = min(limits->send_sges, PAIR_SGES);
	limits->recv_sges = min(limits->recv_sges, PAIR_SGES);
	limits->read_sges = min(limits->read_sges, PAIR_SGES);
	limits->mr_pages = min(limits->mr_pages, opt_u32("mr_pages", U32_MAX));

	/* Most cases predict where a list is cut into MRs. */
	limits->gaps &= opt_u32("gaps", 0);

	end->pd = require_ptr(ib_alloc_pd(device, 0));
	end->cq = require_ptr(ib_alloc_cq_any(device, NULL, SEND_WRS + RECV_WRS,
					      IB_POLL_WORKQUEUE));
	end->pool = require_ptr(rchunk_pool_create(end->pd, limits, NULL));

	attr.cap = (struct ib_qp_cap){ SEND_WRS, RECV_WRS, limits->send_sges, limits->recv_sges };
	attr.send_cq = end->cq;
	attr.recv_cq = end->cq;
	require(expect_eq(rdma_create_qp(end->id, end->pd, &attr), 0));
}

static struct rdma_cm_id *create_id(struct end *end)
{
	return require_ptr(rdma_create_id(&init_net, cm_event, end, RDMA_PS_TCP, IB_QPT_RC));
}

static void destroy_id(void *id)
{
	rdma_destroy_id(id);
}

/* Returns the address, which has a port that was free. */
static struct sockaddr *end_listen(struct end *end)
{
	struct rdma_cm_id *listener = create_id(end);
	struct sockaddr_storage addr;

	test_on_stop(destroy_id, listener);
	require(expect(opt_address("addr", &addr)));
	if (addr.ss_family == AF_INET)
		((struct sockaddr_in *)&addr)->sin_port = 0;
	else
		((struct sockaddr_in6 *)&addr)->sin6_port = 0;
	require(expect_eq(rdma_bind_addr(listener, (struct sockaddr *)&addr), 0));
	require(expect_eq(rdma_listen(listener, 1), 0));
	return (struct sockaddr *)&listener->route.addr.src_addr;
}

/* rdma_accept() needs the lock that an event handler would hold. */
static int end_accept(struct end *end, struct rdma_conn_param *param)
{
	int err;

	rdma_lock_handler(end->id);
	err = rdma_accept(end->id, param);
	rdma_unlock_handler(end->id);
	return err;
}

struct end *pair_connect(void)
{
	struct rdma_conn_param param = { .responder_resources = 2, .initiator_depth = 2,
					 .retry_count = 7 };
	struct end *client = end_alloc(), *server = end_alloc();
	struct rchunk_chain nothing = empty_chain();
	struct sockaddr *addr = end_listen(server);

	client->other = server;
	server->other = client;
	client->id = create_id(client);
	require(expect_eq(rdma_resolve_addr(client->id, NULL, addr, TIMEOUT_MS), 0));
	await_event(client, RDMA_CM_EVENT_ADDR_RESOLVED);
	require(expect_eq(rdma_resolve_route(client->id, TIMEOUT_MS), 0));
	await_event(client, RDMA_CM_EVENT_ROUTE_RESOLVED);
	end_create_qp(client);
	require(expect_eq(rdma_connect(client->id, &param), 0));

	await_event(server, RDMA_CM_EVENT_CONNECT_REQUEST);
	end_create_qp(server);
	require(expect_eq(end_accept(server, &param), 0));
	await_event(client, RDMA_CM_EVENT_ESTABLISHED);
	await_event(server, RDMA_CM_EVENT_ESTABLISHED);

	/* On iWARP the side that connects must speak first (RFC 5044, 7.1.2). */
	require(expect(deliver(client, &nothing)));
	return server;
}

static void area_free(void *arg)
{
	struct area *area = arg;

	if (area->region)
		expect_eq(rchunk_region_revoke(area->region), 0);
}

struct area *area_map(struct end *end, struct area_spec spec)
{
	bool source = spec.role == RCHUNK_ROLE_REMOTE_SOURCE ||
		      spec.role == RCHUNK_ROLE_LOCAL_SOURCE;
	struct area *area = test_alloc(sizeof(*area));
	int err;

	area->end = end;
	area->seed = spec.seed;
	area->buffer = buffer_create(spec.kind, spec.offset, spec.len);
	buffer_fill(area->buffer, spec.seed, source ? spec.len : 0);

	test_on_free(area_free, area);
	area->region = require_ptr(rchunk_region_map(end->pool, &area->buffer->buf, 1, spec.role,
						     spec.flags, GFP_KERNEL));
	await((err = rchunk_pool_get_mrs(end->pool, &area->region, 1, &end->waiter)) != -EAGAIN);
	require(expect_eq(err, 0));
	return area;
}

void area_register(struct area *area, enum rchunk_iova_mode mode, u64 iova)
{
	struct rchunk_chain chain = empty_chain();

	require(expect_eq(rchunk_region_register(area->region, mode, iova, &chain), 0));
	expect_eq(chain.count, rchunk_region_nr_mrs(area->region));
	if (chain.count) {
		area->key = reg_wr(chain.first)->key;
		area->iova = reg_wr(chain.first)->mr->iova;
		area->access = reg_wr(chain.first)->access;
	}
	require(expect(end_post(area->end, &chain)));
}

struct area *area_create(struct end *end, struct area_spec spec)
{
	struct area *area = area_map(end, spec);

	area_register(area, RCHUNK_IOVA_BASE, 0);
	return area;
}

void area_invalidate(struct area *area)
{
	struct rchunk_chain chain = empty_chain();

	rchunk_region_invalidate(area->region, &chain);
	require(expect(end_post(area->end, &chain)));
}

void area_release(struct area *area)
{
	if (area->end->limits.no_local_invalidate) {
		expect_eq(rchunk_region_revoke(area->region), 0);
	} else {
		area_invalidate(area);
		require(expect_eq(rchunk_region_unmap(area->region), 0));
	}
	area->region = NULL;
}

void area_expect_filled(struct area *area)
{
	area_release(area);
	require(buffer_check(area->buffer, area->seed, area->buffer->buf.len));
}

static void put_rw(void *rw)
{
	rchunk_rw_free(rw);
}

unsigned int areas_move(struct area *const *local, unsigned int nr_local, bool write,
			const struct rchunk_segment *remote, unsigned int nr_remote)
{
	struct rchunk_region **regions = test_alloc(nr_local * sizeof(*regions));
	struct rchunk_chain chain = empty_chain();
	struct end *end = local[0]->end;
	unsigned int i, count;

	for (i = 0; i < nr_local; i++)
		regions[i] = local[i]->region;
	test_on_free(put_rw, require_ptr(rchunk_rw_build(regions, nr_local, remote, nr_remote,
							 &chain, GFP_KERNEL)));
	count = chain.count;
	return (write ? deliver(end, &chain) : end_post(end, &chain)) ? count : 0;
}

u64 opt_iova(void)
{
	u64 iova;

	require(expect_eq(kstrtou64(opt_string("iova") ?: "0", 0, &iova), 0));
	return iova;
}
