# SPDX-License-Identifier: GPL-2.0-only
#
# Check that each line is a JSON value, and print its scalars as LINE.PATH=VALUE, as
# in 1.pools.0.mrs=8. Lines count from 1, and elements from 0. Strings keep their quotes.

function refuse(why)
{
	printf "line %d is not JSON: %s at: %.40s\n", NR, why, rest >"/dev/stderr"
	exit 1
}

# Move past a token, if it is next.
function take(pattern)
{
	if (!match(rest, pattern))
		return 0
	token = substr(rest, 1, RLENGTH)
	rest = substr(rest, RLENGTH + 1)
	return 1
}

function members(path,    name)
{
	if (take("^[}]"))
		return
	do {
		if (!take("^" STRING ":"))
			refuse("no name")
		name = path "." substr(token, 2, length(token) - 3)
		if (seen[name]++)
			refuse("a name repeats")
		value(name)
	} while (take("^,"))
	if (!take("^[}]"))
		refuse("an object does not end")
}

function elements(path,    count)
{
	if (take("^[]]"))
		return
	do
		value(path "." count++)
	while (take("^,"))
	if (!take("^[]]"))
		refuse("an array does not end")
}

function value(path)
{
	if (take("^(" STRING "|-?(0|[1-9][0-9]*)([.][0-9]+)?|true|false|null)"))
		print path "=" token
	else if (take("^[{]"))
		members(path)
	else if (take("^[[]"))
		elements(path)
	else
		refuse("no value")
}

# This is stricter than JSON: no white space, no exponents, and only two escapes.
BEGIN {
	STRING = "\"([] !#-Z^-~[]|\\\\[\"\\\\])*\""
}

{
	rest = $0
	value(NR)
	if (rest != "")
		refuse("more follows")
}
