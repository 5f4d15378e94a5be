// SPDX-License-Identifier: GPL-2.0-only
/*
 * Direct I/O on a file, which the caller has put on an NFS mount. A slot is a range
 * of the file. The empty call is a GETATTR, which can only be waited for.
 */

#include <linux/fs.h>
#include <linux/slab.h>
#include <linux/uio.h>

#include "contender.h"

struct file_slot {
	struct kiocb iocb;
	struct bench_call *call;
};

struct file_client {
	struct file *file;
	struct file_slot slots[];
};

static int file_status(const struct bench_call *call, long moved)
{
	if (moved < 0)
		return moved;
	return moved == call->buffer->len ? 0 : -EIO;
}

static void file_done(struct kiocb *iocb, long moved)
{
	struct bench_call *call = container_of(iocb, struct file_slot, iocb)->call;

	bench_call_done(call, file_status(call, moved));
}

static ssize_t file_start(struct file_client *client, struct bench_call *call, bool waits)
{
	const struct bench_buffer *buffer = call->buffer;
	struct file_slot *slot = &client->slots[call->slot];
	const struct file_operations *ops = client->file->f_op;
	bool reads = call->op == BENCH_READ;
	struct iov_iter iter;

	slot->call = call;
	init_sync_kiocb(&slot->iocb, client->file);
	slot->iocb.ki_pos = (loff_t)call->slot * buffer->len;
	slot->iocb.ki_complete = waits ? NULL : file_done;
	iov_iter_bvec(&iter, reads ? ITER_DEST : ITER_SOURCE, buffer->runs, buffer->nr_runs,
		      buffer->len);
	return reads ? ops->read_iter(&slot->iocb, &iter) : ops->write_iter(&slot->iocb, &iter);
}

static int file_submit(void *client, struct bench_call *call)
{
	ssize_t moved;

	if (call->op == BENCH_EMPTY)
		return -EOPNOTSUPP;
	moved = file_start(client, call, false);
	if (moved != -EIOCBQUEUED)
		bench_call_done(call, file_status(call, moved));
	return 0;
}

static int file_call(void *handle, struct bench_call *call)
{
	struct file_client *client = handle;
	struct kstat stat;

	if (call->op == BENCH_EMPTY)
		return vfs_getattr(&client->file->f_path, &stat, STATX_SIZE, AT_STATX_FORCE_SYNC);
	return file_status(call, file_start(client, call, true));
}

static void *file_connect(const struct bench_setup *setup)
{
	struct file_client *client;
	struct file *file;

	client = kzalloc(struct_size(client, slots, setup->depth), GFP_KERNEL);
	if (!client)
		return ERR_PTR(-ENOMEM);
	file = filp_open(setup->path, O_RDWR | O_CREAT | O_DIRECT | O_LARGEFILE, 0600);
	if (IS_ERR(file)) {
		kfree(client);
		return file;
	}
	client->file = file;
	return client;
}

static void file_close(void *handle)
{
	struct file_client *client = handle;

	filp_close(client->file, NULL);
	kfree(client);
}

const struct bench_contender bench_file = {
	.name = "file",
	.connect = file_connect,
	.close = file_close,
	.submit = file_submit,
	.call = file_call,
};
