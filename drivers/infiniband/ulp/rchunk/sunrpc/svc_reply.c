// SPDX-License-Identifier: GPL-2.0-only
/* nfsd's reply as an rchunk message, sent from the pages in which it lies. */

#include "sunrpc/svc.h"

/* The reply's head, pages and tail. */
#define RCHUNK_SVC_RUNS	3

int rchunk_svc_mark_payload(struct svc_rqst *rqstp, unsigned int offset, unsigned int len)
{
	struct rchunk_svc_rpc *rpc = rqstp->rq_xprt_ctxt;

	if (rpc->nr_payloads < rpc->request->nr_writes)
		rpc->payloads[rpc->nr_payloads++] = (struct rchunk_svc_payload){ offset, len };
	return 0;
}

static bool rchunk_svc_follows_length(const struct xdr_buf *res, u32 offset, u32 len)
{
	u32 word;

	return !xdr_decode_word(res, offset - XDR_UNIT, &word) && word == len;
}

/*
 * Is the payload still an opaque item at or after @start, and in one run? nfsd may
 * have cut it off or encrypted it since it was marked.
 */
static bool rchunk_svc_find_payload(const struct xdr_buf *res, u32 start,
				    struct rchunk_svc_payload *payload)
{
	struct xdr_buf found;

	/* NFSv4's READLINK marks its length word in place of its first byte. */
	if (!rchunk_svc_follows_length(res, payload->offset, payload->len))
		payload->offset += XDR_UNIT;
	if (!rchunk_svc_follows_length(res, payload->offset, payload->len))
		return false;

	if (payload->offset < start || payload->offset + xdr_align_size(payload->len) > res->len ||
	    xdr_buf_subsegment(res, &found, payload->offset, payload->len))
		return false;
	return found.head->iov_len == payload->len || found.page_len == payload->len;
}

/* Add a part for each run that has bytes from @start up to @end. */
static void rchunk_svc_add_parts(struct rchunk_svc_rpc *rpc, const struct rchunk_buf *runs,
				 u32 start, u32 end, u32 flags)
{
	const struct rchunk_buf *run;

	for (run = runs; run < runs + RCHUNK_SVC_RUNS; run++) {
		u32 from = min(start, run->len), to = min(end, run->len);

		if (from < to) {
			struct rchunk_part *part = &rpc->parts[rpc->nr_parts++];

			*part = (struct rchunk_part){ *run, flags | RCHUNK_PART_STABLE };
			part->buf.offset += from;
			part->buf.len = to - from;
		}
		start -= from;
		end -= to;
	}
}

static void rchunk_svc_describe_reply(struct rchunk_svc_rpc *rpc, const struct xdr_buf *res)
{
	const struct rchunk_buf runs[RCHUNK_SVC_RUNS] = {
		rchunk_buf_virt(res->head->iov_base, res->head->iov_len),
		rchunk_buf_pages(rpc->pages + 1, offset_in_page(res->page_base), res->page_len),
		rchunk_buf_virt(res->tail->iov_base, res->tail->iov_len),
	};
	struct rchunk_svc_payload *payload;
	u32 start = 0;

	/* Each payload and the bytes before it; the bytes after; two more where a run ends. */
	BUILD_BUG_ON(2 * RCHUNK_MAX_CHUNKS + RCHUNK_SVC_RUNS > RCHUNK_MAX_PARTS);

	rpc->nr_parts = 0;
	for (payload = rpc->payloads; payload < rpc->payloads + rpc->nr_payloads; payload++) {
		if (!rchunk_svc_find_payload(res, start, payload))
			break;
		rchunk_svc_add_parts(rpc, runs, start, payload->offset, 0);
		rchunk_svc_add_parts(rpc, runs, payload->offset, payload->offset + payload->len,
				     RCHUNK_PART_PAYLOAD);
		/* RFC 8267, section 6.4.1: an empty result uses up its Write chunk too. */
		if (!payload->len)
			rpc->parts[rpc->nr_parts++] =
				(struct rchunk_part){ .flags = RCHUNK_PART_PAYLOAD };
		start = payload->offset + xdr_align_size(payload->len);
	}
	rchunk_svc_add_parts(rpc, runs, start, res->len, 0);
}

/* Hold the page of the head and tail, then the others. The thread gives them all up. */
static void rchunk_svc_hold_pages(struct rchunk_svc_rpc *rpc, struct svc_rqst *rqstp)
{
	const struct xdr_buf *res = &rqstp->rq_res;
	struct page **pages = res->pages + res->page_base / PAGE_SIZE;
	unsigned int i, count = 0;

	if (res->page_len)
		count = DIV_ROUND_UP(offset_in_page(res->page_base) + res->page_len, PAGE_SIZE);
	rpc->pages[0] = rqstp->rq_respages[0];
	memcpy(rpc->pages + 1, pages, count * sizeof(*pages));
	rpc->nr_pages = count + 1;
	for (i = 0; i < rpc->nr_pages; i++)
		get_page(rpc->pages[i]);

	/*
	 * An ACL, a GSS checksum or an unaligned direct READ can spill into pages that
	 * the thread would use again.
	 */
	rqstp->rq_next_page = max(rqstp->rq_next_page, rqstp->rq_res_stream.page_ptr + 1);
	if (count && pages >= rqstp->rq_respages && pages < rqstp->rq_page_end)
		rqstp->rq_next_page = max(rqstp->rq_next_page, pages + count);
}

static void rchunk_svc_replied(struct rchunk_request *request, int status)
{
	rchunk_svc_rpc_put(request->private);
}

int rchunk_svc_reply(struct svc_rqst *rqstp)
{
	struct rchunk_svc_rpc *rpc = rqstp->rq_xprt_ctxt;
	struct rchunk_request *request = rpc->request;
	struct rchunk_msg reply;
	int err;

	/* The reply may outlive the thread's hold on the RPC. */
	rqstp->rq_xprt_ctxt = NULL;
	rchunk_svc_put_pages(rpc);
	rchunk_svc_hold_pages(rpc, rqstp);
	rchunk_svc_describe_reply(rpc, &rqstp->rq_res);

	reply = (struct rchunk_msg){ rpc->parts, rpc->nr_parts };
	err = rchunk_request_reply(request, &reply, rchunk_svc_replied, GFP_KERNEL);
	if (err == -EINPROGRESS)
		return 0;
	/* After -EMSGSIZE the peer has ERR_CHUNK. After any other error it would wait in vain. */
	if (err && err != -EMSGSIZE)
		rchunk_disconnect(request->conn);
	rchunk_svc_rpc_put(rpc);
	return err;
}
