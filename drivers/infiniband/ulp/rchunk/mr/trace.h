/* SPDX-License-Identifier: GPL-2.0-only */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM rchunk

#if !defined(_RCHUNK_MR_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define _RCHUNK_MR_TRACE_H

#include <linux/tracepoint.h>
#include <rdma/ib_verbs.h>
#include <rdma/rchunk_mr.h>

/* How a key stopped being valid */
#define RCHUNK_KEY_LOCAL	0
#define RCHUNK_KEY_REMOTE	1
#define RCHUNK_KEY_REVOKED	2
#define RCHUNK_KEY_UNUSED	3	/* its REG_MR was built, and never posted */

TRACE_DEFINE_ENUM(RCHUNK_ROLE_REMOTE_SOURCE);
TRACE_DEFINE_ENUM(RCHUNK_ROLE_REMOTE_SINK);
TRACE_DEFINE_ENUM(RCHUNK_ROLE_READ_SINK);
TRACE_DEFINE_ENUM(RCHUNK_ROLE_LOCAL_SOURCE);
TRACE_DEFINE_ENUM(RCHUNK_ROLE_LOCAL_SINK);
TRACE_DEFINE_ENUM(IB_ACCESS_LOCAL_WRITE);
TRACE_DEFINE_ENUM(IB_ACCESS_REMOTE_WRITE);
TRACE_DEFINE_ENUM(IB_ACCESS_REMOTE_READ);

/* Of a DMA address, which on rxe and siw is a kernel address, only the in-page offset shows. */
TRACE_EVENT(rchunk_key_register,
	    TP_PROTO(u32 pool, enum rchunk_role role, const struct ib_reg_wr *wr, bool dma),
	    TP_ARGS(pool, role, wr, dma),
	    TP_STRUCT__entry(__field(u64, iova)
			     __field(u32, pool)
			     __field(u32, role)
			     __field(u32, access)
			     __field(u32, key)
			     __field(u32, len)),
	    TP_fast_assign(__entry->iova = dma ? wr->mr->iova & (PAGE_SIZE - 1) : wr->mr->iova;
			   __entry->pool = pool;
			   __entry->role = role;
			   __entry->access = wr->access;
			   __entry->key = wr->key;
			   __entry->len = wr->mr->length;),
	    TP_printk("pool=%u role=%s access=%s key=0x%08x iova=0x%016llx len=%u", __entry->pool,
		      __print_symbolic(__entry->role,
				       { RCHUNK_ROLE_REMOTE_SOURCE, "remote_source" },
				       { RCHUNK_ROLE_REMOTE_SINK, "remote_sink" },
				       { RCHUNK_ROLE_READ_SINK, "read_sink" },
				       { RCHUNK_ROLE_LOCAL_SOURCE, "local_source" },
				       { RCHUNK_ROLE_LOCAL_SINK, "local_sink" }),
		      !__entry->access ? "none" :
		      __print_flags(__entry->access, "|",
				    { IB_ACCESS_LOCAL_WRITE, "local_write" },
				    { IB_ACCESS_REMOTE_WRITE, "remote_write" },
				    { IB_ACCESS_REMOTE_READ, "remote_read" }),
		      __entry->key, __entry->iova, __entry->len)
);

TRACE_EVENT(rchunk_key_invalidate,
	    TP_PROTO(u32 pool, u32 key, u32 how),
	    TP_ARGS(pool, key, how),
	    TP_STRUCT__entry(__field(u32, pool)
			     __field(u32, key)
			     __field(u32, how)),
	    TP_fast_assign(__entry->pool = pool;
			   __entry->key = key;
			   __entry->how = how;),
	    TP_printk("pool=%u key=0x%08x how=%s", __entry->pool, __entry->key,
		      __print_symbolic(__entry->how,
				       { RCHUNK_KEY_LOCAL, "local" },
				       { RCHUNK_KEY_REMOTE, "remote" },
				       { RCHUNK_KEY_REVOKED, "revoked" },
				       { RCHUNK_KEY_UNUSED, "unused" }))
);

TRACE_EVENT(rchunk_pool_grow,
	    TP_PROTO(u32 pool, u32 size, int error),
	    TP_ARGS(pool, size, error),
	    TP_STRUCT__entry(__field(u32, pool)
			     __field(u32, size)
			     __field(int, error)),
	    TP_fast_assign(__entry->pool = pool;
			   __entry->size = size;
			   __entry->error = error;),
	    TP_printk("pool=%u size=%u error=%d", __entry->pool, __entry->size, __entry->error)
);

TRACE_EVENT(rchunk_pool_wait,
	    TP_PROTO(u32 pool, u32 wanted, u32 mrs, u32 in_use),
	    TP_ARGS(pool, wanted, mrs, in_use),
	    TP_STRUCT__entry(__field(u32, pool)
			     __field(u32, wanted)
			     __field(u32, mrs)
			     __field(u32, in_use)),
	    TP_fast_assign(__entry->pool = pool;
			   __entry->wanted = wanted;
			   __entry->mrs = mrs;
			   __entry->in_use = in_use;),
	    TP_printk("pool=%u wanted=%u mrs=%u in_use=%u", __entry->pool, __entry->wanted,
		      __entry->mrs, __entry->in_use)
);

#endif /* _RCHUNK_MR_TRACE_H */

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH mr
#undef TRACE_INCLUDE_FILE
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>
