// SPDX-License-Identifier: GPL-2.0-only
/*
 * The threads that make the soak's calls, and the judging of how each call ends.
 *
 * A writer has one call out at a time, and each writes a later version to its register. If
 * one ends without a reply, the writer makes no other until rchunk_conn_quiesce() allows it.
 */
#include <linux/debugfs.h>
#include <linux/kthread.h>
#include <linux/sched/signal.h>

#include "options.h"
#include "soak.h"

/* A call that is refused or has no connection would otherwise spin. */
#define PAUSE_MS	30

/* This is shorter than a long hold, so that rchunk_conn_quiesce() times out too. */
#define QUIESCE_MS	500

/* RFC 5531: the simple service's answer when it cannot pull a payload. */
#define SYSTEM_ERR	5

static const struct {
	const char *name;
	int status;
} outcomes[] = {
	{ "succeeded", 0 }, { "never_sent", -ENOTCONN }, { "may_have_run", -ECONNRESET },
	{ "cancelled", -ECANCELED }, { "timed_out", -ETIMEDOUT }, { "aborted", -ECONNABORTED },
	{ "no_memory", -ENOMEM }, { "io_error", -EIO }, { "rejected", -EPROTO },
	{ "system_error", -EREMOTEIO },
};

/* In the order of the bits of enum rchunk_form. */
static const char *const form_names[] = {
	"read_chunk", "write_chunk", "long_call", "reply_chunk", "long_reply", "remote_invalidate",
	"bounced",
};

static struct {
	atomic_t outcomes[ARRAY_SIZE(outcomes)];
	atomic_t forms[ARRAY_SIZE(form_names)];
	atomic_t simple;
	atomic_t killed_sync;
	atomic_t killed_simple;
	atomic_t writes;
	atomic_t quiesced;
	atomic_t stale;
} totals;

static LIST_HEAD(callers);
static bool injection;
static u32 epoch, restarts;

void callers_init(void)
{
	INIT_LIST_HEAD(&callers);
	memset(&totals, 0, sizeof(totals));
	restarts = 0;
	injection = opt_u32("injection", 0);
}

static u32 number_of(const struct slot *slot)
{
	return FIELD_GET(SERIAL_NUMBER, slot->exchange->next_serial);
}

static bool is_repeatable(const struct slot *slot)
{
	return slot->exchange->flags & RCHUNK_CALL_REPEATABLE;
}

/* The simple API tells no more than its errno does. */
static bool was_sent(const struct slot *slot, int status)
{
	return slot->exchange->shape.simple ? status != -ENOTCONN : slot->exchange->call.sent;
}

static bool is_allowed(struct slot *slot, int status)
{
	struct caller *caller = slot->caller;

	switch (status) {
	case 0:
		return was_sent(slot, status);
	case -ENOTCONN:
	case -ECONNRESET:
		return was_sent(slot, status) == (status == -ECONNRESET) &&
		       !(is_repeatable(slot) && caller->lasts(caller, slot->generation));
	case -ECANCELED:
		return slot->cancel;
	case -ETIMEDOUT:
		return slot->exchange->call.timeout_ms;
	case -ECONNABORTED:
		return is_repeatable(slot) && was_sent(slot, status);
	case -ENOMEM:
	case -EIO:
	case -EPROTO:
	case -EREMOTEIO:
		return injection;
	default:
		return false;
	}
}

static enum promise promise_of(const struct slot *slot, int status)
{
	if (!was_sent(slot, status))
		return PROMISE_NEVER;
	if (is_repeatable(slot))
		return status ? PROMISE_NOTHING : PROMISE_AT_LEAST_ONCE;
	return status ? PROMISE_AT_MOST_ONCE : PROMISE_ONCE;
}

static void count(const struct exchange *exchange, int status)
{
	unsigned long form = status ? 0 : exchange->form;
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(outcomes); i++)
		if (outcomes[i].status == status)
			atomic_inc(&totals.outcomes[i]);
	for_each_set_bit(i, &form, ARRAY_SIZE(form_names))
		atomic_inc(&totals.forms[i]);
	if (!status && exchange->shape.simple)
		atomic_inc(&totals.simple);
}

static void describe(const struct slot *slot, const char *what, int status)
{
	const struct exchange *exchange = slot->exchange;

	fail("caller %u: serial %u %s %d; XID %#x, simple %d, flags %u, sent %d, form %#x",
	     slot->caller->number, number_of(slot), what, status, be32_to_cpu(exchange->xid),
	     exchange->shape.simple, exchange->flags, exchange->call.sent, exchange->call.form);
}

static void begin_call(struct slot *slot)
{
	struct caller *caller = slot->caller;
	struct exchange *exchange = slot->exchange;
	bool on_trial = atomic_add_unless(&caller->trials, -1, 0);

	slot_draw(slot, caller->depth == 1, on_trial ? READ_ONCE(caller->trial) : TRIAL_NONE);
	slot->generation = caller->generation;
	slot->epoch = READ_ONCE(epoch);
	exchange->next_serial = ledger_draw_serial() | slot->hold |
				FIELD_PREP(SERIAL_REGISTER, caller->writes);

	/* This stands if the machine crashes first. */
	ledger_promise(number_of(slot),
		       is_repeatable(slot) ? PROMISE_NOTHING : PROMISE_AT_MOST_ONCE);
}

static void end_call(struct slot *slot, int status)
{
	if (!is_allowed(slot, status))
		describe(slot, "ended with", status);
	ledger_promise(number_of(slot), promise_of(slot, status));
	count(slot->exchange, status);
	slot_rest(slot, status);
	if (!status)
		WRITE_ONCE(slot->proven_epoch, slot->epoch);
}

static bool may_call(void)
{
	return !kthread_should_stop() && !test_failed();
}

static int check_reply(struct exchange *exchange)
{
	struct rchunk_call *call = &exchange->call;
	const __be32 *words = call->reply;

	if (call->reply_len == REPLY_HEADER_WORDS * 4 && words &&
	    be32_to_cpu(words[REPLY_HEADER_WORDS - 1]) == SYSTEM_ERR) {
		rchunk_call_release(call);
		return -EREMOTEIO;
	}
	return exchange_check(exchange) ? 0 : -EILSEQ;
}

static int call_and_wait(struct slot *slot)
{
	struct exchange *exchange = slot->exchange;
	int status;

	if (exchange->shape.simple)
		return exchange_run(exchange);

	exchange_prepare(exchange);
	status = rchunk_call_sync(exchange->fixture->conn, &exchange->call);
	if (status)
		slot_clear_sinks(slot);
	return status ?: check_reply(exchange);
}

static void kill_caller(struct work_struct *work)
{
	send_sig(SIGKILL, container_of(work, struct caller, killer.work)->thread, 1);
}

/* The thread survives its SIGKILL, which is pending only until the call has ended. */
static int call_under_threat(struct slot *slot)
{
	struct caller *caller = slot->caller;
	int status;

	schedule_delayed_work(&caller->killer, msecs_to_jiffies(slot->kill_ms));
	status = call_and_wait(slot);
	cancel_delayed_work_sync(&caller->killer);
	slot->cancel = fatal_signal_pending(current);
	flush_signals(current);

	if (status == -ECANCELED && slot->exchange->shape.simple)
		atomic_inc(&totals.killed_simple);
	else if (status == -ECANCELED)
		atomic_inc(&totals.killed_sync);
	return status;
}

/*
 * Returns whether no earlier write can still run. After a restart a handle gives -ESTALE for
 * good, but only once it has waited for the calls of the server that it has now.
 */
static bool may_write(struct caller *caller)
{
	int error;

	if (!caller->in_doubt)
		return true;
	error = rchunk_conn_quiesce(caller->fixture.conn, QUIESCE_MS);
	if (error == -ETIMEDOUT || error == -ENOTCONN)
		return false;
	if (error && (error != -ESTALE || !READ_ONCE(restarts)))
		return fail("caller %u: quiescing gave %d", caller->number, error);
	atomic_inc(error ? &totals.stale : &totals.quiesced);
	caller->in_doubt = false;
	return true;
}

static int call_once(struct caller *caller)
{
	struct slot *slot = caller->slots;
	int status;

	begin_call(slot);
	status = slot->cancel ? call_under_threat(slot) : call_and_wait(slot);
	caller->in_doubt = caller->writes && status && was_sent(slot, status);
	if (caller->writes && !status)
		atomic_inc(&totals.writes);
	end_call(slot, status);
	return status;
}

static void call_in_turn(struct caller *caller)
{
	allow_signal(SIGKILL);
	while (may_call())
		if (!caller->attach(caller) || !may_write(caller) || call_once(caller) == -ENOTCONN)
			msleep(PAUSE_MS);
}

static void call_ended(struct exchange *exchange)
{
	struct slot *slot = exchange->data;

	/* Pairs with collect(). */
	smp_store_release(&slot->ended, true);
	if (atomic_inc_return(&slot->caller->news) == 1)
		wake_up(&slot->caller->wait);
}

static void submit(struct slot *slot)
{
	struct exchange *exchange = slot->exchange;
	int error;

	begin_call(slot);
	exchange_prepare(exchange);
	slot->ended = false;
	error = exchange_submit(exchange, slot->gfp);
	slot->busy = !error;
	if (error)
		end_call(slot, error);
	else if (slot->cancel)
		rchunk_call_cancel(exchange->fixture->conn, &exchange->call);
}

static void collect(struct slot *slot)
{
	struct exchange *exchange = slot->exchange;

	/* Pairs with call_ended(). */
	if (!slot->busy || !smp_load_acquire(&slot->ended))
		return;
	slot->busy = false;
	end_call(slot, exchange->status ?: check_reply(exchange));
}

static void call_at_once(struct caller *caller)
{
	unsigned int i, busy;
	struct slot *slot;

	do {
		bool attached = may_call() && caller->attach(caller);

		atomic_xchg(&caller->news, 0);
		for (i = 0, busy = 0; i < caller->depth; i++) {
			slot = &caller->slots[i];
			collect(slot);
			if (attached && !slot->busy)
				submit(slot);
			busy += slot->busy;
		}
		if (busy == caller->depth)
			wait_event_idle(caller->wait, atomic_read(&caller->news));
		else
			msleep(PAUSE_MS);
		cond_resched();
	} while (busy || may_call());
}

static int run_caller(void *data)
{
	struct caller *caller = data;

	if (caller->depth == 1)
		call_in_turn(caller);
	else
		call_at_once(caller);
	while (!kthread_should_stop())
		msleep(PAUSE_MS);
	return 0;
}

/* Takes over a reference to @conn, which may be NULL. */
void caller_use(struct caller *caller, struct rchunk_conn *conn)
{
	if (caller->fixture.conn)
		rchunk_conn_put(caller->fixture.conn);
	caller->fixture.conn = conn;
}

static void free_action(void *arg)
{
	struct caller *caller = arg;
	unsigned int i;

	for (i = 0; i < caller->depth; i++)
		slot_check_rest(&caller->slots[i]);
	caller_use(caller, NULL);
}

/* The first slot's payloads are up to @max bytes. The owner must call callers_stop(). */
void caller_start(struct caller *caller, unsigned int depth, u32 max)
{
	u64 seed = (u64)opt_u32("seed", 1) << 32;
	unsigned int i;

	caller->number = list_count_nodes(&callers);
	caller->depth = depth;
	caller->slots = test_alloc(depth * sizeof(*caller->slots));
	init_waitqueue_head(&caller->wait);
	INIT_DELAYED_WORK(&caller->killer, kill_caller);
	for (i = 0; i < depth; i++) {
		slot_init(&caller->slots[i], &caller->fixture, i ? SLOT_MEDIUM : max,
			  seed | caller->number << 16 | i);
		caller->slots[i].caller = caller;
		caller->slots[i].turn = caller->number / 2 + i;
		caller->slots[i].exchange->then = call_ended;
	}
	test_on_free(free_action, caller);
	caller->thread = require_ptr(kthread_create(run_caller, caller, "soak/%u", caller->number));
	list_add_tail(&caller->entry, &callers);
	wake_up_process(caller->thread);
}

/* The caller must have begun every call of its last trial. */
void caller_try(struct caller *caller, enum trial trial, unsigned int calls)
{
	WRITE_ONCE(caller->trial, trial);
	atomic_set_release(&caller->trials, calls);
}

void callers_expect_restart(void)
{
	WRITE_ONCE(restarts, restarts + 1);
}

/* Each finishes the calls that it has begun. */
void callers_stop(void)
{
	struct caller *caller, *next;

	list_for_each_entry_safe(caller, next, &callers, entry) {
		kthread_stop(caller->thread);
		list_del(&caller->entry);
	}
}

void callers_prove(void)
{
	struct caller *caller;
	struct slot *slot;

	WRITE_ONCE(epoch, epoch + 1);
	list_for_each_entry(caller, &callers, entry) {
		for (slot = caller->slots; slot < caller->slots + caller->depth; slot++) {
			if (test_failed() || soak_await(READ_ONCE(slot->proven_epoch) == epoch))
				continue;
			describe(slot, "is its last; in flight:",
				 atomic_read(&slot->exchange->in_flight));
		}
	}
}

u32 callers_successes(void)
{
	return atomic_read(&totals.outcomes[0]);
}

void callers_show(struct dentry *directory)
{
	debugfs_create_atomic_t("successes", 0400, directory, &totals.outcomes[0]);
}

void callers_report(void)
{
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(outcomes); i++)
		note("calls.%s=%d", outcomes[i].name, atomic_read(&totals.outcomes[i]));
	for (i = 0; i < ARRAY_SIZE(form_names); i++)
		note("forms.%s=%d", form_names[i], atomic_read(&totals.forms[i]));
	note("forms.simple_api=%d", atomic_read(&totals.simple));
	note("kills.call_sync=%d", atomic_read(&totals.killed_sync));
	note("kills.rpc_call=%d", atomic_read(&totals.killed_simple));
	note("writes.acknowledged=%d", atomic_read(&totals.writes));
	note("writes.quiesced=%d", atomic_read(&totals.quiesced));
	note("writes.stale=%d", atomic_read(&totals.stale));
}
