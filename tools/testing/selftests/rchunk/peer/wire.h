/* SPDX-License-Identifier: GPL-2.0-only */
/* The formats of RFC 8166, RFC 8797 and RFC 5531, and moving the bytes of a chunk. */
#ifndef PEER_WIRE_H
#define PEER_WIRE_H

#include "link.h"

enum { RDMA_MSG, RDMA_NOMSG, RDMA_MSGP, RDMA_DONE, RDMA_ERROR };
enum { ERR_VERS = 1, ERR_CHUNK };
enum { RPC_CALL, RPC_REPLY };
enum { RPC_SUCCESS = 0, RPC_GARBAGE_ARGS = 4 };

/* Lengths: of a header with no chunks, and of RPC headers with AUTH_NONE. */
#define BARE_HEADER	28
#define CALL_HEADER	40
#define REPLY_HEADER	24

#define FLAG_R		0x01
#define IDENTITY	0x7263686b	/* the first word of rchunk's own private data */
#define MAX_CHUNKS	10

struct chunk {
	struct segment *segments;	/* NULL if there is no such chunk */
	u32 count;
	u32 position;
};

/* Each list of chunks ends at the first that is not there. */
struct message {
	u32 xid;
	u32 proc;
	struct chunk reads[MAX_CHUNKS];
	struct chunk writes[MAX_CHUNKS];
	struct chunk reply;
	struct bytes body;

	/* Only in a message that has arrived */
	u32 credits;
	struct bytes raw;
	const struct arrival *arrival;
};

#define MESSAGE(...)	(&(struct message){ __VA_ARGS__ })

u32 next_xid(void);
struct bytes rpc_call(u32 xid, u32 procedure);
struct bytes rpc_reply(u32 xid);
struct bytes private_data(u8 flags, u32 send_size, u32 receive_size);

struct bytes encode(const struct message *message, u32 credits);

/* This checks what must hold of every message that rchunk sends. */
struct message *decode(const struct arrival *arrival);

u32 nr_chunks(const struct chunk *list);
u32 chunk_len(const struct chunk *chunk);
bool has_chunks(const struct message *message);

/* The peer's own chunks, with segments of the given lengths. */
#define write_chunk(link, ...) \
	lend_chunk(link, NUMBERS(__VA_ARGS__), ARRAY_SIZE(NUMBERS(__VA_ARGS__)))
#define read_chunk(link, position, data, ...) \
	fill_chunk(write_chunk(link, __VA_ARGS__), position, data)

struct chunk lend_chunk(struct link *link, const u32 *lens, size_t count);
struct chunk lend_even_chunk(struct link *link, u32 count, u32 len);
struct chunk fill_chunk(struct chunk chunk, u32 position, struct bytes data);
struct chunk chunk_of(struct segment segment, u32 position);

/* @data is in @offered and nothing else is, and @echo says just that. */
void check_filled(const struct chunk *offered, const struct chunk *echo, struct bytes data);

/* rchunk's chunks. push() returns the chunk as a reply should echo it. */
struct bytes pull(struct link *link, const struct chunk *chunk);
struct chunk push(struct link *link, const struct chunk *chunk, struct bytes data);

/* The whole RPC message of a call. */
struct bytes rebuild(struct link *link, const struct message *call);

#endif
