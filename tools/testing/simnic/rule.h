/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _SIMNIC_RULE_H
#define _SIMNIC_RULE_H

#include <linux/types.h>

struct dentry;
struct ib_device;

/* What a consumer can get wrong. Documentation/simnic.rst explains each. */
enum simnic_rule {
	SIMNIC_KEPT,
	SIMNIC_RULE_KEY,
	SIMNIC_RULE_PD,
	SIMNIC_RULE_ACCESS,
	SIMNIC_RULE_BOUNDS,
	SIMNIC_RULE_DMA,
	SIMNIC_RULE_MR_STATE,
	SIMNIC_RULE_IOVA,
	SIMNIC_RULE_FENCE,
	SIMNIC_RULE_QP_STATE,
	SIMNIC_RULE_OPCODE,
	SIMNIC_RULE_SGES,
	SIMNIC_RULE_INLINE,
	SIMNIC_RULE_SQ_OVERRUN,
	SIMNIC_RULE_RQ_OVERRUN,
	SIMNIC_RULE_CQ_OVERRUN,
};

__printf(3, 4)
void simnic_rule_broken(struct ib_device *device, enum simnic_rule rule, const char *format, ...);
void simnic_rules_init(struct dentry *dir);

#endif /* _SIMNIC_RULE_H */
