package bytescan

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"strings"
	"unsafe"
)

// ClosingQuote returns the index of the first quote in s that no backslash
// escapes, or -1. If bare is set, there is no backslash before it.
func ClosingQuote(s string) (at int, bare bool) {
	if s == "" || !canOverread(s) {
		return closingQuotePlainly(s), false
	}
	at, backslashes := findQuote(unsafe.StringData(s), len(s))
	if at >= len(s) {
		return -1, false
	}
	return at, backslashes == 0
}

func closingQuotePlainly(s string) int {
	b := unsafe.Slice(unsafe.StringData(s), len(s))
	for i := 0; i < len(b); i++ {
		for ; i+8 <= len(b); i += 8 {
			word := binary.LittleEndian.Uint64(b[i : i+8])
			quotes, escapes := word^(ones*'"'), word^(ones*'\\')
			if found := ((quotes-ones)&^quotes | (escapes-ones)&^escapes) & highs; found != 0 {
				i += bits.TrailingZeros64(found) / 8
				break
			}
		}
		if i < len(b) && b[i] == '"' {
			return i
		} else if i < len(b) && b[i] == '\\' {
			i++
		}
	}
	return -1
}

// AppendUnquoted appends s with \" and \\ resolved, which nearly all escapes are.
// It stops at any other backslash, and returns the rest of s from there.
func AppendUnquoted(dst []byte, s string) (_ []byte, rest string) {
	if s == "" || !canOverread(s) {
		return appendUnquotedPlainly(dst, s)
	}
	dst = slices.Grow(dst, len(s)+vectorBytes)
	read, written := copyUnquoted(&dst[:cap(dst)][len(dst)], unsafe.StringData(s), len(s))
	return dst[:len(dst)+written], s[read:]
}

func appendUnquotedPlainly(dst []byte, s string) (_ []byte, rest string) {
	for {
		i := strings.IndexByte(s, '\\')
		if i < 0 {
			return append(dst, s...), ""
		}
		if dst = append(dst, s[:i]...); i+1 == len(s) || s[i+1] != '"' && s[i+1] != '\\' {
			return dst, s[i:]
		}
		dst, s = append(dst, s[i+1]), s[i+2:]
	}
}
