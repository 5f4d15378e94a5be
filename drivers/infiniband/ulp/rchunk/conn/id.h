/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _RCHUNK_CONN_ID_H
#define _RCHUNK_CONN_ID_H

#include <rdma/rdma_cm.h>

/*
 * rdma_cm lets a device's removal go on just before it puts the id's GID entry, and
 * freeing that entry oopses once the device's table has gone. So hold the removal up.
 */
static inline void rchunk_destroy_id(struct rdma_cm_id *id)
{
	struct ib_device *device = READ_ONCE(id->device);
	bool held = device && ib_device_try_get(device);

	rdma_destroy_id(id);
	if (held)
		ib_device_put(device);
}

#endif /* _RCHUNK_CONN_ID_H */
