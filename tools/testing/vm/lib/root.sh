# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# The guest's root file system. It is an initramfs, so a test never waits for
# the host, and is kept small, since every boot unpacks it.

unpack_packages()
{
	local packages=$1 wanted=" ${*:2} " package name

	mkdir -p usr/{bin,sbin,lib,lib64}
	ln -s usr/{bin,sbin,lib,lib64} .
	for package in "$packages"/*.deb; do
		name=$(basename "${package%%_[0-9]*.deb}")
		case $name in
		libpython* | libperl* | libpam-* | lib*-bin) [[ $wanted == *" $name "* ]] ;;
		lib* | zlib*) true ;;
		*) [[ $wanted == *" $name "* ]] ;;
		esac || continue
		dpkg-deb --fsys-tarfile "$package" | tar -x --no-same-owner --keep-directory-symlink
	done
	rm -rf usr/share/{bash-completion,doc,info,lintian,locale,man} usr/lib/{systemd,udev} \
		usr/lib/*/{gconv,engines-*,ossl-modules}
	find etc/libibverbs.d usr/lib/*/libibverbs ! -type d ! -name '*rxe*' ! -name '*siw*' -delete
}

# Print the file name of each shared library that some program or library links
# to. glibc opens libgcc_s by name, and the selftests' peer needs librdmacm.
needed_libraries()
{
	find usr -type f \( -perm -u+x -o -name '*.so*' \) -print0 |
		{ xargs -0 readelf -d 2>/dev/null || true; } |
		sed -n 's/.*(NEEDED).*\[\(.*\)\]/\1/p' |
		sort -u - <(printf '%s\n' libgcc_s.so.1 librdmacm.so.1) |
		(cd usr/lib/*-linux-gnu && xargs realpath | xargs basename -a)
}

# Removing one library may leave another unused, so this takes several rounds.
prune_libraries()
{
	local needed library pruned=1

	while ((pruned)); do
		pruned=0
		needed=$(needed_libraries | xargs)
		for library in usr/lib/*-linux-gnu/lib*.so*; do
			[[ ! -L $library && " $needed " != *" ${library##*/} "* ]] || continue
			rm "$library"
			pruned=1
		done
	done
	find usr/lib -xtype l -name 'lib*.so*' -delete
}

# The list of applets comes from the amd64 BusyBox among packages $1, since a host
# may be unable to run the guest's.
link_commands()
{
	local applet

	dpkg-deb -x "$1"/busybox-static_*.deb ../busybox
	ln -sf mawk usr/bin/awk
	ln -sf dash usr/bin/sh
	for applet in $("$(find ../busybox -type f -path '*bin/busybox')" --list); do
		[[ -L usr/bin/$applet || -e usr/bin/$applet ||
		   -L usr/sbin/$applet || -e usr/sbin/$applet ]] ||
			ln -s busybox "usr/bin/$applet"
	done
}

# Do what the packages' install scripts would have done.
configure_root()
{
	mkdir -p dev proc sys tmp run root mnt out var/{log,tmp} \
		var/lib/nfs/{rpc_pipefs,sm,sm.bak,v4recovery}
	ln -s ../run var/run
	ln -s ../proc/self/mounts etc/mtab
	touch etc/{exports,fstab} var/lib/nfs/{etab,rmtab}
	printf '%s\n' root:x:0:0::/root:/bin/bash _rpc:x:100:65534::/run/rpcbind:/bin/false \
		statd:x:101:65534::/var/lib/nfs:/bin/false \
		nobody:x:65534:65534::/:/bin/false >etc/passwd
	printf '%s\n' root:x:0: nogroup:x:65534: >etc/group
	printf '%s: files\n' passwd group hosts services protocols rpc >etc/nsswitch.conf
	printf '%s\n' '127.0.0.1 localhost main peer' '::1 localhost' >etc/hosts
}

# build_root HOST_PACKAGES PACKAGES NAME...
build_root()
{
	mkdir tree
	cd tree || return
	unpack_packages "${@:2}"
	prune_libraries
	link_commands "$1"
	configure_root
	archive >../root.cpio
}

# root_packages ARCH NAME...: print the directory that holds them.
root_packages()
{
	cached "debs/root-$(digest <<<"$*")" "downloading the guest's $1 packages" \
		download_with_dependencies "$@"
}

# Print the directory that holds root.cpio.
root_dir()
{
	local names native packages

	mapfile -t names < <(words "$VM/config/root.packages")
	native=$(root_packages amd64 "${names[@]}")
	packages=$(root_packages "${GUEST_ARCH:-amd64}" "${names[@]}")
	cached "root/${packages##*-}-$(digest <"$VM/lib/root.sh")" "building the guest's root" \
		build_root "$native" "$packages" "${names[@]}"
}
