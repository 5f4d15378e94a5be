// SPDX-License-Identifier: GPL-2.0-only
/*
 * Counts that are taken from outside, and so in one way for every contender: probes
 * on a software provider's verbs and on calls of memcpy(), and the kernel's
 * tracepoints. Arm them before connecting, with the contender's modules loaded.
 */

#include <linux/kprobes.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/tracepoint.h>
#include <linux/unaligned.h>
#include <rdma/rdma_cm.h>

#include "control.h"
#include "count.h"

#ifdef CONFIG_X86_64

#include <asm/text-patching.h>

#define COUNT_MAX_PROBES	1024

/* Each of the first five is followed by its like for the server. */
enum count_kind {
	COUNT_SEND_WRS = 0,
	COUNT_SEND_POSTS = 2,
	COUNT_SEND_COMPLETIONS = 4,
	COUNT_RECV_POSTS = 6,
	COUNT_RECV_COMPLETIONS = 8,
	COUNT_SWITCHES = 10,
	COUNT_OBJECTS,
	COUNT_PAGES,
	COUNT_COPIED,
	COUNT_NR_KINDS
};

static const char *const count_names[COUNT_NR_KINDS] = {
	"client_send_wrs", "server_send_wrs", "client_send_posts", "server_send_posts",
	"client_send_completions", "server_send_completions",
	"client_recv_posts", "server_recv_posts",
	"client_recv_completions", "server_recv_completions",
	"switches", "objects", "pages", "copied",
};

/* Whose copies count: not the provider's, TCP's or a file system's. */
static const char *const count_copiers[] = {
	KBUILD_MODNAME, "rchunk", "rchunk_xprt", "rchunk_svc", "rpcrdma", "sunrpc",
};

static struct {
	atomic64_t totals[BENCH_NR_OPS][COUNT_NR_KINDS];
	atomic64_t *current_totals;	/* NULL between batches */
	const struct ib_qp *server_qp;	/* the last to be accepted */
	struct kprobe *probes[COUNT_MAX_PROBES];
	u32 nr_probes;
	struct kretprobe poll;
	bool armed;
} count;

static void count_add(enum count_kind kind, u64 amount)
{
	atomic64_t *totals = READ_ONCE(count.current_totals);

	if (totals)
		atomic64_add(amount, &totals[kind]);
}

static void count_on_qp(const struct ib_qp *qp, enum count_kind kind)
{
	count_add(kind + (qp == count.server_qp), 1);
}

static void *count_argument(struct pt_regs *regs, unsigned int index)
{
	return (void *)regs_get_kernel_argument(regs, index);
}

static int count_accept(struct kprobe *probe, struct pt_regs *regs)
{
	struct rdma_cm_id *id = count_argument(regs, 0);

	count.server_qp = id->qp;
	return 0;
}

static int count_post_send(struct kprobe *probe, struct pt_regs *regs)
{
	const struct ib_qp *qp = count_argument(regs, 0);
	const struct ib_send_wr *wr;

	count_on_qp(qp, COUNT_SEND_POSTS);
	for (wr = count_argument(regs, 1); wr; wr = wr->next)
		count_on_qp(qp, COUNT_SEND_WRS);
	return 0;
}

static int count_post_recv(struct kprobe *probe, struct pt_regs *regs)
{
	count_on_qp(count_argument(regs, 0), COUNT_RECV_POSTS);
	return 0;
}

static int count_poll(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	*(struct ib_wc **)instance->data = count_argument(regs, 2);
	return 0;
}

static int count_polled(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	const struct ib_wc *wc = *(struct ib_wc **)instance->data;
	int left;

	for (left = regs_return_value(regs); left > 0; left--, wc++)
		count_on_qp(wc->qp, wc->opcode & IB_WC_RECV ? COUNT_RECV_COMPLETIONS :
							      COUNT_SEND_COMPLETIONS);
	return 0;
}

static int count_copy(struct kprobe *probe, struct pt_regs *regs)
{
	count_add(COUNT_COPIED, regs_get_kernel_argument(regs, 2));
	return 0;
}

static void count_event(void *kind)
{
	count_add((unsigned long)kind, 1);
}

/* Allocating pages in bulk has no tracepoint. In a steady state as many are freed. */
static void count_free_pages(void *kind, struct page *page, unsigned int order)
{
	count_add(COUNT_PAGES, 1 << order);
}

static struct count_tracepoint {
	const char *name;
	void *probe;
	unsigned long kind;
	struct tracepoint *attached;
} count_tracepoints[] = {
	{ "sched_switch", count_event, COUNT_SWITCHES },
	{ "kmalloc", count_event, COUNT_OBJECTS },
	{ "kmem_cache_alloc", count_event, COUNT_OBJECTS },
	{ "mm_page_free", count_free_pages },
	{}
};

static void count_attach(struct tracepoint *tracepoint, void *unused)
{
	struct count_tracepoint *wanted;

	for (wanted = count_tracepoints; wanted->name; wanted++)
		if (!strcmp(wanted->name, tracepoint->name) &&
		    !tracepoint_probe_register(tracepoint, wanted->probe, (void *)wanted->kind))
			wanted->attached = tracepoint;
}

static int count_attach_all(void)
{
	struct count_tracepoint *wanted;

	for_each_kernel_tracepoint(count_attach, NULL);
	for (wanted = count_tracepoints; wanted->name; wanted++)
		if (!wanted->attached)
			return -ENOENT;
	return 0;
}

static int count_probe(const char *symbol, void *address, kprobe_pre_handler_t handler)
{
	struct kprobe *probe;
	int err;

	if (count.nr_probes == COUNT_MAX_PROBES)
		return -ENOSPC;
	probe = kzalloc(sizeof(*probe), GFP_KERNEL);
	if (!probe)
		return -ENOMEM;
	*probe = (struct kprobe){ .symbol_name = symbol, .addr = address, .pre_handler = handler };
	err = register_kprobe(probe);
	if (err)
		kfree(probe);
	else
		count.probes[count.nr_probes++] = probe;
	return err;
}

/* memcpy() itself cannot be probed, so this finds each call of it and each jump to it. */
static int count_probe_copies(const struct module_memory *text)
{
	u8 *at, *end = text->base + text->size - CALL_INSN_SIZE;
	int err = 0;

	for (at = text->base; at <= end && !err; at++) {
		void *target;

		if (*at != CALL_INSN_OPCODE && *at != JMP32_INSN_OPCODE)
			continue;
		target = at + CALL_INSN_SIZE + (s32)get_unaligned_le32(at + 1);
		if (target == __memcpy || target == __memmove)
			err = count_probe(NULL, at, count_copy);
	}
	return err;
}

static int count_probe_copiers(void)
{
	int i, err = 0;

	for (i = 0; i < ARRAY_SIZE(count_copiers) && !err; i++) {
		struct kobject *kobj = kset_find_obj(THIS_MODULE->mkobj.kobj.kset, count_copiers[i]);
		struct module *module;

		if (!kobj)
			continue;
		module = container_of(kobj, struct module_kobject, kobj)->mod;
		if (module && try_module_get(module)) {
			err = count_probe_copies(&module->mem[MOD_TEXT]);
			module_put(module);
		}
		kobject_put(kobj);
	}
	return err;
}

static int count_probe_verbs(const char *provider)
{
	static char post_send[32], post_recv[32], poll_cq[32];
	int err;

	snprintf(post_send, sizeof(post_send), "%s_post_send", provider);
	snprintf(post_recv, sizeof(post_recv), "%s_post_%s", provider,
		 strcmp(provider, "siw") ? "recv" : "receive");
	snprintf(poll_cq, sizeof(poll_cq), "%s_poll_cq", provider);
	count.poll = (struct kretprobe){
		.kp.symbol_name = poll_cq,
		.entry_handler = count_poll,
		.handler = count_polled,
		.data_size = sizeof(struct ib_wc *),
	};
	err = register_kretprobe(&count.poll);
	if (err)
		return err;
	count.armed = true;
	return count_probe("rdma_accept", NULL, count_accept) ?:
	       count_probe(post_send, NULL, count_post_send) ?:
	       count_probe(post_recv, NULL, count_post_recv);
}

int bench_count_disarm(char *unused)
{
	struct count_tracepoint *wanted;

	if (!count.armed)
		return 0;
	for (wanted = count_tracepoints; wanted->name; wanted++) {
		if (wanted->attached)
			tracepoint_probe_unregister(wanted->attached, wanted->probe,
						    (void *)wanted->kind);
		wanted->attached = NULL;
	}
	tracepoint_synchronize_unregister();
	unregister_kretprobe(&count.poll);
	unregister_kprobes(count.probes, count.nr_probes);
	while (count.nr_probes)
		kfree(count.probes[--count.nr_probes]);
	count.armed = false;
	return 0;
}

int bench_count_arm(char *provider)
{
	int err;

	if (count.armed || !provider)
		return -EINVAL;
	err = count_probe_verbs(provider) ?: count_probe_copiers() ?: count_attach_all();
	if (err)
		bench_count_disarm(NULL);
	return err;
}

static int count_begin(void)
{
	memset(count.totals, 0, sizeof(count.totals));
	return count.armed ? 0 : -EINVAL;
}

static void count_resume(enum bench_op op)
{
	WRITE_ONCE(count.current_totals, count.totals[op]);
}

static void count_pause(void)
{
	WRITE_ONCE(count.current_totals, NULL);
}

static void count_print(enum bench_op op)
{
	int kind;

	for (kind = 0; kind < COUNT_NR_KINDS; kind++)
		bench_print(" %s=%lld", count_names[kind], atomic64_read(&count.totals[op][kind]));
}

const struct bench_meter bench_count = {
	.name = "count",
	.begin = count_begin,
	.resume = count_resume,
	.pause = count_pause,
	.print = count_print,
};

#else

int bench_count_arm(char *provider)
{
	return -EOPNOTSUPP;
}

int bench_count_disarm(char *unused)
{
	return 0;
}

const struct bench_meter bench_count = { .name = "" };

#endif
