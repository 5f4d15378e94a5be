// SPDX-License-Identifier: GPL-2.0-only
/*
 * simnic is a RoCE provider for tests, which joins the QPs of one kernel. It sends no packets:
 * a netdev only gives a device its addresses. This file has the devices and their one port.
 *
 * To follow a work request, read sq.c (the post), engine.c (the work), responder.c (what the
 * other QP does) and cq.c (the completion). Documentation/simnic.rst is the manual.
 */

#include <linux/module.h>
#include <net/addrconf.h>
#include <rdma/ib_addr.h>
#include <rdma/ib_mad.h>
#include <rdma/rdma_netlink.h>

#include "cq.h"
#include "mr.h"
#include "qp.h"

static DEFINE_MUTEX(simnic_devices_lock);
static LIST_HEAD(simnic_devices);
static struct workqueue_struct *simnic_removal_wq;

static int simnic_query_device(struct ib_device *ib, struct ib_device_attr *attr,
			       struct ib_udata *udata)
{
	const struct simnic_profile *profile = simnic_device_of(ib)->profile;

	*attr = (struct ib_device_attr){
		.sys_image_guid		= ib->node_guid,
		.device_cap_flags	= IB_DEVICE_MEM_MGT_EXTENSIONS | IB_DEVICE_RC_RNR_NAK_GEN,
		.kernel_cap_flags	= IBK_LOCAL_DMA_LKEY | IBK_ALLOW_USER_UNREG |
					  (profile->gaps ? IBK_SG_GAPS_REG : 0),
		.max_mr_size		= U64_MAX,
		.page_size_cap		= PAGE_SIZE,
		.max_qp			= SIMNIC_LAST_QP,
		.max_qp_wr		= profile->qp_wrs,
		.max_send_sge		= profile->sges,
		.max_recv_sge		= min(profile->sges, SIMNIC_RECV_SGES),
		.max_sge_rd		= profile->read_sges,
		.max_sgl_rd		= profile->best_read_sges,
		.max_qp_rd_atom		= profile->reads,
		.max_qp_init_rd_atom	= profile->reads,
		.max_res_rd_atom	= INT_MAX,
		.max_cq			= INT_MAX,
		.max_cqe		= SIMNIC_MAX_CQES,
		.max_mr			= SIMNIC_LAST_MR,
		.max_pd			= INT_MAX,
		.max_ah			= INT_MAX,
		.max_srq		= INT_MAX,
		.max_srq_wr		= profile->srq_wrs,
		.max_srq_sge		= min(profile->sges, SIMNIC_RECV_SGES),
		.max_fast_reg_page_list_len = profile->mr_pages,
		.max_pkeys		= 1,
	};
	return 0;
}

static int simnic_query_port(struct ib_device *ib, u32 port, struct ib_port_attr *attr)
{
	struct net_device *netdev = simnic_device_of(ib)->netdev;
	bool up = netif_running(netdev);

	attr->state = up ? IB_PORT_ACTIVE : IB_PORT_DOWN;
	attr->phys_state = up ? IB_PORT_PHYS_STATE_LINK_UP : IB_PORT_PHYS_STATE_DISABLED;
	attr->max_mtu = IB_MTU_4096;
	attr->active_mtu = iboe_get_mtu(READ_ONCE(netdev->mtu)) ?: IB_MTU_256;
	attr->active_speed = IB_SPEED_EDR;
	attr->active_width = IB_WIDTH_4X;
	attr->port_cap_flags = IB_PORT_CM_SUP;
	attr->ip_gids = true;
	attr->gid_tbl_len = 64;
	attr->pkey_tbl_len = 1;
	attr->max_msg_sz = SZ_1G;
	return 0;
}

static int simnic_get_port_immutable(struct ib_device *ib, u32 port,
				     struct ib_port_immutable *immutable)
{
	struct ib_port_attr attr;

	simnic_query_port(ib, port, &attr);
	immutable->core_cap_flags = RDMA_CORE_PORT_IBA_ROCE_UDP_ENCAP;
	immutable->gid_tbl_len = attr.gid_tbl_len;
	immutable->pkey_tbl_len = attr.pkey_tbl_len;
	immutable->max_mad_size = IB_MGMT_MAD_SIZE;
	return 0;
}

static int simnic_query_pkey(struct ib_device *ib, u32 port, u16 index, u16 *pkey)
{
	*pkey = IB_DEFAULT_PKEY_FULL;
	return index ? -EINVAL : 0;
}

static enum rdma_link_layer simnic_get_link_layer(struct ib_device *ib, u32 port)
{
	return IB_LINK_LAYER_ETHERNET;
}

/* ib_core calls this last, also for a device that failed to register. */
static void simnic_dealloc_driver(struct ib_device *ib)
{
	struct simnic_device *device = simnic_device_of(ib);

	simnic_controls_remove(device);
	WARN_ON(!xa_empty(&device->mrs));
	xa_destroy(&device->mrs);
	if (!IS_ERR(device->dma))
		simnic_dma_put(device->dma);

	mutex_lock(&simnic_devices_lock);
	list_del(&device->entry);
	mutex_unlock(&simnic_devices_lock);
}

static const struct ib_device_ops simnic_device_ops = {
	.owner			= THIS_MODULE,
	.dealloc_driver		= simnic_dealloc_driver,
	.get_link_layer		= simnic_get_link_layer,
	.get_port_immutable	= simnic_get_port_immutable,
	.query_device		= simnic_query_device,
	.query_pkey		= simnic_query_pkey,
	.query_port		= simnic_query_port,
};

/* Unlike ib_unregister_device_queued(), this leaves work that unloading can wait for. */
static void simnic_remove_work(struct work_struct *work)
{
	struct simnic_device *device = container_of(work, struct simnic_device, removal);

	ib_unregister_device(&device->ib);
	put_device(&device->ib.dev);
}

static void simnic_device_init(struct simnic_device *device, struct net_device *netdev)
{
	struct ib_device *ib = &device->ib;

	device->profile = simnic_profile_current();
	device->netdev = netdev;
	INIT_WORK(&device->removal, simnic_remove_work);
	xa_init_flags(&device->mrs, XA_FLAGS_ALLOC);

	ib->node_type = RDMA_NODE_IB_CA;
	ib->phys_port_cnt = 1;
	ib->num_comp_vectors = num_online_cpus();
	ib->local_dma_lkey = SIMNIC_DMA_LKEY;
	snprintf(ib->node_desc, sizeof(ib->node_desc), "simnic %s", device->profile->name);
	addrconf_addr_eui48((u8 *)&ib->node_guid, netdev->dev_addr);

	ib_set_device_ops(ib, &simnic_device_ops);
	ib_set_device_ops(ib, &simnic_ah_ops);
	ib_set_device_ops(ib, &simnic_cq_ops);
	ib_set_device_ops(ib, &simnic_mr_ops);
	ib_set_device_ops(ib, &simnic_qp_ops);
	ib_set_device_ops(ib, &simnic_srq_ops);
	/* Consumers choose their workarounds by this. */
	ib->ops.driver_id = device->profile->driver_id;

	mutex_lock(&simnic_devices_lock);
	list_add_tail(&device->entry, &simnic_devices);
	mutex_unlock(&simnic_devices_lock);
}

static int simnic_newlink(const char *name, struct net_device *netdev)
{
	struct ib_device *other = ib_device_get_by_netdev(netdev, RDMA_DRIVER_UNKNOWN);
	struct simnic_device *device;
	int err;

	if (other) {
		ibdev_err(other, "simnic: %s has this RDMA device already\n", netdev->name);
		ib_device_put(other);
		return -EEXIST;
	}
	if (netdev->type != ARPHRD_ETHER)
		return -EINVAL;

	device = ib_alloc_device(simnic_device, ib);
	if (!device)
		return -ENOMEM;
	device->dma = simnic_dma_get();
	simnic_device_init(device, netdev);
	simnic_controls_add(device, name);

	err = PTR_ERR_OR_ZERO(device->dma) ?:
	      ib_device_set_netdev(&device->ib, netdev, 1) ?:
	      ib_register_device(&device->ib, name, device->dma);
	if (err)
		ib_dealloc_device(&device->ib);
	return err;
}

static struct rdma_link_ops simnic_link_ops = {
	.type		= "simnic",
	.newlink	= simnic_newlink,
};

static void simnic_device_remove(struct simnic_device *device)
{
	get_device(&device->ib.dev);
	if (!queue_work(simnic_removal_wq, &device->removal))
		put_device(&device->ib.dev);
}

/* A device holds its netdev, and so has to go first. */
static int simnic_netdev_event(struct notifier_block *notifier, unsigned long event, void *info)
{
	struct ib_device *ib;

	if (event != NETDEV_UNREGISTER)
		return NOTIFY_DONE;
	ib = ib_device_get_by_netdev(netdev_notifier_info_to_dev(info), RDMA_DRIVER_UNKNOWN);
	if (!ib)
		return NOTIFY_DONE;
	if (ib->ops.owner == THIS_MODULE)
		simnic_device_remove(simnic_device_of(ib));
	ib_device_put(ib);
	return NOTIFY_OK;
}

static struct notifier_block simnic_netdev_notifier = { .notifier_call = simnic_netdev_event };

static int __init simnic_init(void)
{
	int err = simnic_engines_init();

	if (err)
		return err;
	simnic_removal_wq = alloc_ordered_workqueue("simnic_removal", 0);
	if (!simnic_removal_wq) {
		err = -ENOMEM;
		goto stop_engines;
	}
	err = register_netdevice_notifier(&simnic_netdev_notifier);
	if (err)
		goto destroy_wq;
	simnic_controls_init();
	rdma_link_register(&simnic_link_ops);
	return 0;

destroy_wq:
	destroy_workqueue(simnic_removal_wq);
stop_engines:
	simnic_engines_exit();
	return err;
}

static void __exit simnic_exit(void)
{
	struct simnic_device *device;

	rdma_link_unregister(&simnic_link_ops);
	unregister_netdevice_notifier(&simnic_netdev_notifier);

	/* ib_unregister_driver() goes by the driver's id, and would take real adapters too. */
	mutex_lock(&simnic_devices_lock);
	list_for_each_entry(device, &simnic_devices, entry)
		simnic_device_remove(device);
	mutex_unlock(&simnic_devices_lock);
	destroy_workqueue(simnic_removal_wq);

	simnic_controls_exit();
	simnic_engines_exit();
}

module_init(simnic_init);
module_exit(simnic_exit);

MODULE_DESCRIPTION("A strict simulated RoCE adapter, for tests");
MODULE_LICENSE("GPL");
MODULE_ALIAS_RDMA_LINK("simnic");
