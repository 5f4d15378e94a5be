// SPDX-License-Identifier: GPL-2.0-only
/* Address handles, and the datagrams between GSI QPs in which ib_cm sets connections up. */

#include <net/ipv6.h>
#include <rdma/ib_cache.h>

#include "qp.h"

#define SIMNIC_HOP_LIMIT	64

struct simnic_ah {
	struct ib_ah ib;
	struct simnic_route route;
};

const struct simnic_route *simnic_ah_route(struct ib_ah *ib)
{
	return &container_of(ib, struct simnic_ah, ib)->route;
}

/* A Receive starts with 40 bytes of IPv6 header, or has IPv4's in the last 20 of those. */
static enum rdma_network_type simnic_header_fill(union rdma_network_hdr *header,
						 const struct simnic_route *route)
{
	const struct in6_addr *source = (const struct in6_addr *)&route->source;
	const struct in6_addr *destination = (const struct in6_addr *)&route->destination;

	memset(header, 0, sizeof(*header));
	if (ipv6_addr_v4mapped(destination)) {
		header->roce4grh.version = 4;
		header->roce4grh.ihl = sizeof(struct iphdr) / 4;
		header->roce4grh.ttl = SIMNIC_HOP_LIMIT;
		header->roce4grh.saddr = source->s6_addr32[3];
		header->roce4grh.daddr = destination->s6_addr32[3];
		return RDMA_NETWORK_IPV4;
	}
	header->ibgrh.version_tclass_flow = cpu_to_be32(6 << 28);
	header->ibgrh.next_hdr = IPPROTO_UDP;
	header->ibgrh.hop_limit = SIMNIC_HOP_LIMIT;
	header->ibgrh.sgid = route->source;
	header->ibgrh.dgid = route->destination;
	return RDMA_NETWORK_IPV6;
}

static void simnic_datagram_deliver(struct simnic_qp *peer, void *packet, struct ib_wc *wc)
{
	struct simnic_recv recv;

	mutex_lock(&peer->responder_lock);
	if (simnic_qp_listens(peer) && simnic_rq_take(peer->rq, &recv)) {
		wc->status = simnic_recv_write(peer, &recv, 0, packet, wc->byte_len);
		simnic_recv_complete(peer, &recv, wc);
	}
	mutex_unlock(&peer->responder_lock);
}

/* A datagram that nobody takes is lost, and its Send succeeds all the same. */
enum ib_wc_status simnic_datagram_send(struct simnic_qp *qp, const struct simnic_wqe *wqe)
{
	union rdma_network_hdr *header = qp->packet;
	struct ib_wc wc = {
		.opcode = IB_WC_RECV,
		.byte_len = sizeof(*header) + wqe->len,
		.src_qp = qp->ib.qp_num,
		.wc_flags = IB_WC_GRH | IB_WC_WITH_NETWORK_HDR_TYPE,
		.network_hdr_type = simnic_header_fill(header, &wqe->route),
	};
	enum ib_wc_status status = simnic_wqe_read(qp, wqe, 0, header + 1, wqe->len);
	struct simnic_qp *peer;

	if (status || !simnic_device_has_link(qp->device))
		return status;
	peer = simnic_qp_get_gsi(&wqe->route.destination);
	if (peer) {
		simnic_datagram_deliver(peer, qp->packet, &wc);
		simnic_qp_put(peer);
	}
	return IB_WC_SUCCESS;
}

static int simnic_create_ah(struct ib_ah *ib, struct rdma_ah_init_attr *init,
			    struct ib_udata *udata)
{
	const struct ib_global_route *grh = rdma_ah_read_grh(init->ah_attr);
	struct simnic_ah *ah = container_of(ib, struct simnic_ah, ib);

	ah->route = (struct simnic_route){ grh->sgid_attr->gid, grh->dgid };
	return 0;
}

static int simnic_destroy_ah(struct ib_ah *ib, u32 flags)
{
	return 0;
}

const struct ib_device_ops simnic_ah_ops = {
	.create_ah	= simnic_create_ah,
	.destroy_ah	= simnic_destroy_ah,
	INIT_RDMA_OBJ_SIZE(ib_ah, simnic_ah, ib),
};
