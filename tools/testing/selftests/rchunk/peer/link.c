// SPDX-License-Identifier: GPL-2.0-only
#include <fcntl.h>
#include <glob.h>
#include <netdb.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "link.h"

#define SEND_QUEUE	256
#define RECEIVES	160
#define STAGING		(128 << 10)
#define WINDOW		(256 << 10)
#define READ_DEPTH	8
#define RETRY_FOR_EVER	7
#define RESOLVE_MS	60000

#define ALL_ACCESS	(IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ)

/* rxe passes on the kernel's bit for this, which has another name in user space. */
#define WITH_INVALIDATE	(IBV_WC_WITH_INV | IBV_WC_IP_CSUM_OK)

/* A Receive's wr_id is the address of its buffer. */
#define SEND_ID		0

struct port {
	struct port *next;
	struct rdma_cm_id *id;
	struct link *request;
};

bool on_iwarp;
struct sockaddr_storage local_address;

static struct rdma_event_channel *channel, *unread_channel;
static struct link *links;
static struct port *ports;

/* The devices stay open from here on, so that every test starts from the same resources. */
bool open_device(const char *address)
{
	const struct addrinfo hints = { .ai_flags = AI_NUMERICHOST };
	struct ibv_context **devices;
	struct addrinfo *found;

	if (getaddrinfo(address, NULL, &hints, &found))
		return false;
	memcpy(&local_address, found->ai_addr, found->ai_addrlen);
	freeaddrinfo(found);

	devices = rdma_get_devices(NULL);
	if (!devices || !devices[0])
		return false;
	rdma_free_devices(devices);
	channel = rdma_create_event_channel();
	unread_channel = rdma_create_event_channel();
	return channel && unread_channel && !fcntl(channel->fd, F_SETFL, O_NONBLOCK);
}

static struct link *new_link(void)
{
	struct link *link = allocate_zeroed(sizeof(*link));

	link->inbox_end = &link->inbox;
	link->next = links;
	links = link;
	return link;
}

static void break_link(struct link *link, const char *why)
{
	link->broken = link->broken ?: why;
}

static void keep_private_data(struct link *link, const struct rdma_conn_param *param)
{
	link->private_data = param->private_data ?
			     copy_of(param->private_data, param->private_data_len) : nothing();
}

static void handle_request(const struct rdma_cm_event *event)
{
	struct port *port = event->listen_id->context;
	struct link *link = new_link();

	link->id = event->id;
	link->id->context = link;
	link->asked = event->param.conn;
	keep_private_data(link, &event->param.conn);
	port->request = link;
}

static void handle_event(const struct rdma_cm_event *event)
{
	struct link *link = event->id->context;

	switch (event->event) {
	case RDMA_CM_EVENT_CONNECT_REQUEST:
		handle_request(event);
		break;
	case RDMA_CM_EVENT_ADDR_RESOLVED:
		if (rdma_resolve_route(link->id, RESOLVE_MS))
			break_link(link, "no route");
		break;
	case RDMA_CM_EVENT_ROUTE_RESOLVED:
		link->resolved = true;
		break;
	case RDMA_CM_EVENT_ESTABLISHED:
		if (!link->private_data.data)
			keep_private_data(link, &event->param.conn);
		link->established = true;
		break;
	default:
		link->ended = true;
		link->refused |= event->event == RDMA_CM_EVENT_REJECTED;
		break_link(link, rdma_event_str(event->event));
	}
}

static void post_receive(struct link *link, u8 *buffer)
{
	struct ibv_sge sge = { (uintptr_t)buffer, link->options.receive_size, link->local->lkey };
	struct ibv_recv_wr wr = { .wr_id = sge.addr, .sg_list = &sge, .num_sge = 1 }, *bad;

	if (ibv_post_recv(link->id->qp, &wr, &bad))
		break_link(link, "a Receive was refused");
}

static void handle_completion(struct link *link, const struct ibv_wc *wc)
{
	u8 *buffer = (u8 *)(uintptr_t)wc->wr_id;
	struct arrival *arrival;

	if (wc->status != IBV_WC_SUCCESS)
		break_link(link, ibv_wc_status_str(wc->status));
	if (wc->wr_id == SEND_ID) {
		link->pending--;
		link->failed_work |= wc->status != IBV_WC_SUCCESS;
	} else if (wc->status == IBV_WC_SUCCESS) {
		arrival = allocate_zeroed(sizeof(*arrival));
		arrival->bytes = copy_of(buffer, wc->byte_len);
		arrival->invalidated = wc->wc_flags & WITH_INVALIDATE ? wc->invalidated_rkey : 0;
		*link->inbox_end = arrival;
		link->inbox_end = &arrival->next;
		post_receive(link, buffer);
	}
}

/* Events come first, so that what arrived before a disconnect is seen with it. */
bool poll_links(void)
{
	struct rdma_cm_event *event;
	bool busy = false;
	struct ibv_wc wc;

	for (; !rdma_get_cm_event(channel, &event); busy = true) {
		handle_event(event);
		rdma_ack_cm_event(event);
	}
	for (struct link *link = links; link; link = link->next)
		for (; link->cq && ibv_poll_cq(link->cq, 1, &wc) > 0; busy = true)
			handle_completion(link, &wc);
	return busy;
}

static struct ibv_mr *register_memory(struct link *link, u32 len, int access)
{
	struct ibv_mr *mr = ibv_reg_mr(link->pd, allocate(len), len, access);

	check_call(!mr);
	return mr;
}

static void create_queues(struct link *link, const struct link_options *options)
{
	u32 receives = options->no_receives ? 0 : options->receive_size > 4096 ? 8 : RECEIVES;
	struct ibv_qp_init_attr attr = {
		.cap = { SEND_QUEUE, RECEIVES, 1, 1, 0 },
		.qp_type = IBV_QPT_RC,
		.sq_sig_all = 1,
	};

	link->options = *options;
	link->pd = ibv_alloc_pd(link->id->verbs);
	link->cq = ibv_create_cq(link->id->verbs, SEND_QUEUE + RECEIVES, NULL, NULL, 0);
	check_call(!link->pd || !link->cq);
	attr.send_cq = link->cq;
	attr.recv_cq = link->cq;
	check_call(rdma_create_qp(link->id, link->pd, &attr));

	link->local = register_memory(link, STAGING + receives * options->receive_size, ALL_ACCESS);
	link->window = register_memory(link, WINDOW, ALL_ACCESS);
	for (u32 i = 0; i < receives; i++)
		post_receive(link, link->local->addr + STAGING + i * options->receive_size);
}

/* The RNR count that one end gives governs the other's QP. */
static struct rdma_conn_param conn_param(const struct link_options *options)
{
	return (struct rdma_conn_param){
		.private_data = options->private_data.len ? options->private_data.data : NULL,
		.private_data_len = options->private_data.len,
		.responder_resources = options->no_reads ? 0 : READ_DEPTH,
		.initiator_depth = READ_DEPTH,
		.retry_count = 7,
		.rnr_retry_count = options->no_receives ? RETRY_FOR_EVER : 0,
	};
}

struct link *link_connect(const struct sockaddr_storage *address,
			  const struct link_options *options)
{
	struct rdma_conn_param param = conn_param(options);
	struct link *link = new_link();

	check_call(rdma_create_id(channel, &link->id, link, RDMA_PS_TCP));
	check_call(rdma_resolve_addr(link->id, NULL, (struct sockaddr *)address, RESOLVE_MS));
	await(link->resolved || link->broken);
	check(link->resolved);

	create_queues(link, options);
	if (options->no_handshake)
		check_call(rdma_migrate_id(link->id, unread_channel));
	check_call(rdma_connect(link->id, &param));

	/* siw can flush the Receives of a refused link before rdma_cm says why. */
	await(link->established || link->ended || options->no_handshake);
	return link;
}

struct port *port_open(struct sockaddr_storage *address)
{
	struct port *port = allocate_zeroed(sizeof(*port));

	check_call(rdma_create_id(channel, &port->id, port, RDMA_PS_TCP));
	port->next = ports;
	ports = port;
	check_call(rdma_bind_addr(port->id, (struct sockaddr *)&local_address));
	check_call(rdma_listen(port->id, 8));
	*address = port->id->route.addr.src_storage;
	return port;
}

bool port_has_request(const struct port *port)
{
	return port->request;
}

struct link *link_accept(struct port *port, const struct link_options *options)
{
	struct rdma_conn_param param = conn_param(options);
	struct link *link;

	await(port->request);
	link = port->request;
	port->request = NULL;

	param.responder_resources = least(READ_DEPTH, link->asked.responder_resources);
	param.initiator_depth = least(READ_DEPTH, link->asked.initiator_depth);
	create_queues(link, options);
	check_call(rdma_accept(link->id, &param));
	await(link->established || link->broken);
	check(link->established);
	return link;
}

void link_disconnect(struct link *link)
{
	rdma_disconnect(link->id);
	break_link(link, "the test disconnected");
}

void link_revoke_all(struct link *link)
{
	for (; link->nr_keys; link->nr_keys--) {
		if (link->mws[link->nr_keys - 1])
			ibv_dealloc_mw(link->mws[link->nr_keys - 1]);
		ibv_dereg_mr(link->mrs[link->nr_keys - 1]);
	}
}

static void close_link(struct link *link)
{
	link_revoke_all(link);
	if (link->id && link->id->qp)
		rdma_destroy_qp(link->id);
	if (link->window)
		ibv_dereg_mr(link->window);
	if (link->local)
		ibv_dereg_mr(link->local);
	if (link->cq)
		ibv_destroy_cq(link->cq);
	if (link->pd)
		ibv_dealloc_pd(link->pd);
	if (link->id)
		rdma_destroy_id(link->id);
}

void describe_links(void)
{
	for (struct link *link = links; link; link = link->next)
		if (link->broken)
			printf("a link broke: %s\n", link->broken);
}

void close_links(void)
{
	for (; links; links = links->next)
		close_link(links);
	for (; ports; ports = ports->next)
		rdma_destroy_id(ports->id);
}

/* Work for a QP that has gone may never complete: rxe retries it for ever. */
bool link_flush(struct link *link)
{
	await(!link->pending || link->broken);
	link->staged = 0;
	return !link->pending && !link->failed_work;
}

static void post(struct link *link, struct ibv_send_wr *wr)
{
	struct ibv_send_wr *bad;

	wr->wr_id = SEND_ID;
	if (ibv_post_send(link->id->qp, wr, &bad)) {
		link->failed_work = true;
		break_link(link, "the send queue refused work");
	} else {
		link->pending++;
	}
}

/* Post work on a copy of @data, or on room for it if that is NULL. Returns where that is. */
static u8 *post_staged(struct link *link, struct ibv_send_wr wr, const u8 *data, u32 len)
{
	struct ibv_sge sge = { .length = len, .lkey = link->local->lkey };
	u8 *staged;

	check_le(len, STAGING);
	if (link->pending >= SEND_QUEUE || link->staged + len > STAGING)
		link_flush(link);
	staged = link->local->addr + link->staged;
	link->staged += len;
	if (data)
		memcpy(staged, data, len);
	else
		memset(staged, 0, len);

	sge.addr = (uintptr_t)staged;
	wr.sg_list = &sge;
	wr.num_sge = 1;
	post(link, &wr);
	return staged;
}

void link_send(struct link *link, struct bytes bytes)
{
	post_staged(link, (struct ibv_send_wr){ .opcode = IBV_WR_SEND }, bytes.data, bytes.len);
}

/* siw's library takes the handle from where a Write has it. */
void link_send_invalidating(struct link *link, struct bytes bytes, u32 handle)
{
	const struct ibv_send_wr wr = {
		.opcode = IBV_WR_SEND_WITH_INV,
		.invalidate_rkey = handle,
		.wr.rdma.rkey = handle,
	};

	post_staged(link, wr, bytes.data, bytes.len);
}

static struct ibv_send_wr rdma_wr(enum ibv_wr_opcode opcode, const struct segment *remote)
{
	return (struct ibv_send_wr){
		.opcode = opcode,
		.wr.rdma = { remote->offset, remote->handle },
	};
}

void link_write(struct link *link, const struct segment *to, struct bytes bytes)
{
	post_staged(link, rdma_wr(IBV_WR_RDMA_WRITE, to), bytes.data, bytes.len);
}

struct bytes link_start_read(struct link *link, const struct segment *from)
{
	u8 *data = post_staged(link, rdma_wr(IBV_WR_RDMA_READ, from), NULL, from->len);

	return (struct bytes){ .data = data, .len = from->len };
}

struct bytes link_read(struct link *link, const struct segment *from)
{
	struct bytes landed = link_start_read(link, from);

	return link_flush(link) ? copy_of(landed.data, landed.len) : (struct bytes){};
}

/* The kernel keeps its last reading of the counters for 10 ms. */
u32 rnr_naks(void)
{
	u32 sum = 0, value;
	glob_t found;

	usleep(20000);
	glob("/sys/class/infiniband/*/ports/*/hw_counters/send_rnr_err", 0, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		FILE *file = fopen(found.gl_pathv[i], "r");

		check(file && fscanf(file, "%u", &value) == 1);
		fclose(file);
		sum += value;
	}
	globfree(&found);
	return sum;
}

struct arrival *link_receive(struct link *link)
{
	struct arrival *arrival;

	await(link->inbox || link->broken);
	arrival = link->inbox;
	if (!arrival)
		fail("the link broke where a message was due");
	link->inbox = arrival->next;
	if (!link->inbox)
		link->inbox_end = &link->inbox;
	return arrival;
}

struct bytes segment_memory(const struct segment *segment)
{
	return (struct bytes){ .data = (u8 *)(uintptr_t)segment->offset, .len = segment->len };
}

static struct segment guarded_segment(u32 handle, u8 *memory, u32 len)
{
	memset(memory, GUARD, len + GUARD_LEN);
	return (struct segment){ handle, len, (uintptr_t)memory };
}

/* From the top down, so that list order is never address order. */
struct segment link_lend(struct link *link, u32 len)
{
	link->lent += len + GUARD_LEN;
	check_le(link->lent, WINDOW);
	return guarded_segment(link->window->rkey, link->window->addr + WINDOW - link->lent, len);
}

/* Of what user space can make, rxe lets a peer invalidate only a window, and siw has none. */
struct segment link_lend_alone(struct link *link, u32 len)
{
	struct ibv_send_wr wr = { .opcode = IBV_WR_BIND_MW };
	u32 index = link->nr_keys;
	struct ibv_mr *mr;

	check(index < ARRAY_SIZE(link->mrs));
	mr = register_memory(link, len + GUARD_LEN, ALL_ACCESS | IBV_ACCESS_MW_BIND);
	link->mrs[index] = mr;
	link->mws[index] = NULL;
	link->nr_keys++;
	if (on_iwarp)
		return guarded_segment(mr->rkey, mr->addr, len);

	link->mws[index] = ibv_alloc_mw(link->pd, IBV_MW_TYPE_2);
	check_call(!link->mws[index]);
	wr.bind_mw.mw = link->mws[index];
	wr.bind_mw.rkey = ibv_inc_rkey(link->mws[index]->rkey);
	wr.bind_mw.bind_info = (struct ibv_mw_bind_info){
		mr, (uintptr_t)mr->addr, len, IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE
	};
	post(link, &wr);
	check(link_flush(link));
	return guarded_segment(wr.bind_mw.rkey, mr->addr, len);
}
