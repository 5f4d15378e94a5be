# SPDX-License-Identifier: GPL-2.0-only

obj-m += drivers/infiniband/ulp/rchunk/
