# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# The scenarios, and their cases. A case may rely on those before it.

readonly VENDOR=/usr/src/ofa_kernel

# release TARGET: run "make dist" or "make deb", into the root's /root.
release()
{
	make -C "$TOP" "$1" OUT="$ROOT/root"
}

# release_next TARGET: the same for version $VERSION.1, by changing one line of the tarball.
release_next()
{
	local tree=$WORK/rchunk-$VERSION

	rm -rf "$tree"
	tar -xf "$("$TOP/tools/packaging/dist" "$WORK")" -C "$WORK"
	sed -i "s/\"$VERSION\"/\"$VERSION.1\"/" "$tree/drivers/infiniband/ulp/rchunk/version.h"
	make -C "$tree" "$1" OUT="$ROOT/root"
}

build_packages()
{
	local before

	before=$(find "$TOP" -name .git -prune -o -print)
	release deb
	expect "the checkout" "$(find "$TOP" -name .git -prune -o -print)" "$before"
}

lint_packages()
{
	lintian --allow-root --fail-on error,warning "$ROOT"/root/*.changes
}

install_packages()
{
	in_root "apt-get install -y ./rchunk-*_${1}_*.deb"
	installed "$FIRST" "$1"
	ls "$ROOT"/usr/share/man/man8/{rchunk-nfs,rchunkstat}.8.gz
}

# make_example DIR
make_example()
{
	in_root "cp -r $1 example; make -C example KDIR=/lib/modules/$FIRST/build"
	ls "$ROOT"/root/example/{store_client,store_server,window/rchunk_window}.ko
	in_root "make -C example KDIR=/lib/modules/$FIRST/build clean"
}

install_example()
{
	in_root "dkms install $1 -k $FIRST"
}

remove_example()
{
	in_root "dkms remove rchunk-example/1 --all; rm -r /usr/src/rchunk-example-1"
}

# declines_kernel RELEASE SED_SCRIPT MESSAGE: of a kernel whose configuration is the
# first's, so edited.
declines_kernel()
{
	local build=/lib/modules/$1/build

	in_root "mkdir -p $build/include/{config,generated}
		echo '#define UTS_RELEASE \"$1\"' >$build/include/generated/utsrelease.h
		sed '$2' /lib/modules/$FIRST/build/include/config/auto.conf \
			>$build/include/config/auto.conf"
	declined 77 "$3" dkms install "rchunk/$VERSION" -k "$1"
	declined 2 "$3" make -C "/usr/src/rchunk-$VERSION" "KDIR=$build"
	in_root "rm -r /lib/modules/$1"
}

# The example's name sorts first, so only its BUILD_DEPENDS can put it second.
add_kernel()
{
	in_root "apt-get install -y linux-image-$SECOND linux-headers-$SECOND"
	installed "$SECOND" "$VERSION"
	in_root "modinfo -k $SECOND store_client"
}

refuses_untrusted_key()
{
	local module

	module=$(find "$ROOT/usr/lib/modules/$FIRST/updates" -name 'rchunk.ko*')
	xz -dcf "$module" >"$WORK/shared/signed.ko"
	objcopy "$WORK"/shared/{signed,unsigned}.ko
	expect "the signer" "$(modinfo -F signer "$WORK/shared/signed.ko")" \
		"DKMS module signing key"
	expect "the copy's signer" "$(modinfo -F signer "$WORK/shared/unsigned.ko")" ''
	new_secure_machine
	secure_boot "$FIRST" "$VERSION" enforcing untrusted import
}

loads_once_enrolled()
{
	confirm_key
	secure_boot "$FIRST" "$VERSION" enforcing example
}

remove_kernel()
{
	in_root "apt-get purge -y linux-headers-$SECOND linux-headers-${SECOND%-*}-common \
		linux-kbuild-6.1 linux-compiler-gcc-12-x86"
	in_root "apt-get purge -y linux-image-$SECOND"
	expect "what remains" "$(find "$ROOT"/{usr/lib/modules,var/lib/dkms} -path "*$SECOND*")" ''
}

# As the manual says to after an upgrade.
rebuild_example()
{
	in_root "dkms unbuild rchunk-example/1 -k $FIRST"
	install_example rchunk-example/1
	boot "$FIRST" "$VERSION.1" example
}

upgrade_packages()
{
	release_next deb
	install_packages "$VERSION.1"
	expect "the old version's status" "$(in_root dkms status "rchunk/$VERSION")" ''
	nfs_uses rchunk_xprt rchunk_svc
	rebuild_example
}

purge_packages()
{
	remove_example
	in_root apt-get purge -y rchunk-dkms rchunk-tools
	nothing_left
}

start_with_packages()
{
	local example=/usr/share/doc/rchunk-dkms/example

	check "make deb builds outside the checkout" build_packages
	check "lintian finds nothing" lint_packages
	check "apt installs the modules, headers and tools" install_packages "$VERSION"
	check "NFS stays with rpcrdma" nfs_uses rpcrdma rpcrdma
	check "the example builds with make" make_example $example
	check "the example installs with DKMS" install_example $example
	check "an old kernel is declined" declines_kernel 6.0.19-1-amd64 '' 'too old'
	check "a kernel without RDMA is declined" declines_kernel 6.10.0-small \
		/INFINIBAND/d 'no RDMA support'
}

scenario_quick()
{
	start_with_packages
	check "the example and the tools run" boot "$FIRST" "$VERSION" example rchunkstat nfs
	check "purging leaves nothing" purge_packages
}

scenario_package()
{
	start_with_packages
	check "a new kernel gets rchunk and then the example" add_kernel
	check "they run on it" boot "$SECOND" "$VERSION" example
	check "it goes without a trace" remove_kernel
	check "Secure Boot refuses an untrusted key, or none" refuses_untrusted_key
	check "once the key is enrolled, only signed modules load" loads_once_enrolled
	check "the example and the tools run" boot "$FIRST" "$VERSION" example rchunkstat nfs
	check "an upgrade replaces the modules, and keeps NFS's transport" upgrade_packages
	check "purging leaves nothing" purge_packages
}

install_clone()
{
	release dist
	in_root "tar -xf rchunk-$VERSION.tar.gz; cd rchunk-$VERSION; git init -q; git add .
		 git -c user.name=test -c user.email=test@localhost commit -qm Import"
	in_root "git clone file:///root/rchunk-$VERSION rchunk; dkms install ./rchunk -k $FIRST"
	installed "$FIRST" "$VERSION"
}

upgrade_from_tarball()
{
	release_next dist
	in_root "tar -xf rchunk-$VERSION.1.tar.gz; dkms install ./rchunk-$VERSION.1 -k $FIRST"
	installed "$FIRST" "$VERSION.1"
	remove_source "$VERSION"
	installed "$FIRST" "$VERSION.1"
	rebuild_example
}

install_tools()
{
	in_root "make -C rchunk tools && make -C rchunk tools_install prefix=/root/local"
	[[ $(in_root local/bin/rchunkstat --help) == *--json* ]]
	ls "$ROOT"/root/local/{sbin/rchunk-nfs,share/man/man8/{rchunk-nfs,rchunkstat}.8}
	in_root "make -C rchunk tools_uninstall prefix=/root/local"
	expect "what remains" "$(find "$ROOT/root/local" -type f)" ''
}

remove_source()
{
	in_root "dkms remove rchunk/$1 --all; rm -r /usr/src/rchunk-$1"
}

remove_sources()
{
	remove_example
	remove_source "$VERSION.1"
	nothing_left
}

scenario_source()
{
	check "DKMS installs a git clone" install_clone
	check "NFS stays with rpcrdma" nfs_uses rpcrdma rpcrdma
	check "the example installs with DKMS" install_example rchunk/Documentation/example
	check "the example runs" boot "$FIRST" "$VERSION" example
	check "a new kernel gets rchunk and then the example" add_kernel
	check "they run on it" boot "$SECOND" "$VERSION" example
	check "it goes without a trace" remove_kernel
	check "the next version's tarball takes over" upgrade_from_tarball
	check "the tools install, and uninstall" install_tools
	check "removing leaves nothing" remove_sources
}

# The mock's headers leave a mark in what they compile, and its symbols have other versions.
stops_at_vendor()
{
	local tree=$ROOT$VENDOR/x86_64/$FIRST

	mkdir -p "$tree/include/rdma"
	printf '%s\n' '#include_next <rdma/ib_verbs.h>' '#ident "vendor verbs"' \
		>"$tree/include/rdma/ib_verbs.h"
	awk -v OFS='\t' '$3 ~ /infiniband\/core/ { print "0x0fed0fed", $2, "/" $3, $4, "" }' \
		"$ROOT/usr/src/linux-headers-$FIRST/Module.symvers" >"$tree/Module.symvers"

	release dist
	in_root "tar -xf rchunk-$VERSION.tar.gz; mv rchunk-$VERSION rchunk; dkms add ./rchunk"
	declined 10 "OFED.* found $VENDOR" dkms install "rchunk/$VERSION" -k "$FIRST"
	declined 2 "OFED.* found $VENDOR" make -C rchunk "KDIR=/lib/modules/$FIRST/build"
}

refuses_half_overrides()
{
	local tree=$VENDOR/x86_64/$FIRST make="make -C rchunk KDIR=/lib/modules/$FIRST/build"

	declined 2 'set both' "$make RDMA_INCLUDE=$tree/include"
	declined 2 'set both' "$make RDMA_SYMVERS=$tree/Module.symvers"
	declined 2 'no rdma/ib_verbs.h' "$make RDMA_INCLUDE=$tree RDMA_SYMVERS=$tree/Module.symvers"
	declined 2 'no version for' "$make RDMA_INCLUDE=$tree/include RDMA_SYMVERS=/dev/null"
	declined 2 'not understood' "$make RDMA_STACK=vendor"
}

builds_for_vendor()
{
	local symbol

	cat >"$ROOT/etc/dkms/rchunk.conf" <<-EOF
		RDMA_INCLUDE=$VENDOR/\$arch/\$kernelver/include
		RDMA_SYMVERS=$VENDOR/\$arch/\$kernelver/Module.symvers
	EOF
	in_root "dkms install rchunk/$VERSION -k $FIRST"
	installed "$FIRST" "$VERSION"
	for symbol in ib_dereg_mr_user rdma_resolve_addr; do
		expect "$symbol's version" "$(symbol_version "$FIRST" rchunk $symbol)" 0x0fed0fed
	done
	in_root "xz -dcf \$(modinfo -k $FIRST -n rchunk) | grep -ac 'vendor verbs'"
	in_root "dkms unbuild rchunk/$VERSION -k $FIRST; rm /etc/dkms/rchunk.conf"
}

stops_at_vendor_module()
{
	local dir=/lib/modules/$FIRST

	in_root "rm -r $VENDOR; mkdir -p $dir/updates
		 cp $dir/kernel/drivers/infiniband/core/ib_core.ko* $dir/updates; depmod $FIRST"
	declined 2 'OFED.* found .*/updates/ib_core' make -C rchunk "KDIR=$dir/build"
}

installs_without_dkms()
{
	local dir=/lib/modules/$FIRST

	in_root "make -C rchunk -j $(nproc) KDIR=$dir/build RDMA_STACK=kernel
		 make -C rchunk KDIR=$dir/build modules_install"
	installed "$FIRST" "$VERSION"
	make_example rchunk/Documentation/example
	in_root "rm -r $dir/{rchunk,updates/rchunk,updates/ib_core.ko*}; depmod $FIRST"
}

builds_without_sunrpc()
{
	in_root "cd /lib/modules/$FIRST/build
		 sed -i /SUNRPC/d .config include/{config/auto.conf,generated/autoconf.h}
		 sed -i /sunrpc/d Module.symvers
		 dkms install rchunk/$VERSION -k $FIRST"
	installed "$FIRST" "$VERSION" rchunk
	remove_source "$VERSION"
	nothing_left
}

scenario_unusual()
{
	check "a vendor's tree stops the build" stops_at_vendor
	check "so does a wrong or partial override" refuses_half_overrides
	check "the override takes the vendor's headers and symbols" builds_for_vendor
	check "a vendor's ib_core stops the build" stops_at_vendor_module
	check "make modules_install, with the kernel's stack" installs_without_dkms
	check "a kernel without sunrpc gets rchunk alone" builds_without_sunrpc
}
