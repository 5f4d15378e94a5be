// SPDX-License-Identifier: GPL-2.0-only
/* The object store's server: modprobe store_server address=192.0.2.1 */

#include <linux/kref.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/xarray.h>
#include <rdma/rchunk.h>

#include "store.h"

#define STORE_MAX_KEY	255

static char *address;
module_param(address, charp, 0444);
MODULE_PARM_DESC(address, "IP address to listen on");

/* Objects never change. A GET holds one for as long as the adapter may read it. */
struct object {
	struct kref ref;
	u32 len;
	u8 data[];
};

static DEFINE_XARRAY(objects);
static struct rchunk_server *server;

static void object_free(struct kref *ref)
{
	kvfree(container_of(ref, struct object, ref));
}

static void object_put(void *arg)
{
	struct object *object = arg;

	if (object)
		kref_put(&object->ref, object_free);
}

static struct object *object_find(u64 key)
{
	struct object *object;

	xa_lock(&objects);
	object = key <= STORE_MAX_KEY ? xa_load(&objects, key) : NULL;
	if (object)
		kref_get(&object->ref);
	xa_unlock(&objects);
	return object;
}

static int serve_put(struct rchunk_rpc *rpc, void *context)
{
	u64 key = rchunk_xdr_get_u64(rpc);
	u32 len = rchunk_xdr_peek_payload(rpc);
	struct object *object, *old;

	if (rchunk_rpc_error(rpc) || key > STORE_MAX_KEY || len > STORE_MAX_LEN)
		return -EBADMSG;

	/* A large payload is still at the client, so we can choose where it goes. */
	object = kvmalloc(struct_size(object, data, len), GFP_KERNEL);
	if (!object)
		return -ENOMEM;
	kref_init(&object->ref);
	object->len = len;

	rchunk_xdr_get_payload(rpc, rchunk_buf_virt(object->data, len));
	if (rchunk_rpc_error(rpc)) {
		object_put(object);
		return rchunk_rpc_error(rpc);
	}
	rchunk_xdr_put_u32(rpc, store_crc(object->data, len));

	old = xa_store(&objects, key, object, GFP_KERNEL);
	object_put(xa_is_err(old) ? object : old);
	return xa_err(old);
}

static int serve_get(struct rchunk_rpc *rpc, void *context)
{
	struct object *object = object_find(rchunk_xdr_get_u64(rpc));

	rchunk_xdr_put_u32(rpc, !!object);
	if (object) {
		/* The bytes leave from the object itself, after we have returned. */
		rchunk_xdr_put_payload(rpc, rchunk_buf_virt(object->data, object->len));
		rchunk_rpc_after_reply(rpc, object_put, object);
	}
	return 0;
}

static const rchunk_handler_t handlers[] = {
	[STORE_PUT] = serve_put,
	[STORE_GET] = serve_get,
};

static const struct rchunk_program program = {
	.program = STORE_PROGRAM,
	.version = STORE_VERSION,
	.handlers = handlers,
	.nr_handlers = ARRAY_SIZE(handlers),
};

static int __init store_server_init(void)
{
	const struct rchunk_service service = { .programs = &program, .nr_programs = 1 };
	struct sockaddr_storage addr;
	int err = store_parse_address(address, &addr);

	if (err)
		return err;
	server = rchunk_serve((struct sockaddr *)&addr, &service, NULL);
	return PTR_ERR_OR_ZERO(server);
}

static void __exit store_server_exit(void)
{
	struct object *object;
	unsigned long key;

	rchunk_server_stop(server);
	xa_for_each(&objects, key, object)
		object_put(object);
	xa_destroy(&objects);
}

module_init(store_server_init);
module_exit(store_server_exit);

MODULE_DESCRIPTION("rchunk example: an object store's server");
MODULE_LICENSE("GPL");
