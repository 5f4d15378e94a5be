/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _SHIM_LINUX_RBTREE_TYPES_H
#define _SHIM_LINUX_RBTREE_TYPES_H

/* The public header embeds one, and wire/ does not use it. */
struct rb_node {
	void *links[3];
};

#endif /* _SHIM_LINUX_RBTREE_TYPES_H */
