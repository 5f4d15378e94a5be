/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _FUZZ_REFERENCE_H
#define _FUZZ_REFERENCE_H

#include "wire/header.h"

/*
 * Decode a copy of a message with the real decoder, and require its verdict and
 * every field to agree with the reference. Returns true if the header is sound.
 */
bool decode_checked(struct rchunk_header *header, const u8 *msg, size_t len);

#endif /* _FUZZ_REFERENCE_H */
