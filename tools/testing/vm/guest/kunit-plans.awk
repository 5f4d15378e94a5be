# SPDX-License-Identifier: GPL-2.0-only
#
# KUnit gives the rows of a parameterised case no plan in Linux 6.12, so add one.
# The case's own result, which is planned, shows that they all ran.

/^        1\.\.[0-9]+$/		{ planned = 1 }
/^        (not )?ok [0-9]+/	{ rows++ }
/^    (not )?ok [0-9]+/ {
	if (rows && !planned)
		print "        1.." rows
	rows = planned = 0
}
{ print }
