// SPDX-License-Identifier: GPL-2.0-only
/* Checked module parameters. rchunk.ko has parameters only in test builds. */

#include <linux/errno.h>
#include <linux/printk.h>

#include "modparam.h"

static int rchunk_modparam_refuse(const struct kernel_param *param, const char *range)
{
	pr_err("%s must be %s\n", param->name, range);
	return -EINVAL;
}

static int rchunk_modparam_set_bool(const char *value, const struct kernel_param *param)
{
	return param_set_bool(value, param) ? rchunk_modparam_refuse(param, "0 or 1") : 0;
}

const struct kernel_param_ops param_ops_rchunk_bool = {
	.flags = KERNEL_PARAM_OPS_FL_NOARG,
	.set = rchunk_modparam_set_bool,
	.get = param_get_bool,
};

static int rchunk_modparam_set_uint(const char *value, const struct kernel_param *param)
{
	if (param_set_uint(value, param))
		return rchunk_modparam_refuse(param, "from 0 to 4294967295");
	return 0;
}

const struct kernel_param_ops param_ops_rchunk_uint = {
	.set = rchunk_modparam_set_uint,
	.get = param_get_uint,
};
