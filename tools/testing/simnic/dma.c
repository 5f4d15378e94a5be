// SPDX-License-Identifier: GPL-2.0-only
/*
 * The bus's side of the DMA API. Consumers map memory for a real struct device, and simnic
 * reaches only what the resulting addresses lead to. Under swiotlb that is the bounce buffer,
 * so a missed sync loses data. Behind an IOMMU, an address that is not mapped leads nowhere.
 */

#include <linux/dma-direct.h>
#include <linux/highmem.h>
#include <linux/iommu.h>
#include <linux/pci.h>
#include <linux/platform_device.h>

#include "device.h"

/* QEMU's pci-testdev does no DMA itself, but an emulated IOMMU gives it a domain. */
#define SIMNIC_PCI_TESTDEV	0x0005

/* Returns the device to map for, or an ERR_PTR(). */
struct device *simnic_dma_get(void)
{
	struct pci_dev *pci = pci_get_device(PCI_VENDOR_ID_REDHAT, SIMNIC_PCI_TESTDEV, NULL);
	struct platform_device *platform;
	struct device *dma;
	int err;

	if (pci) {
		dma = &pci->dev;
	} else {
		platform = platform_device_register_simple("simnic", PLATFORM_DEVID_AUTO, NULL, 0);
		if (IS_ERR(platform))
			return ERR_CAST(platform);
		dma = &platform->dev;
	}

	dma_set_max_seg_size(dma, SZ_2G);
	err = dma_set_mask_and_coherent(dma, DMA_BIT_MASK(64));
	if (!err)
		return dma;
	simnic_dma_put(dma);
	return ERR_PTR(err);
}

void simnic_dma_put(struct device *dma)
{
	if (dev_is_pci(dma))
		put_device(dma);
	else
		platform_device_unregister(to_platform_device(dma));
}

/* Returns the page at a bus address, or NULL. */
static struct page *simnic_dma_page(struct device *dma, u64 addr)
{
	struct iommu_domain *domain = iommu_get_domain_for_dev(dma);
	phys_addr_t phys;

	if (domain && iommu_is_dma_domain(domain))
		phys = iommu_iova_to_phys(domain, addr);
	else
		phys = dma_to_phys(dma, addr);
	return PHYS_PFN(phys) && pfn_valid(PHYS_PFN(phys)) ? pfn_to_page(PHYS_PFN(phys)) : NULL;
}

/* Move @len bytes between the bus and @packet. Returns false if some lead to no memory. */
bool simnic_dma_copy(struct device *dma, u64 addr, void *packet, u32 len, bool to_memory)
{
	while (len) {
		u32 offset = addr & (PAGE_SIZE - 1), piece = min_t(u32, len, PAGE_SIZE - offset);
		struct page *page = simnic_dma_page(dma, addr);

		if (!page)
			return false;
		if (to_memory)
			memcpy_to_page(page, offset, packet, piece);
		else
			memcpy_from_page(packet, page, offset, piece);
		addr += piece;
		packet += piece;
		len -= piece;
	}
	return true;
}
