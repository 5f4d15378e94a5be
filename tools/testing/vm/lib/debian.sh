# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# Debian's packages as plain files. apt reads the host's sources but keeps its
# state in the cache, so this needs no root and changes nothing on the host.

# private_apt get|cache ARGUMENT...
private_apt()
{
	"apt-$1" -q -c "$APT_STATE/apt.conf" "${@:2}"
}

# The empty status file makes apt resolve dependencies as for an empty system.
apt_configure()
{
	mkdir -p "$APT_STATE"/{lists,archives}/partial
	: >"$APT_STATE/status"
	cat <<-EOF
		Dir::State "$APT_STATE";
		Dir::State::status "$APT_STATE/status";
		Dir::Cache "$APT_STATE";
		Dir::Cache::pkgcache "pkgcache.bin";
		APT::Architecture "$1";
		APT::Install-Recommends "false";
		APT::Sandbox::User "$(id -un)";
		Acquire::Languages "none";
		Acquire::Retries "2";
		Debug::NoLocking "true";
		#clear APT::Architectures;
		#clear APT::Update::Pre-Invoke;
		#clear APT::Update::Post-Invoke;
		#clear APT::Update::Post-Invoke-Success;
	EOF
	if [[ ${RCHUNK_APT_SOURCES-} ]]; then
		echo 'Dir::Etc::SourceList "/dev/null";'
		echo "Dir::Etc::SourceParts \"$RCHUNK_APT_SOURCES\";"
	fi
}

# apt_open ARCH: take the private state for the calling subshell, with fresh
# package lists.
apt_open()
{
	APT_STATE=$CACHE/apt/$1
	lock "$APT_STATE"
	apt_configure "$1" >"$APT_STATE.conf"
	mv "$APT_STATE.conf" "$APT_STATE/apt.conf"

	# One unreachable source need not matter; the download fails if it does.
	private_apt get update || true
}

# Print the newest release of series $1 that has both an image and headers.
newest_release()
{
	private_apt cache pkgnames linux- |
		sed -En "s/^linux-(image|headers)-(${1//./\\.}\.[^-]+(-[0-9]+)?-amd64)$/\2/p" |
		sort -V | uniq -d | tail -n 1
}

# download_kernel SERIES
download_kernel()
{
	local release parts

	apt_open amd64
	release=$(newest_release "$1")
	[[ $release ]] ||
		die "apt's sources offer no Debian kernel $1; see RCHUNK_APT_SOURCES" \
		    "in Documentation/testing.rst"
	mapfile -t parts < <(private_apt cache depends "linux-headers-$release" |
			     grep -Eo 'linux-(headers-\S+-common|kbuild-\S+)')
	private_apt get download "linux-image-$release" "linux-headers-$release" \
		"${parts[@]}" "linux-source-$1"
	echo "$release" >release
}

# Print the directory that holds the image, headers and source packages of
# series $1. The first run picks the version, and later runs keep to it.
kernel_packages()
{
	cached "debs/linux-$1" "downloading Debian's Linux $1 (280 MB)" download_kernel "$1"
}

# download_with_dependencies ARCH PACKAGE...: into the current directory.
download_with_dependencies()
{
	apt_open "$1"
	mkdir partial
	private_apt get install -y --download-only -o Dir::Cache::archives="$PWD" "${@:2}"
}
