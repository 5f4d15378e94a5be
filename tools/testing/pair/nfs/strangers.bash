# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2034,SC2154 # the client has the variables
#
# Peers that do what Linux's NFS does not. liar.c and placed-link.c describe them.

readonly LIAR_PORT=20052

# At the server.
start_liar()
{
	read -r _ < <(exec liar "$SERVER" $LIAR_PORT 2>/tmp/liar.log) && liar=$!
}

stop_liar()
{
	kill "$liar" 2>/dev/null || true
}

# with_liar COMMAND...
with_liar()
{
	dir=d$((nr_dirs += 1))
	unmount && serve_with ours && remote start_liar &&
		mount_as ours/ours vers=3,soft,timeo=300,noacl,nolock,port=$LIAR_PORT && "$@" ||
		failed=1
	unmount
	remote "stop_liar; rm -f $dir.*"
}

read_unpadded()
{
	remote "printf hello >$dir.file" || return
	expect "the data" "$(dd if="/mnt/$dir.file" bs=5 iflag=direct status=none 2>&1)" hello
}

# Zeros decode as an empty link.
read_unwritten()
{
	local where

	for where in head page; do
		remote ln -s "$where-stale" "$dir.$where" || return
		expect "the link that lacks its $where" "$(readlink -v "/mnt/$dir.$where" 2>&1)" ''
	done
}

# The pages that the file's cache gets have just held something else.
read_unwritten_data()
{
	remote "printf %04096d 0 >$dir.data" && stat "/mnt/$dir.data" >/dev/null || return
	head -c 16M /dev/urandom >/tmp/secret && rm /tmp/secret || return
	cmp "/mnt/$dir.data" <(head -c 4096 /dev/zero) || fail "unwritten data does not read as zeros"
}

read_lies()
{
	read_unpadded
	read_unwritten
	read_unwritten_data
}

# A link of about 4,000 bytes can run from the head of nfsd's reply into its first page.
test_placed_link()
{
	local len target

	for len in 5 3001 4095; do
		printf -v target '%0*d' $len $len
		remote ln -s "$target" "$dir.$len" || return
		[[ $(timeout 120 placed-link "$SERVER" "$PORT" "$dir.$len") == "$target" ]] ||
			fail "a link of $len bytes was not placed"
	done
}
