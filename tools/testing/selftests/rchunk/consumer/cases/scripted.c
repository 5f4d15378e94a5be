// SPDX-License-Identifier: GPL-2.0-only
/*
 * The puppet's file, and its connections. The case "scripted" makes the file and
 * pauses, so whatever check fails here meanwhile fails that case.
 */
#include <linux/debugfs.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "scripted.h"
#include "test.h"

/* Returns the entry's number, or an error. */
int roster_add(struct roster *roster, void *entry)
{
	u32 number;
	int err;

	err = xa_alloc(&roster->entries, &number, entry, xa_limit_31b, GFP_KERNEL);
	if (err)
		return err;
	atomic_inc(&roster->count);
	return number;
}

int puppet_describe(const struct puppet *puppet, const struct puppet_part *part,
		    struct rchunk_buf *buf)
{
	if ((u64)part->offset + part->len > (u64)puppet->nr_pages * PAGE_SIZE)
		return -EFAULT;
	*buf = rchunk_buf_pages(puppet->pages + part->offset / PAGE_SIZE,
				offset_in_page(part->offset), part->len);
	return 0;
}

int puppet_compose(const struct puppet *puppet, const struct puppet_message *message,
		   struct rchunk_part *parts, struct rchunk_msg *msg)
{
	unsigned int i;

	if (message->nr_parts > PUPPET_MAX_PARTS)
		return -E2BIG;
	for (i = 0; i < message->nr_parts; i++) {
		parts[i].flags = message->parts[i].is_payload ? RCHUNK_PART_PAYLOAD : 0;
		if (puppet_describe(puppet, &message->parts[i], &parts[i].buf))
			return -EFAULT;
	}
	*msg = (struct rchunk_msg){ parts, message->nr_parts };
	return 0;
}

int puppet_copy_out(struct puppet_copy *copy, const void *data, u32 len)
{
	bool fits = len <= copy->len;

	copy->len = len;
	return fits && copy_to_user(u64_to_user_ptr(copy->to), data, len) ? -EFAULT : 0;
}

static int keep_conn(struct rchunk_conn *conn, void *context)
{
	struct puppet *puppet = context;
	int number = roster_add(&puppet->conns, rchunk_conn_get(conn));

	if (number < 0)
		rchunk_conn_put(conn);
	return min(number, 0);
}

static int accept_conn(struct rchunk_conn *conn)
{
	return keep_conn(conn, rchunk_conn_context(conn));
}

static const struct rchunk_ops puppet_ops = {
	.accept = accept_conn,
	.request = puppet_take_request,
};

/* The peer has one thread, which must be free to accept. */
static void connect_work(struct work_struct *work)
{
	struct puppet *puppet = container_of(work, struct puppet, connect_work);
	struct rchunk_conn *conn;
	int status;

	conn = rchunk_connect((struct sockaddr *)&puppet->address, &puppet->params);
	status = IS_ERR(conn) ? PTR_ERR(conn) : roster_add(&puppet->conns, conn);
	if (status && !IS_ERR(conn))
		rchunk_close(conn);
	WRITE_ONCE(puppet->connect_status, status);
}

static struct rchunk_params translate_params(const struct puppet_params *params)
{
	return (struct rchunk_params){
		.flags = (params->no_remote_invalidate ? RCHUNK_CONN_NO_REMOTE_INVALIDATE : 0) |
			 (params->mixed_chunks ? RCHUNK_CONN_MIXED_CHUNKS : 0) |
			 (params->null_first ? RCHUNK_CONN_NULL_FIRST : 0) |
			 (params->reconnect ? RCHUNK_CONN_RECONNECT : 0),
		.inline_size = params->inline_size,
		.credits = params->credits,
		.reverse_credits = params->reverse_credits,
		.max_payload = params->max_payload,
		.fetch_bytes = params->fetch_bytes,
		.listener_fetch_bytes = params->listener_fetch_bytes,
		.max_conns = params->max_conns,
		.shared_receives = params->shared_receives,
		.connect_timeout_ms = params->connect_timeout_ms,
		.stall_timeout_ms = params->stall_timeout_ms,
		.probe_ms = params->probe_ms,
		.probe_program = PUPPET_PROGRAM,
		.probe_version = PUPPET_VERSION,
		.reconnect_ms = params->reconnect_ms,
		.max_transmissions = params->max_transmissions,
	};
}

static int pin_memory(struct puppet *puppet, unsigned long start, unsigned int nr_pages)
{
	int pinned;

	puppet->pages = kvcalloc(nr_pages, sizeof(*puppet->pages), GFP_KERNEL);
	if (!puppet->pages)
		return -ENOMEM;
	pinned = pin_user_pages_fast(start, nr_pages, FOLL_WRITE | FOLL_LONGTERM, puppet->pages);
	puppet->nr_pages = max(pinned, 0);
	return min(pinned, 0);
}

static int start_server(struct puppet *puppet)
{
	const struct rchunk_service service = {
		.programs = &puppet_program,
		.nr_programs = 1,
		.context = puppet,
		.accept = keep_conn,
	};
	struct rchunk_server *server;

	server = rchunk_serve((struct sockaddr *)&puppet->address, &service, &puppet->params);
	if (IS_ERR(server))
		return PTR_ERR(server);
	puppet->server = server;
	rchunk_listener_address(rchunk_server_listener(server), &puppet->address);
	return 0;
}

static int start_listener(struct puppet *puppet)
{
	struct rchunk_listener *listener;

	listener = rchunk_listen((struct sockaddr *)&puppet->address, &puppet->params);
	if (IS_ERR(listener))
		return PTR_ERR(listener);
	puppet->listener = listener;
	rchunk_listener_address(listener, &puppet->address);
	return 0;
}

static int start(struct puppet *puppet, struct puppet_start *order)
{
	int err;

	if (puppet->pages)
		return -EBUSY;
	err = pin_memory(puppet, order->memory, order->memory_len / PAGE_SIZE);
	if (err)
		return err;

	memcpy(&puppet->address, order->address, sizeof(order->address));
	puppet->params = translate_params(&order->params);
	if (order->role != PUPPET_SERVE) {
		puppet->params.ops = &puppet_ops;
		puppet->params.context = puppet;
		puppet->params.request_private_size = sizeof(void *);
	}

	if (order->role == PUPPET_CONNECT) {
		puppet->connect_status = -EINPROGRESS;
		queue_work(system_long_wq, &puppet->connect_work);
		return 0;
	}
	err = order->role == PUPPET_SERVE ? start_server(puppet) : start_listener(puppet);
	memcpy(order->address, &puppet->address, sizeof(order->address));
	return err;
}

static int get_state(struct puppet *puppet, struct puppet_state *state)
{
	state->connect_status = READ_ONCE(puppet->connect_status);
	state->conns = atomic_read(&puppet->conns.count);
	state->requests = atomic_read(&puppet->requests.count);
	state->echoes = atomic_read(&puppet->echoes);
	return 0;
}

static int get_conn(struct puppet *puppet, struct puppet_conn *report)
{
	struct rchunk_conn *conn = xa_load(&puppet->conns.entries, report->number);
	struct rchunk_conn_info info;

	if (!conn)
		return -ENOENT;
	rchunk_conn_query(conn, &info);
	report->id = info.id;
	report->error = info.error;
	report->receive_bytes = info.receive_bytes;
	report->stalls = rchunk_conn_counter(conn, RCHUNK_COUNT_STALLS);
	report->overruns = rchunk_conn_counter(conn, RCHUNK_COUNT_OVERRUNS);
	return 0;
}

static int enable_reverse(struct puppet *puppet, u32 number)
{
	struct rchunk_conn *conn = xa_load(&puppet->conns.entries, number);

	return conn ? rchunk_conn_enable_reverse(conn) : -ENOENT;
}

union argument {
	u32 number;
	struct puppet_start start;
	struct puppet_state state;
	struct puppet_conn conn;
	struct puppet_call call;
	struct puppet_outcome outcome;
	struct puppet_request request;
	struct puppet_reply reply;
};

static int obey(struct puppet *puppet, unsigned int command, union argument *argument)
{
	switch (command) {
	case PUPPET_START:
		return start(puppet, &argument->start);
	case PUPPET_GET_STATE:
		return get_state(puppet, &argument->state);
	case PUPPET_GET_CONN:
		return get_conn(puppet, &argument->conn);
	case PUPPET_ENABLE_REVERSE:
		return enable_reverse(puppet, argument->number);
	case PUPPET_CALL:
		return puppet_call(puppet, &argument->call);
	case PUPPET_CANCEL:
		return puppet_cancel(puppet, argument->number);
	case PUPPET_GET_OUTCOME:
		return puppet_get_outcome(puppet, &argument->outcome);
	case PUPPET_GET_REQUEST:
		return puppet_get_request(puppet, &argument->request);
	case PUPPET_FETCH:
		return puppet_fetch(puppet, argument->number);
	case PUPPET_REPLY:
		return puppet_reply(puppet, &argument->reply);
	default:
		return -ENOTTY;
	}
}

static long puppet_ioctl(struct file *file, unsigned int command, unsigned long address)
{
	struct puppet *puppet = file->private_data;
	void __user *user = (void __user *)address;
	size_t size = _IOC_SIZE(command);
	union argument argument = {};
	int err;

	if (size > sizeof(argument))
		return -ENOTTY;
	if (_IOC_DIR(command) & _IOC_WRITE && copy_from_user(&argument, user, size))
		return -EFAULT;

	mutex_lock(&puppet->lock);
	err = obey(puppet, command, &argument);
	mutex_unlock(&puppet->lock);

	if (!err && _IOC_DIR(command) & _IOC_READ && copy_to_user(user, &argument, size))
		return -EFAULT;
	return err;
}

static int puppet_open(struct inode *inode, struct file *file)
{
	struct puppet *puppet = kzalloc(sizeof(*puppet), GFP_KERNEL);

	if (!puppet)
		return -ENOMEM;
	mutex_init(&puppet->lock);
	INIT_WORK(&puppet->connect_work, connect_work);
	xa_init_flags(&puppet->conns.entries, XA_FLAGS_ALLOC);
	xa_init_flags(&puppet->calls.entries, XA_FLAGS_ALLOC);
	xa_init_flags(&puppet->requests.entries, XA_FLAGS_ALLOC);
	file->private_data = puppet;
	return 0;
}

static int puppet_release(struct inode *inode, struct file *file)
{
	struct puppet *puppet = file->private_data;
	struct rchunk_conn *conn;
	unsigned long number;

	flush_work(&puppet->connect_work);
	if (puppet->server)
		rchunk_server_stop(puppet->server);
	if (puppet->listener)
		rchunk_unlisten(puppet->listener);
	xa_for_each(&puppet->conns.entries, number, conn)
		rchunk_close(rchunk_conn_get(conn));

	puppet_free_calls(puppet);
	puppet_free_requests(puppet);
	xa_for_each(&puppet->conns.entries, number, conn)
		rchunk_conn_put(conn);
	xa_destroy(&puppet->conns.entries);

	unpin_user_pages_dirty_lock(puppet->pages, puppet->nr_pages, true);
	kvfree(puppet->pages);
	kfree(puppet);
	return 0;
}

static const struct file_operations puppet_fops = {
	.owner = THIS_MODULE,
	.open = puppet_open,
	.release = puppet_release,
	.unlocked_ioctl = puppet_ioctl,
};

static void remove_file(void *file)
{
	debugfs_remove(file);
}

static void scripted(void)
{
	test_on_stop(remove_file, require_ptr(debugfs_create_file("rchunk_puppet", 0600, NULL, NULL,
								  &puppet_fops)));
	test_pause();
}

const struct test_case scripted_cases[] = {
	{ "scripted", scripted },
	{}
};
