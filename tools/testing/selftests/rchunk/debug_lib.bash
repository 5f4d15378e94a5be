# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# For programs that need the module parameters of CONFIG_RCHUNK_DEBUG. Source it
# after lib.sh.

readonly PARAMETERS=/sys/module/rchunk/parameters

set_up_program()
{
	[[ -e $PARAMETERS/fault_nth ]] || skip_all "needs CONFIG_RCHUNK_DEBUG"
	[[ ! ${RCHUNK_ADDR-} ]] || skip_all "needs a software provider"
}

# with_parameter NAME=VALUE COMMAND...
with_parameter()
{
	local file=$PARAMETERS/${1%%=*} old status=0

	read -r old <"$file" && echo "${1#*=}" >"$file" || fail "cannot set $1" || return
	"${@:2}" || status=1
	echo "$old" >"$file" || fail "cannot undo $1" || return
	return $status
}
