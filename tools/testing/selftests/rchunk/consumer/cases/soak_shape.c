// SPDX-License-Identifier: GPL-2.0-only
/*
 * The calls that a slot makes, and the watch on its memory between them.
 */
#include "options.h"
#include "soak.h"

#define MAX_OFFSET	(PAGE_SIZE + 1)
#define MAX_PAYLOADS	2

/* A call with a long hold has this long to be sent before it is given up. */
#define LONG_HOLD_PATIENCE_MS	200

/* Out of 1,000 calls. The inline threshold decides the form that each really takes. */
static const struct mix {
	u32 share;
	bool is_small;
	u32 nr_args;
	u32 nr_results;
	bool call_filler;
	bool reply_filler;
} mixes[] = {
	{ 800, .is_small = true },
	{ 60, .is_small = true, .nr_args = 1 },
	{ 60, .is_small = true, .nr_results = 1 },
	{ 25, .nr_args = 1 },
	{ 25, .nr_results = 1 },
	{ 8, .nr_args = MAX_PAYLOADS, .nr_results = MAX_PAYLOADS },
	{ 8, .call_filler = true },
	{ 8, .reply_filler = true },
	{ 6, .nr_args = 1, .nr_results = 1, .call_filler = true, .reply_filler = true },
};

static bool provider_lends;

static u32 draw(struct slot *slot, u32 below)
{
	return prandom_u32_state(&slot->random) % below;
}

static u32 max_filler(const struct slot *slot)
{
	return min_t(u32, slot->max, SLOT_MEDIUM);
}

void slot_init(struct slot *slot, struct fixture *fixture, u32 max, u64 seed)
{
	struct shape shape = {
		.nr_args = MAX_PAYLOADS,
		.nr_room = MAX_PAYLOADS,
		.args = { max, max },
		.room = { max, max },
		.reply_bufs = max == SLOT_MEDIUM,
		.offset = MAX_OFFSET,
	};

	provider_lends = opt_u32("lends", 0);
	prandom_seed_state(&slot->random, hash_64(seed, 32));
	slot->max = max;
	shape.call_filler = max_filler(slot);
	shape.reply_filler = max_filler(slot);

	/* Sources are allocated anew under load, when a large folio may not be had. */
	shape.buffers = draw(slot, max == SLOT_LARGE ? BUFFER_LINEAR : BUFFER_FOLIO + 1);
	slot->exchange = exchange_create(fixture, &shape);
	slot->exchange->data = slot;
}

static u32 draw_length(struct slot *slot, const struct mix *mix)
{
	if (mix->is_small || slot->max == SLOT_INLINE)
		return 1 + draw(slot, SLOT_INLINE);
	return 1 + draw(slot, draw(slot, 8) ? SLOT_MEDIUM : slot->max);
}

static const struct mix *draw_mix(struct slot *slot)
{
	const struct mix *mix = mixes;
	u32 lot = draw(slot, 1000);

	for (; lot >= mix->share; mix++)
		lot -= mix->share;
	return mix;
}

static void draw_shape(struct slot *slot, struct shape *shape, bool sync)
{
	const struct mix *mix = draw_mix(slot);
	unsigned int i;

	*shape = (struct shape){
		.nr_args = mix->nr_args,
		.nr_results = mix->nr_results,
		.nr_room = mix->nr_results,
		.buffers = shape->buffers,
	};
	shape->offset = draw(slot, MAX_OFFSET + 1);
	shape->simple = sync && draw(slot, 4);
	for (i = 0; i < mix->nr_args; i++)
		shape->args[i] = draw_length(slot, mix);
	for (i = 0; i < mix->nr_results; i++) {
		shape->room[i] = draw_length(slot, mix);
		shape->results[i] = draw(slot, 4) ? shape->room[i] : draw(slot, shape->room[i]);
	}
	if (mix->call_filler)
		shape->call_filler = round_down(draw(slot, max_filler(slot)), 4);
	if (mix->reply_filler) {
		shape->reply_filler = round_down(draw(slot, max_filler(slot)), 4);
		shape->reply_bufs = slot->max == SLOT_MEDIUM && !shape->simple && draw(slot, 2);
	}
}

static bool has_sinks(const struct shape *shape)
{
	return shape->nr_room || shape->reply_bufs;
}

/* Calls with a long hold take turns at the APIs, and two in three have a chunk each way. */
static void shape_long_hold(struct shape *shape, u32 turn, bool sync)
{
	shape->simple = sync && turn & 2;
	shape->call_filler = 0;
	if (turn % 3)
		shape_set(shape, SLOT_MEDIUM - 1, SLOT_MEDIUM - 1);
}

/*
 * A few calls are always given up, and a few have a brief hold. The same numbers are drawn
 * whatever the @trial, so that the timing of faults cannot change the shapes that follow.
 */
void slot_draw(struct slot *slot, bool sync, enum trial trial)
{
	struct exchange *exchange = slot->exchange;
	bool gives_up = !draw(slot, 200) || trial;
	bool cancels = draw(slot, 2);
	u32 patience_ms = 1 + draw(slot, 30);

	draw_shape(slot, &exchange->shape, sync);
	exchange->flags = draw(slot, 2) ? RCHUNK_CALL_REPEATABLE : 0;
	slot->gfp = draw(slot, 4) ? GFP_KERNEL : GFP_NOWAIT;
	slot->hold = draw(slot, gives_up ? 2 : 200) ? 0 : SERIAL_BRIEF_HOLD;
	if (trial == TRIAL_ABANDONED || trial == TRIAL_PATIENT) {
		slot->hold = SERIAL_LONG_HOLD;
		cancels = slot->turn & 1;
		patience_ms = LONG_HOLD_PATIENCE_MS;
		shape_long_hold(&exchange->shape, slot->turn++, sync);
	}
	if (trial == TRIAL_PATIENT) {
		exchange->flags = RCHUNK_CALL_REPEATABLE;
		gives_up = false;
	}
	slot->cancel = gives_up && cancels;
	slot->kill_ms = patience_ms;
	exchange->call.timeout_ms = gives_up && !cancels ? patience_ms : 0;
	exchange->call.grace_ms = trial == TRIAL_HASTY ? 1 : 0;

	if (has_sinks(&exchange->shape))
		slot_check_rest(slot);
}

static void visit_resting(struct slot *slot, void (*visit)(struct buffer *buffer))
{
	struct exchange *exchange = slot->exchange;
	unsigned int i;

	for (i = 0; i < slot->resting.nr_room; i++)
		visit(&exchange->result_buffers[i]);
	for (i = 0; slot->resting.reply_bufs && i < ARRAY_SIZE(exchange->reply_buffers); i++)
		visit(&exchange->reply_buffers[i]);
}

static void expect_clear(struct buffer *buffer)
{
	if (!buffer_check_clear(buffer))
		fail("a call's memory was written to after the call had ended");
}

void slot_check_rest(struct slot *slot)
{
	visit_resting(slot, expect_clear);
}

void slot_clear_sinks(struct slot *slot)
{
	if (!has_sinks(&slot->exchange->shape))
		return;
	slot->resting = slot->exchange->shape;
	visit_resting(slot, buffer_clear);
}

/*
 * Whatever reads a source from now on sends wrong bytes, which the service would
 * report. Only siw may still do so, and its pages are released and not rewritten.
 */
static void retire_source(struct buffer *buffer, u32 len)
{
	enum buffer_kind kind = buffer->kind;

	if (provider_lends) {
		buffer_free(buffer);
		buffer_alloc(buffer, kind, MAX_OFFSET, len, GFP_KERNEL);
	} else {
		buffer_clear(buffer);
	}
}

/* The call has ended. If it failed, its sinks were cleared at that moment. */
void slot_rest(struct slot *slot, bool failed)
{
	struct exchange *exchange = slot->exchange;
	const struct shape *shape = &exchange->shape;
	unsigned int i;

	if (!failed)
		slot_clear_sinks(slot);
	else if (has_sinks(shape))
		slot->resting = *shape;
	for (i = 0; failed && i < shape->nr_args; i++)
		retire_source(&exchange->arg_buffers[i], slot->max);
	if (failed && shape->call_filler)
		retire_source(&exchange->filler, max_filler(slot));
}
