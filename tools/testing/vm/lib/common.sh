# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# Paths, messages and the cache. Every host-side script starts from here.

set -euo pipefail
shopt -s inherit_errexit

VM=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")
TOP=$(realpath "$VM/../../..")
CACHE=$(realpath -m "${RCHUNK_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/rchunk}")
readonly VM TOP CACHE

# kmod's tools are not on an ordinary user's path.
PATH=$PATH:/usr/sbin:/sbin

# The builds here are not sub-makes of whichever make started the script.
unset MAKEFLAGS MAKELEVEL MFLAGS

say()
{
	echo "rchunk: $*" >&2
}

die()
{
	say "$@"
	exit 1
}

# Print the calling script's opening comment, and exit with status $1.
usage()
{
	sed -n '4,/^$/s/^# \?//p' "$0"
	exit "$1"
}

# Print the words of the given files, one to a line, leaving out comments.
words()
{
	sed 's/#.*//' "$@" | xargs -n 64 printf '%s\n'
}

# Print a short hash of standard input.
digest()
{
	sha256sum | cut -c 1-12
}

# Print the directory in the cache where this checkout is built for purpose $1.
work_dir()
{
	echo "$CACHE/build/$(digest <<<"$TOP")-$1"
}

# lock PATH: hold PATH's lock until the calling shell or subshell exits.
lock()
{
	local fd

	mkdir -p "$(dirname "$1")"
	exec {fd}>"$1.lock"
	if ! flock --wait 3 "$fd"; then
		say "waiting for another run to finish with $1"
		flock "$fd"
	fi
}

# progress LOG: copy standard input to LOG, with a sign of life now and then.
progress()
{
	local line last='' start=$SECONDS shown=$SECONDS

	while IFS= read -r -t 5 line || (($? > 128)); do
		if [[ $line ]]; then
			printf '%s\n' "$line"
			last=$line
		fi
		if ((SECONDS - shown >= 20)); then
			shown=$SECONDS
			printf '  %4d s  %.68s\n' $((SECONDS - start)) "$last" >&2
		fi
	done >"$1"
}

# step MESSAGE LOG COMMAND...: run a long command, whose output matters only if
# it fails. A test of the pipeline itself would turn off errexit inside COMMAND.
step()
{
	local message=$1 log=$2 status

	say "$message"
	set +e
	(set -e; "${@:3}") 2>&1 </dev/null | progress "$log"
	status=$?
	set -e
	if ((status)); then
		tail -n 60 "$log" >&2
		die "failed while $message; the whole log is $log"
	fi
}

# cached NAME MESSAGE COMMAND...: print the path of the cache entry NAME, first
# filling it if need be by running COMMAND in it. NAME must change with the
# entry's inputs: a complete entry is never written again, so reading takes no
# lock.
cached()
(
	local dir=$CACHE/$1

	[[ -e $dir/.complete ]] || lock "$dir"
	if [[ ! -e $dir/.complete ]]; then
		rm -rf "$dir"
		mkdir "$dir"
		cd "$dir"
		step "$2" "$dir.log" "${@:3}"
		touch .complete
	fi
	echo "$dir"
)

# Write the current directory to standard output as an initramfs archive.
archive()
{
	find . -mindepth 1 -print0 | cpio --quiet -0 -o -H newc -R 0:0
}
