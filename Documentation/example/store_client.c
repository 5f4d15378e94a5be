// SPDX-License-Identifier: GPL-2.0-only
/*
 * The object store's client: modprobe store_client address=192.0.2.1
 *
 * It stores an object of each size, fetches it back and compares. The connection
 * stays open, for a look at /sys/kernel/rchunk/, until the module is removed.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/module.h>
#include <linux/random.h>
#include <linux/vmalloc.h>
#include <rdma/rchunk.h>

#include "store.h"

static char *address;
module_param(address, charp, 0444);
MODULE_PARM_DESC(address, "IP address of the server");

static unsigned int sizes[8] = { 100, 5001, SZ_1M };
static unsigned int nr_sizes = 3;
module_param_array(sizes, uint, &nr_sizes, 0444);
MODULE_PARM_DESC(sizes, "Bytes in each object, up to 1 MiB");

static const struct rchunk_target store = { .program = STORE_PROGRAM, .version = STORE_VERSION };
static struct rchunk_conn *conn;

/* Returns 0 and sets @crc to the server's checksum, or returns an errno. */
static int store_put(u64 key, const void *data, u32 len, u32 *crc)
{
	struct rchunk_rpc *rpc = rchunk_rpc_begin(conn, &store, STORE_PUT);

	if (IS_ERR(rpc))
		return PTR_ERR(rpc);
	rchunk_xdr_put_u64(rpc, key);
	rchunk_xdr_put_payload(rpc, rchunk_buf_virt(data, len));

	/* Errors stick to the exchange, so one check at the end is enough. */
	rchunk_rpc_call(rpc);
	*crc = rchunk_xdr_get_u32(rpc);
	return rchunk_rpc_end(rpc);
}

/* Returns the object's length, or an errno. */
static int store_get(u64 key, void *data, u32 room)
{
	struct rchunk_rpc *rpc = rchunk_rpc_begin(conn, &store, STORE_GET);
	struct rchunk_buf buf = rchunk_buf_virt(data, room);
	int len = -ENOENT;

	if (IS_ERR(rpc))
		return PTR_ERR(rpc);
	rchunk_xdr_put_u64(rpc, key);

	/* Named before the call, so that the server can write straight into it. */
	rchunk_rpc_expect_payload(rpc, buf);

	rchunk_rpc_call(rpc);
	if (rchunk_xdr_get_u32(rpc))
		len = rchunk_xdr_get_payload(rpc, buf);
	return rchunk_rpc_end(rpc) ?: len;
}

static int round_trip(u64 key, void *sent, void *fetched, u32 len)
{
	u32 crc;
	int ret;

	if (len > STORE_MAX_LEN)
		return -EINVAL;
	get_random_bytes(sent, len);

	ret = store_put(key, sent, len, &crc) ?: store_get(key, fetched, len);
	if (ret < 0)
		return ret;
	if (ret != len || crc != store_crc(sent, len) || memcmp(sent, fetched, len))
		return -EILSEQ;

	pr_info("%u bytes stored and fetched: crc32 %08x verified\n", len, crc);
	return 0;
}

static int round_trips(void)
{
	void *sent = vmalloc(STORE_MAX_LEN), *fetched = vzalloc(STORE_MAX_LEN);
	int err = sent && fetched ? 0 : -ENOMEM;
	unsigned int key;

	for (key = 0; key < nr_sizes && !err; key++)
		err = round_trip(key, sent, fetched, sizes[key]);
	vfree(sent);
	vfree(fetched);
	return err;
}

static int __init store_client_init(void)
{
	/* Linux NFS's threshold. At the default of 8 KiB, 5,001 bytes would go inline. */
	const struct rchunk_params params = { .inline_size = SZ_4K };
	struct sockaddr_storage addr;
	int err = store_parse_address(address, &addr);

	if (err)
		return err;
	conn = rchunk_connect((struct sockaddr *)&addr, &params);
	if (IS_ERR(conn))
		return PTR_ERR(conn);

	err = round_trips();
	if (err)
		rchunk_close(conn);
	return err;
}

static void __exit store_client_exit(void)
{
	rchunk_close(conn);
}

module_init(store_client_init);
module_exit(store_client_exit);

MODULE_DESCRIPTION("rchunk example: an object store's client");
MODULE_LICENSE("GPL");
