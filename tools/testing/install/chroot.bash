# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# A Debian system in a directory, with a kernel, its headers and DKMS. Compiling in an
# emulated guest is too slow, so commands run in it on the host's kernel.

readonly ROOT_PACKAGES=(apt ccache dkms git libc6-dev mokutil openssl usr-is-merged xz-utils)

# DKMS runs depmod at every turn, so a kernel gets only the modules that guests need.
readonly ROOT_MODULES=(
	crypto/crc lib/ fs/{9p,configfs,efivarfs,fscache,netfs}/ net/{9p,sunrpc}/
	net/ipv4/udp_tunnel net/ipv6/ip6_udp_tunnel
	drivers/{char/virtio,infiniband/core/,infiniband/sw/rxe/,net/dummy,virtio/}
)

# Make the current directory an apt repository with all that a root will ever install.
download_repository()
{
	local series kernels=()

	for series in 6.12 6.1; do
		(apt_open amd64; newest_release "$series") | tail -n 1 >"release-$series"
		kernels+=(linux-{image,headers}-"$(<"release-$series")")
	done
	download_with_dependencies amd64 '?essential' "${ROOT_PACKAGES[@]}" "${kernels[@]}"
	dpkg-scanpackages . >Packages
}

bootstrap()
{
	local filters

	filters=$(printf 'path-%s=*/lib/modules/*/kernel/%s*\n' exclude '' &&
		  printf 'path-include=*/lib/modules/*/kernel/%s*\n' "${ROOT_MODULES[@]}")
	INITRD=No unshare --mount --net mmdebstrap --mode=root --variant=essential \
		--hook-dir=/usr/share/mmdebstrap/hooks/merged-usr \
		--dpkgopt="$filters" --dpkgopt=force-unsafe-io \
		--aptopt='APT::Sandbox::User "root"' \
		--include="${ROOT_PACKAGES[*]} linux-image-$FIRST linux-headers-$FIRST" \
		'' root.tar "deb [trusted=yes] copy://$REPOSITORY ./"
}

# Set REPOSITORY, ROOT_TAR, and the releases of the FIRST and SECOND kernels.
prepare_roots()
{
	local key

	key=$(digest <<<"${ROOT_PACKAGES[*]}")
	REPOSITORY=$(cached "debs/install-$key" "downloading a Debian system (350 MB)" \
		     download_repository)
	FIRST=$(<"$REPOSITORY/release-6.12")
	# shellcheck disable=SC2034 # for the scenarios
	SECOND=$(<"$REPOSITORY/release-6.1")
	key=$({ declare -f bootstrap; echo "${ROOT_MODULES[*]}"; } |
	      cat - "$REPOSITORY/Packages" | digest)
	ROOT_TAR=$(cached "root/install-$key" "installing it in a directory" bootstrap)/root.tar
}

# in_root COMMAND: run a shell command there, with no network and no view of the host's
# processes or /sys. ccache spares it from compiling the same text twice.
in_root()
{
	echo "+ $*" >&2
	# shellcheck disable=SC2016 # for the inner shell
	unshare --mount --net --pid --kill-child sh -ec '
		mount -t proc proc "$1/proc"
		mount --rbind /dev "$1/dev"
		mount --bind -o ro "$2" "$1/srv/debian"
		mount --bind "$3" "$1/var/cache/ccache"
		exec chroot "$1" env -i -C /root HOME=/root PATH=/usr/sbin:/usr/bin \
			DEBIAN_FRONTEND=noninteractive INITRD=No \
			DEBIAN_KERNEL_USE_CCACHE=1 CCACHE_DIR=/var/cache/ccache \
			CCACHE_MAXSIZE=1G bash -ec "$4"
	' sh "$ROOT" "$REPOSITORY" "$WORK/ccache" "$*"
}

# Print the root's paths, but for scratch space and what apt, dpkg and DKMS keep for good.
list_root()
{
	(cd "$ROOT" && find . -printf '%P\n') | LC_ALL=C sort |
		grep -Ev '^(root|var/(cache|log|lib/(apt|dpkg)))/|^var/lib/dkms/mok\.'
}

new_root()
{
	rm -rf "$ROOT"
	mkdir -p "$ROOT"/{srv/debian,var/cache/ccache} "$WORK/ccache"
	tar -xf "$ROOT_TAR" -C "$ROOT" --exclude='./dev/*'
	echo 'deb [trusted=yes] file:/srv/debian ./' >"$ROOT/etc/apt/sources.list"
	in_root apt-get update &>"$WORK/apt.log"
	list_root >"$WORK/clean.list"
}
