// SPDX-License-Identifier: GPL-2.0-only
/* The connecting end's identity, which lasts through reconnects. */

#include <linux/random.h>
#include <linux/slab.h>
#include <linux/workqueue.h>

#include "fault.h"
#include "rpc/client.h"

struct rchunk_client *rchunk_client_create(void)
{
	struct rchunk_client *client = rchunk_fallible(kzalloc(sizeof(*client), GFP_KERNEL), NULL);

	if (!client)
		return NULL;
	client->callback_wq =
		rchunk_fallible(alloc_ordered_workqueue("rchunk_client", WQ_MEM_RECLAIM), NULL);
	if (!client->callback_wq) {
		kfree(client);
		return NULL;
	}
	kref_init(&client->ref);
	get_random_bytes(client->id, sizeof(client->id));
	return client;
}

static void rchunk_client_release(struct kref *ref)
{
	struct rchunk_client *client = container_of(ref, struct rchunk_client, ref);

	destroy_workqueue(client->callback_wq);
	kfree(client);
}

/* Sleeps. */
void rchunk_client_put(struct rchunk_client *client)
{
	kref_put(&client->ref, rchunk_client_release);
}

/* What to say in the next attempt to connect. A handle has one channel, number 0. */
void rchunk_client_next_identity(struct rchunk_client *client, struct rchunk_identity *identity)
{
	memcpy(identity->id, client->id, sizeof(identity->id));
	identity->channel = 0;
	identity->generation = atomic64_inc_return(&client->generation);
}
