#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only
#
# The simple API speaks ONC RPC. The words here, which follow the XID, are RFC 5531's.

# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"

readonly PROGRAM=0x20008166 NONE=0,0 ECHO=3 FAIL=4
readonly CALL=0,2 ACCEPTED=1,0,$NONE DENIED=1,1
readonly SUCCESS=0 PROG_UNAVAIL=1 PROG_MISMATCH=2 PROC_UNAVAIL=3 GARBAGE_ARGS=4 SYSTEM_ERR=5
readonly RPC_MISMATCH=0 AUTH_ERROR=1 AUTH_BADCRED=1 AUTH_TOOWEAK=5

# answers NAME CALL REPLY
answers()
{
	add_case "server: $1" onc_server service=simple "call=$2" "reply=$3"
}

# call VERSION PROCEDURE
call()
{
	echo "$CALL,$PROGRAM,$1,$2,$NONE,$NONE"
}

readonly AUTH_SYS=1,20,7,0,1000,100,0
readonly ECHO_ARGS=11,0x22222222,0x33333333,0x61626364,0x65000000,2,0x78790000
readonly ECHO_RESULTS=2,0x78790000,0x61626364,0x65000000,0x22222222,0x33333333,11

answers "NULL" "$(call 2 0)" $ACCEPTED,$SUCCESS
answers "NULL of a version with no handlers" "$(call 4 0)" $ACCEPTED,$SUCCESS
answers "XDR" "$(call 2 $ECHO),$ECHO_ARGS" $ACCEPTED,$SUCCESS,$ECHO_RESULTS,$NONE
answers "AUTH_SYS reaches the handler" $CALL,$PROGRAM,2,$ECHO,$AUTH_SYS,$NONE,$ECHO_ARGS \
	$ACCEPTED,$SUCCESS,$ECHO_RESULTS,$AUTH_SYS
answers PROG_UNAVAIL $CALL,100003,2,0,$NONE,$NONE $ACCEPTED,$PROG_UNAVAIL
answers "PROG_MISMATCH gives the range" "$(call 3 0)" $ACCEPTED,$PROG_MISMATCH,2,4
answers "PROC_UNAVAIL in a gap" "$(call 2 2)" $ACCEPTED,$PROC_UNAVAIL
answers "PROC_UNAVAIL just past the end" "$(call 2 5)" $ACCEPTED,$PROC_UNAVAIL
answers "PROC_UNAVAIL far past the end" "$(call 2 0xffffffff)" $ACCEPTED,$PROC_UNAVAIL
answers "GARBAGE_ARGS for too few words" "$(call 2 $ECHO),1,2" $ACCEPTED,$GARBAGE_ARGS
answers "GARBAGE_ARGS for an opaque that is cut short" "$(call 2 $ECHO),1,2,3,4,0,5,6" \
	$ACCEPTED,$GARBAGE_ARGS
answers "GARBAGE_ARGS for an opaque of 4 GiB" "$(call 2 $ECHO),1,2,3,4,0,0xfffffffd,6" \
	$ACCEPTED,$GARBAGE_ARGS
answers "GARBAGE_ARGS for EBADMSG" "$(call 2 $FAIL),74" $ACCEPTED,$GARBAGE_ARGS
answers "SYSTEM_ERR for EIO" "$(call 2 $FAIL),5" $ACCEPTED,$SYSTEM_ERR
answers "AUTH_ERROR for EACCES" "$(call 2 $FAIL),13" $DENIED,$AUTH_ERROR,$AUTH_TOOWEAK
answers "AUTH_ERROR for another flavour" $CALL,$PROGRAM,2,$ECHO,6,0,$NONE,$ECHO_ARGS \
	$DENIED,$AUTH_ERROR,$AUTH_BADCRED
answers RPC_MISMATCH 0,3,$PROGRAM,2,0,$NONE,$NONE $DENIED,$RPC_MISMATCH,2,2

# takes NAME REPLY [OPTION...]
takes()
{
	add_case "client: $1" onc_client "call=$CALL,$PROGRAM,2,7,$NONE,$NONE,42" "reply=$2" "${@:3}"
}

takes SUCCESS $ACCEPTED,$SUCCESS,43
takes "a verifier with a body" 1,0,2,5,1,0,$SUCCESS,43
takes "a credential with a body" $ACCEPTED,$SUCCESS,43 flavor=1 cred=8 \
	call=$CALL,$PROGRAM,2,7,1,8,0x61626364,0x65666768,$NONE,42
takes PROG_UNAVAIL $ACCEPTED,$PROG_UNAVAIL error=EPFNOSUPPORT
takes PROG_MISMATCH $ACCEPTED,$PROG_MISMATCH,3,4 error=ENOPROTOOPT
takes PROC_UNAVAIL $ACCEPTED,$PROC_UNAVAIL error=EOPNOTSUPP
takes GARBAGE_ARGS $ACCEPTED,$GARBAGE_ARGS error=EBADR
takes SYSTEM_ERR $ACCEPTED,$SYSTEM_ERR error=EREMOTEIO
takes RPC_MISMATCH $DENIED,$RPC_MISMATCH,3,3 error=EPROTOTYPE
takes AUTH_ERROR $DENIED,$AUTH_ERROR,$AUTH_TOOWEAK error=EACCES
takes "a header that is cut short" $ACCEPTED error=EBADMSG
takes "a verifier longer than the reply" 1,0,0,400,$SUCCESS,43 error=EBADMSG
takes "results that are missing" $ACCEPTED,$SUCCESS error=EBADMSG

add_case "XDR from end to end" xdr_echo service=simple lengths=0,1,2,3,4,1021,4097,9001,100000

run_tests
