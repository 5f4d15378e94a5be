// SPDX-License-Identifier: GPL-2.0-only
/* Reporting a consumer's mistake. The word BUG in the kernel's log is what fails a run. */

#include <linux/debugfs.h>
#include <linux/moduleparam.h>
#include <rdma/ib_verbs.h>

#include "rule.h"

static const char * const simnic_rule_names[] = {
	[SIMNIC_RULE_KEY]	 = "key",
	[SIMNIC_RULE_PD]	 = "pd",
	[SIMNIC_RULE_ACCESS]	 = "access",
	[SIMNIC_RULE_BOUNDS]	 = "bounds",
	[SIMNIC_RULE_DMA]	 = "dma",
	[SIMNIC_RULE_MR_STATE]	 = "mr-state",
	[SIMNIC_RULE_IOVA]	 = "iova",
	[SIMNIC_RULE_FENCE]	 = "fence",
	[SIMNIC_RULE_QP_STATE]	 = "qp-state",
	[SIMNIC_RULE_OPCODE]	 = "opcode",
	[SIMNIC_RULE_SGES]	 = "sges",
	[SIMNIC_RULE_INLINE]	 = "inline",
	[SIMNIC_RULE_SQ_OVERRUN] = "sq-overrun",
	[SIMNIC_RULE_RQ_OVERRUN] = "rq-overrun",
	[SIMNIC_RULE_CQ_OVERRUN] = "cq-overrun",
};

static char expected_rule[16];
module_param_string(expected_rule, expected_rule, sizeof(expected_rule), 0644);
MODULE_PARM_DESC(expected_rule, "A rule that a test breaks on purpose, which is then no BUG");

static atomic_t simnic_rules_broken;

/* Any context. */
void simnic_rule_broken(struct ib_device *device, enum simnic_rule rule, const char *format, ...)
{
	const char *name = simnic_rule_names[rule];
	va_list args;
	struct va_format detail = { format, &args };

	atomic_inc(&simnic_rules_broken);
	va_start(args, format);
	if (sysfs_streq(name, expected_rule))
		pr_info("simnic: %s: rule %s: %pV\n", dev_name(&device->dev), name, &detail);
	else
		pr_err_ratelimited("BUG: simnic: %s: rule %s: %pV\n", dev_name(&device->dev), name,
				   &detail);
	va_end(args);
}

void simnic_rules_init(struct dentry *dir)
{
	debugfs_create_atomic_t("rules_broken", 0644, dir, &simnic_rules_broken);
}
