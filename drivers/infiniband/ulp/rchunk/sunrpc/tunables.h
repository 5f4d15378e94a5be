/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The parameters that both modules have. One file of each module includes this, and
 * so defines that module's own. They can change at any time: use READ_ONCE().
 */
#ifndef _RCHUNK_SUNRPC_TUNABLES_H
#define _RCHUNK_SUNRPC_TUNABLES_H

#include <linux/kernel.h>
#include <linux/moduleparam.h>
#include <linux/sizes.h>

static int rchunk_tunable_set(const char *text, const struct kernel_param *param,
			      uint least, uint most, uint step)
{
	uint value;

	if (!kstrtouint(text, 0, &value) && value >= least && value <= most && !(value % step)) {
		WRITE_ONCE(*(uint *)param->arg, value);
		return 0;
	}
	if (step == 1)
		pr_err("%s must be from %u to %u\n", param->name, least, most);
	else
		pr_err("%s must be from %u to %u, in steps of %u\n", param->name, least, most,
		       step);
	return -EINVAL;
}

static uint rchunk_tunable_credits = 128;

static int rchunk_tunable_set_credits(const char *text, const struct kernel_param *param)
{
	return rchunk_tunable_set(text, param, 4, 1024, 1);
}

module_param_call(credits, rchunk_tunable_set_credits, param_get_uint,
		  &rchunk_tunable_credits, 0644);
MODULE_PARM_DESC(credits, "Most calls in flight on a connection: 4 to 1024 (default: 128)");

static uint rchunk_tunable_inline_size = SZ_8K;

static int rchunk_tunable_set_inline_size(const char *text, const struct kernel_param *param)
{
	return rchunk_tunable_set(text, param, SZ_1K, SZ_64K, SZ_1K);
}

module_param_call(inline_size, rchunk_tunable_set_inline_size, param_get_uint,
		  &rchunk_tunable_inline_size, 0644);
MODULE_PARM_DESC(inline_size, "Inline threshold to offer: 1024 to 65536 bytes (default: 8192)");

#endif /* _RCHUNK_SUNRPC_TUNABLES_H */
