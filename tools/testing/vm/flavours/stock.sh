# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2034 # lib/kernel.sh reads the variables
#
# Debian's own kernel, with siw added from its source package.

SERIES=6.12
MODULE_FLAGS=()

# Debian's headers expect to be in /usr/src, with Debian's name for the compiler.
# BTF for modules would add seconds to every link, and no test reads it.
unpack_headers()
{
	local package

	for package in "$1"/linux-{headers,kbuild}-*.deb; do
		dpkg-deb -x "$package" headers
	done
	ln -s "headers/usr/src/linux-headers-$(<release)" build
	sed -i "s| /usr/src/| $PWD/headers/usr/src/|" build/Makefile
	sed -Ei '/^(override )?(CC|CROSS_COMPILE) /d' build/.kernelvariables
	sed -i '/^CONFIG_DEBUG_INFO_BTF_MODULES=/d' build/include/config/auto.conf
}

# take_module INDEX NAME: copy a module and its dependencies out of the image.
# An emulated CPU is slow to decompress it and to check its signature and BTF, so
# it goes without all three.
take_module()
{
	local index=$1 name=${2//-/_} path dependency
	local module=modules/kernel/$name.ko

	[[ ! -e $module ]] || return 0
	path=$(grep -E "/${name//_/[-_]}\.ko" "$index") || die "the kernel has no module $name"
	xz -dcf "$path" >"$module"
	objcopy --remove-section=.BTF "$module"
	for dependency in $(modinfo -F depends "$module" | tr , ' '); do
		take_module "$index" "$dependency"
	done
}

unpack_image()
{
	local name

	dpkg-deb -x "$1"/linux-image-*.deb image
	cp image/boot/vmlinuz-* vmlinuz
	mkdir -p modules/kernel
	find image -name 'modules.*' -exec cp -t modules {} +
	find image -name '*.ko*' >image/index
	for name in $(words "$VM/config/stock.modules"); do
		take_module image/index "$name"
	done
	rm -r image
}

build_siw()
{
	cp -r "$1/drivers/infiniband/sw/siw" siw
	make -C build -j "$(nproc)" M="$PWD/siw" CONFIG_RDMA_SIW=m modules
	objcopy --strip-debug siw/siw.ko modules/kernel/siw.ko
}

prepare_stock()
{
	cp "$1/release" .
	unpack_headers "$1"
	unpack_image "$1"
	build_siw "$2"
}

kernel_dir()
{
	local packages source key

	packages=$(kernel_packages "$SERIES")
	source=$(source_parts)
	key=$(cat "$packages/release" "$VM"/{flavours/stock.sh,config/stock.modules} | digest)
	cached "kernel/stock-$key" "unpacking the stock kernel and building siw" \
		prepare_stock "$packages" "$source"
}
