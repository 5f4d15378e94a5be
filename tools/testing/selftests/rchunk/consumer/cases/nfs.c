// SPDX-License-Identifier: GPL-2.0-only
/*
 * Enough of an NFSv3 client (RFC 1813) to call a server that shares no code with
 * rchunk. "handle" is a file handle in hex. A file's byte N is the pattern's.
 */
#include <linux/bitmap.h>
#include <linux/nfs.h>
#include <linux/nfs3.h>

#include "compat/hex.h"
#include "exchange.h"
#include "options.h"
#include "test.h"

#define FATTR_LEN	84
#define WCC_ATTR_LEN	24
#define MAX_ENTRIES	1024

struct nfs {
	struct fixture *fixture;
	u8 handle[NFS3_FHSIZE];
	u32 handle_len;
};

static struct rchunk_rpc *nfs_begin(struct nfs *nfs, u32 procedure)
{
	/* AUTH_SYS: a stamp, no machine name, user 0, group 0, and no other groups. */
	static const __be32 root[5];
	static const struct rchunk_target target = { NFS_PROGRAM, 3, { 1, sizeof(root), root } };
	struct rchunk_rpc *rpc;

	rpc = require_ptr(rchunk_rpc_begin(nfs->fixture->conn, &target, procedure));
	if (procedure != NFS3PROC_NULL)
		rchunk_xdr_put_opaque(rpc, nfs->handle, nfs->handle_len);
	return rpc;
}

static bool nfs_call(struct rchunk_rpc *rpc)
{
	return expect_eq(rchunk_rpc_call(rpc), 0) && expect_eq(rchunk_xdr_get_u32(rpc), NFS_OK);
}

/* Whether to invalidate a key is the server's choice. */
static void nfs_end(struct rchunk_rpc *rpc, u32 form)
{
	expect_eq(rchunk_rpc_form(rpc) & ~RCHUNK_FORM_REMOTE_INVALIDATE, form);
	note("remote_invalidate=%d", !!(rchunk_rpc_form(rpc) & RCHUNK_FORM_REMOTE_INVALIDATE));
	expect_eq(rchunk_rpc_end(rpc), 0);
	require(!test_failed());
}

static void skip_optional(struct rchunk_rpc *rpc, u32 len)
{
	if (rchunk_xdr_get_u32(rpc))
		rchunk_xdr_get_fixed(rpc, len);
}

static void nfs_open(struct nfs *nfs)
{
	const char *hex = opt_string("handle") ?: "";

	nfs->handle_len = strlen(hex) / 2;
	require(expect_le(nfs->handle_len, sizeof(nfs->handle)) &&
		expect_eq(hex2bin(nfs->handle, hex, nfs->handle_len), 0));
	nfs->fixture = fixture_join(NULL);
}

static void nfs_null(void)
{
	struct rchunk_rpc *rpc;
	struct nfs nfs;

	nfs_open(&nfs);
	rpc = nfs_begin(&nfs, NFS3PROC_NULL);
	expect_eq(rchunk_rpc_call(rpc), 0);
	nfs_end(rpc, 0);
}

static struct buffer *opt_buffer(u32 len)
{
	return buffer_create(opt_choice("buffers", buffer_kind_names), opt_u32("offset", 0), len);
}

/* WRITE "len" bytes at byte "at" of the file. */
static void nfs_write(void)
{
	u32 at = opt_u32("at", 0), len = opt_u32("len", 0), form = opt_form();
	struct buffer *buffer = opt_buffer(len);
	struct rchunk_rpc *rpc;
	struct nfs nfs;

	nfs_open(&nfs);
	buffer_fill(buffer, at, len);
	rpc = nfs_begin(&nfs, NFS3PROC_WRITE);
	rchunk_xdr_put_u64(rpc, at);
	rchunk_xdr_put_u32(rpc, len);
	rchunk_xdr_put_u32(rpc, NFS_FILE_SYNC);
	rchunk_xdr_put_payload(rpc, buffer->buf);
	if (nfs_call(rpc)) {
		skip_optional(rpc, WCC_ATTR_LEN);
		skip_optional(rpc, FATTR_LEN);
		expect_eq(rchunk_xdr_get_u32(rpc), len);
	}
	nfs_end(rpc, form);
}

/* Ask to READ "len" bytes at byte "at" of the file, and be given "got". */
static void nfs_read(void)
{
	u32 at = opt_u32("at", 0), len = opt_u32("len", 0), got = opt_u32("got", len);
	struct buffer *buffer = opt_buffer(len);
	u32 form = opt_form();
	struct rchunk_rpc *rpc;
	struct nfs nfs;

	nfs_open(&nfs);
	buffer_clear(buffer);
	rpc = nfs_begin(&nfs, NFS3PROC_READ);
	rchunk_xdr_put_u64(rpc, at);
	rchunk_xdr_put_u32(rpc, len);
	rchunk_rpc_expect_payload(rpc, buffer->buf);
	if (nfs_call(rpc)) {
		skip_optional(rpc, FATTR_LEN);
		expect_eq(rchunk_xdr_get_u32(rpc), got);
		note("eof=%u", rchunk_xdr_get_u32(rpc));
		expect_eq(rchunk_xdr_get_payload(rpc, buffer->buf), got);
		buffer_check(buffer, at, got);
	}
	nfs_end(rpc, form);
}

/* Apart from "." and "..", an entry's name is a number below @count. */
static void get_entry(struct rchunk_rpc *rpc, unsigned long *seen, u32 count)
{
	const void *bytes;
	char name[16] = "";
	u32 len, number;

	rchunk_xdr_get_u64(rpc);
	bytes = rchunk_xdr_get_opaque(rpc, sizeof(name) - 1, &len);
	if (bytes)
		memcpy(name, bytes, len);
	rchunk_xdr_get_u64(rpc);
	skip_optional(rpc, FATTR_LEN);
	if (rchunk_xdr_get_u32(rpc))
		rchunk_xdr_get_opaque(rpc, NFS3_FHSIZE, &len);

	if (strcmp(name, ".") && strcmp(name, "..") &&
	    (kstrtou32(name, 10, &number) || number >= count || test_and_set_bit(number, seen)))
		fail("the entry '%s' is not expected", name);
}

/* One READDIRPLUS of up to "len" bytes must list all of the directory's "entries". */
static void nfs_readdirplus(void)
{
	u32 len = opt_u32("len", 0), count = opt_u32("entries", 0), form = opt_form();
	DECLARE_BITMAP(seen, MAX_ENTRIES) = {};
	struct rchunk_rpc *rpc;
	struct nfs nfs;

	require(expect_le(count, MAX_ENTRIES));
	nfs_open(&nfs);
	rpc = nfs_begin(&nfs, NFS3PROC_READDIRPLUS);
	rchunk_xdr_put_u64(rpc, 0);
	rchunk_xdr_put_u64(rpc, 0);
	rchunk_xdr_put_u32(rpc, len);
	rchunk_xdr_put_u32(rpc, len);
	rchunk_rpc_expect(rpc, len + 512);
	if (nfs_call(rpc)) {
		skip_optional(rpc, FATTR_LEN);
		rchunk_xdr_get_fixed(rpc, NFS3_COOKIEVERFSIZE);
		while (rchunk_xdr_get_u32(rpc))
			get_entry(rpc, seen, count);
		expect_eq(rchunk_xdr_get_u32(rpc), true);
		expect_eq(bitmap_weight(seen, MAX_ENTRIES), count);
	}
	nfs_end(rpc, form);
}

const struct test_case nfs_cases[] = {
	{ "nfs_null", nfs_null },
	{ "nfs_write", nfs_write },
	{ "nfs_read", nfs_read },
	{ "nfs_readdirplus", nfs_readdirplus },
	{}
};
