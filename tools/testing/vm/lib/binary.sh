# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# Debian's own kernels, with siw added from their source packages. Beside the
# variables that lib/kernel.sh lists, a flavour that uses this file may set
#
#   EXTRA_MODULES  what this series needs on top of config/stock.modules
#   BACKPORTS      the later Debian release whose backports have this series

# A later Debian's compiler and Kbuild programs need its libraries too. All of them
# are unpacked beside the headers, and each program is told to look there.
unpack_toolchain()
{
	local package program libraries=$PWD/headers/usr/lib/x86_64-linux-gnu

	for package in "$1"/toolchain/*.deb; do
		dpkg-deb -x "$package" headers
	done
	find headers/usr/{bin,libexec,lib/linux-kbuild-*} -type f -perm -u+x |
		while read -r program; do
			patchelf --print-interpreter "$program" &>/dev/null || continue
			patchelf --set-interpreter "$libraries/ld-linux-x86-64.so.2" "$program"
			patchelf --force-rpath --set-rpath "$libraries" "$program"
		done
	sed -i "/^override CROSS_COMPILE /s|= |= $PWD/headers/usr/bin/|" build/.kernelvariables
}

# Debian's headers expect to be in /usr/src, with Debian's name for the compiler.
# BTF for modules would add seconds to every link, and no test reads it.
unpack_headers()
{
	local package

	for package in "$1"/linux-{headers,kbuild}-*.deb; do
		dpkg-deb -x "$package" headers
	done
	ln -s "headers/usr/src/linux-headers-$(<"$1/release")" build
	sed -i "s|\([ =]\)/usr/src/|\1$PWD/headers/usr/src/|" build/Makefile
	sed -i '/^CONFIG_DEBUG_INFO_BTF_MODULES=/d' build/include/config/auto.conf
	if [[ -d $1/toolchain ]]; then
		unpack_toolchain "$1"
	else
		sed -Ei '/^(override )?(CC|CROSS_COMPILE) /d' build/.kernelvariables
	fi
}

# Print a KDIR. A build that boots nothing needs no more.
headers_dir()
{
	local packages key dir

	[[ ! ${BACKPORTS-} ]] || need patchelf
	packages=$(kernel_packages "$SERIES" "${BACKPORTS-}")
	key=$(cat "$packages/release" "$VM/lib/binary.sh" | digest)
	dir=$(cached "kernel/headers-$SERIES-$key" "unpacking the headers of Linux $SERIES" \
		unpack_headers "$packages")
	echo "$dir/build"
}

# take_module INDEX NAME: copy a module and its dependencies out of the image.
# An emulated CPU is slow to decompress it and to check its signature and BTF, so
# it goes without all three.
take_module()
{
	local index=$1 name=${2//-/_} path dependency
	local module=modules/kernel/$name.ko pattern="/${name//_/[-_]}\.ko"

	[[ ! -e $module ]] && ! grep -Eq "$pattern" modules/modules.builtin || return 0
	path=$(grep -E "$pattern" "$index") || die "the kernel has no module $name"
	xz -dcf "$path" >"$module"
	objcopy --remove-section=.BTF --remove-section=.BTF.base "$module"
	for dependency in $(modinfo -F depends "$module" | tr , ' '); do
		take_module "$index" "$dependency"
	done
}

module_names()
{
	words "$VM/config/stock.modules" - <<<"${EXTRA_MODULES[*]-}"
}

unpack_image()
{
	local package name

	for package in "$1"/linux-{image,base,binary,modules}-*.deb; do
		[[ ! -e $package ]] || dpkg-deb -x "$package" image
	done
	find image -name 'vmlinuz*' -type f -size +1M -exec cp {} vmlinuz \;
	mkdir -p modules/kernel
	find image -name 'modules.*' -exec cp -t modules {} +
	find image -name '*.ko*' >image/index
	for name in $(module_names); do
		take_module image/index "$name"
	done
	rm -r image
}

build_siw()
{
	local siw=drivers/infiniband/sw/siw

	if [[ $SERIES == "$TOOLS_SERIES" ]]; then
		cp -r "$(source_parts)/$siw" siw
	else
		unpack_source "$1" "$siw"
		mv "$siw" siw
	fi
	make -C build -j "$(nproc)" M="$PWD/siw" CONFIG_RDMA_SIW=m modules
	objcopy --strip-debug siw/siw.ko modules/kernel/siw.ko
}

# prepare_binary PACKAGES KDIR
prepare_binary()
{
	cp "$1/release" .
	ln -s "$2" build
	unpack_image "$1"
	build_siw "$1"
}

kernel_dir()
{
	local packages headers key

	packages=$(kernel_packages "$SERIES" "${BACKPORTS-}")
	headers=$(headers_dir)
	key=$({ echo "${headers#"$CACHE"}"; module_names; } | digest)
	cached "kernel/stock-$key" "unpacking Debian's Linux $SERIES and building siw" \
		prepare_binary "$packages" "$headers"
}
