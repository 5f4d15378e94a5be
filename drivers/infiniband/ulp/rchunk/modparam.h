/* SPDX-License-Identifier: GPL-2.0-only */
/* Types for module_param() that log what they accept when they refuse a value. */
#ifndef _RCHUNK_MODPARAM_H
#define _RCHUNK_MODPARAM_H

#include <linux/moduleparam.h>

extern const struct kernel_param_ops param_ops_rchunk_bool;
extern const struct kernel_param_ops param_ops_rchunk_uint;

#define param_check_rchunk_bool	param_check_bool
#define param_check_rchunk_uint	param_check_uint

#endif /* _RCHUNK_MODPARAM_H */
