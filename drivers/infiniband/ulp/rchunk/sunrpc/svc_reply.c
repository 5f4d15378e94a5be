// SPDX-License-Identifier: GPL-2.0-only
/* nfsd's reply as an rchunk message, sent from the pages in which it lies. */

#include <linux/sizes.h>

#include "sunrpc/svc.h"

/* The reply's head, pages and tail. */
#define RCHUNK_SVC_RUNS		3
/* nfsd starts no call of a connection whose replies under way hold this many pages. */
#define RCHUNK_SVC_REPLY_PAGES	(SZ_16M / PAGE_SIZE)

/* A reply never blocks its thread: one that lacks room waits inside rchunk. */
int rchunk_svc_has_space(struct svc_xprt *xprt)
{
	atomic_t *pages = &rchunk_svc_conn_of(xprt)->reply_pages;

	if (atomic_read(pages) < RCHUNK_SVC_REPLY_PAGES)
		return true;
	/* Either this sees the room that rchunk_svc_replied() made, or that sees XPT_DATA. */
	smp_mb();
	return atomic_read(pages) < RCHUNK_SVC_REPLY_PAGES;
}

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
 * Is the payload still an opaque item at or after @start? nfsd may have cut it off or
 * encrypted it since it was marked. If it is, @found gets its bytes.
 */
static bool rchunk_svc_find_payload(const struct xdr_buf *res, u32 start,
				    struct rchunk_svc_payload *payload, struct xdr_buf *found)
{
	/* NFSv4's READLINK marks its length word in place of its first byte. */
	if (!rchunk_svc_follows_length(res, payload->offset, payload->len))
		payload->offset += XDR_UNIT;
	if (!rchunk_svc_follows_length(res, payload->offset, payload->len))
		return false;

	return payload->offset >= start &&
	       payload->offset + xdr_align_size(payload->len) <= res->len &&
	       !xdr_buf_subsegment(res, found, payload->offset, payload->len);
}

/*
 * Describe a payload as the single buffer that a Write chunk needs. A READ's lies in the
 * pages. A READLINK's is at most a page long, and may start in the head.
 */
static bool rchunk_svc_describe_payload(struct rchunk_svc_rpc *rpc, const struct xdr_buf *res,
					const struct xdr_buf *found, struct rchunk_buf *buf)
{
	const struct kvec *head = found->head;
	u32 base = offset_in_page(res->page_base);

	if (found->tail->iov_len)
		return false;
	if (!found->page_len) {
		*buf = rchunk_buf_virt(head->iov_base, head->iov_len);
		return true;
	}
	if (!head->iov_len) {
		base += (found->pages - res->pages) * PAGE_SIZE + found->page_base - res->page_base;
		*buf = rchunk_buf_pages(rpc->pages + 1, base, found->page_len);
		return true;
	}
	if (base + found->page_len > PAGE_SIZE)
		return false;
	rpc->straddler[0] = (struct bio_vec){ .bv_page = rpc->pages[0], .bv_len = head->iov_len,
					      .bv_offset = offset_in_page(head->iov_base) };
	rpc->straddler[1] = (struct bio_vec){ .bv_page = rpc->pages[1], .bv_len = found->page_len,
					      .bv_offset = base };
	*buf = rchunk_buf_bvec(rpc->straddler, 0, found->len);
	return true;
}

/* Add a part for each run that has bytes from @start up to @end. */
static void rchunk_svc_add_parts(struct rchunk_svc_rpc *rpc, const struct rchunk_buf *runs,
				 u32 start, u32 end)
{
	const struct rchunk_buf *run;

	for (run = runs; run < runs + RCHUNK_SVC_RUNS; run++) {
		u32 from = min(start, run->len), to = min(end, run->len);

		if (from < to) {
			struct rchunk_part *part = &rpc->parts[rpc->nr_parts++];

			*part = (struct rchunk_part){ *run, RCHUNK_PART_STABLE };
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
		struct rchunk_part part = { .flags = RCHUNK_PART_PAYLOAD | RCHUNK_PART_STABLE };
		struct xdr_buf found;

		if (!rchunk_svc_find_payload(res, start, payload, &found))
			break;
		/* RFC 8267, section 6.4.1: an empty result uses up its Write chunk too. */
		if (payload->len && !rchunk_svc_describe_payload(rpc, res, &found, &part.buf))
			break;
		rchunk_svc_add_parts(rpc, runs, start, payload->offset);
		rpc->parts[rpc->nr_parts++] = part;
		start = payload->offset + xdr_align_size(payload->len);
	}
	rchunk_svc_add_parts(rpc, runs, start, res->len);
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
	struct rchunk_svc_rpc *rpc = request->private;
	struct rchunk_svc_conn *client = rpc->client;

	/* The subtraction's barrier pairs with the one in rchunk_svc_has_space(). */
	if (atomic_fetch_sub(rpc->nr_pages, &client->reply_pages) >= RCHUNK_SVC_REPLY_PAGES)
		svc_xprt_enqueue(&client->xprt);
	/* After -EMSGSIZE the peer has ERR_CHUNK. After any other error it would wait in vain. */
	if (status && status != -EMSGSIZE)
		rchunk_svc_drop(rpc);
	else
		rchunk_svc_rpc_put(rpc);
}

int rchunk_svc_reply(struct svc_rqst *rqstp)
{
	struct rchunk_svc_rpc *rpc = rqstp->rq_xprt_ctxt;
	struct rchunk_request *request = rpc->request;
	struct rchunk_msg reply;
	int err;

	/* The reply may outlive the thread's hold on the RPC. */
	rqstp->rq_xprt_ctxt = NULL;
	if (rpc->claimed)
		rchunk_svc_release_xid(rpc);
	rchunk_svc_put_pages(rpc);
	rchunk_svc_hold_pages(rpc, rqstp);
	rchunk_svc_describe_reply(rpc, &rqstp->rq_res);
	atomic_add(rpc->nr_pages, &rpc->client->reply_pages);

	reply = (struct rchunk_msg){ rpc->parts, rpc->nr_parts };
	err = rchunk_request_reply(request, &reply, rchunk_svc_replied, GFP_KERNEL);
	if (err == -EINPROGRESS)
		return 0;
	rchunk_svc_replied(request, err);
	return err;
}

/* @context is NULL unless nfsd has finished with a call and has not answered it. */
void rchunk_svc_release(struct svc_xprt *xprt, void *context)
{
	struct rchunk_svc_rpc *rpc = context;

	if (!rpc)
		return;
	if (rpc->claimed)
		rchunk_svc_release_xid(rpc);
	rchunk_svc_drop(rpc);
}
