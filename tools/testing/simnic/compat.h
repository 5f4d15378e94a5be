/* SPDX-License-Identifier: GPL-2.0-only */
/* The last parameters of two operations, which differ between kernels. Kbuild finds out how. */
#ifndef _SIMNIC_COMPAT_H
#define _SIMNIC_COMPAT_H

#ifdef SIMNIC_HAVE_CQ_BUNDLE
#define SIMNIC_CREATE_CQ_TAIL	struct uverbs_attr_bundle *attrs
#else
#define SIMNIC_CREATE_CQ_TAIL	struct ib_udata *udata
#endif

#ifdef SIMNIC_HAVE_DMAH
#define SIMNIC_REG_USER_MR_TAIL	struct ib_dmah *dmah, struct ib_udata *udata
#else
#define SIMNIC_REG_USER_MR_TAIL	struct ib_udata *udata
#endif

#endif /* _SIMNIC_COMPAT_H */
