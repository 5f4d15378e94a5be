# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# Packages on the host. Source this file alone, and call need().

# shellcheck source=tools/testing/vm/lib/common.sh
[[ ${CACHE-} && $(type -t cached) ]] || . "$(dirname "${BASH_SOURCE[0]}")/common.sh"

host_has()
{
	case $1 in
	*.h) [[ -e /usr/include/$1 ]] ;;
	libclang_rt.*)
		host_has clang && compgen -G "$(clang -print-resource-dir)/lib/*/$1[-.]*" >/dev/null
		;;
	*) type -P "$1" >/dev/null ;;
	esac
}

# host_packages COLUMN NEED...: print one distribution's names for the needs.
host_packages()
{
	local name

	for name in "${@:2}"; do
		awk -v name="$name" -v column="$1" '
			$1 == name { package = $column }
			END { print package ? package : name }
		' "$VM/config/host.packages"
	done | sort -u | xargs
}

# None of the packages in host.packages has a service, and leaving out what they
# recommend keeps it so.
host_install()
{
	local apt=(env DEBIAN_FRONTEND=noninteractive NEEDRESTART_SUSPEND=1
		   apt-get -q -o DPkg::Lock::Timeout=300)

	((EUID == 0)) || apt=(sudo "${apt[@]}")

	# One unreachable source need not matter; the install fails if it does.
	"${apt[@]}" update || true
	"${apt[@]}" install -y --no-install-recommends "$@"
}

# need NAME...: make sure that the host has these commands, headers, or
# runtimes of clang's.
need()
(
	local name missing=() packages

	for name; do
		host_has "$name" || missing+=("$name")
	done
	((${#missing[@]})) || return 0

	if [[ ! -e /etc/debian_version ]]; then
		say "this host lacks ${missing[*]}. Install, then try again:"
		say "  Fedora:   dnf install $(host_packages 3 "${missing[@]}")"
		say "  Arch:     pacman -S $(host_packages 4 "${missing[@]}")"
		die "  openSUSE: zypper install $(host_packages 5 "${missing[@]}")"
	fi

	read -ra packages <<<"$(host_packages 2 "${missing[@]}")"
	say "this host lacks ${packages[*]}"
	if ((EUID)) && ! { host_has sudo && { sudo -n true 2>/dev/null || sudo -v; }; }; then
		die "as root, run: apt-get install --no-install-recommends ${packages[*]}"
	fi
	lock "$CACHE/host"
	step "installing them with apt-get" "$CACHE/host.log" host_install "${packages[@]}"
)
