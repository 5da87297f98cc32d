package bytescan

import (
	"strings"
	"unsafe"
)

// Index is strings.Index, which in a log line stops at each occurrence of the
// first byte. This stops only where the last byte fits too.
func Index(s, part string) int {
	if len(part) < 2 || len(s) < len(part) || !canOverread(s) {
		return strings.Index(s, part)
	}
	gap := len(part) - 1
	for at := 0; at < len(s)-gap; at++ {
		if at += findPair(unsafe.StringData(s[at:]), len(s)-gap-at, gap, part[0], part[gap]); at < len(s)-gap && s[at:at+len(part)] == part {
			return at
		}
	}
	return -1
}

// Cut is strings.Cut, through Index.
func Cut(s, separator string) (before, after string, found bool) {
	if i := Index(s, separator); i >= 0 {
		return s[:i], s[i+len(separator):], true
	}
	return s, "", false
}

// IndexByte is strings.IndexByte, less its branches on the length of s, which no
// processor can foresee in a log.
func IndexByte(s string, c byte) int {
	if s == "" || !canOverread(s) {
		return strings.IndexByte(s, c)
	}
	if at := findPair(unsafe.StringData(s), len(s), 0, c, c); at < len(s) {
		return at
	}
	return -1
}

// IndexPair returns the first place where s has c, and c again gap bytes later, or -1.
func IndexPair(s string, c byte, gap int) int {
	limit := len(s) - gap
	if limit > 0 && canOverread(s) {
		if at := findPair(unsafe.StringData(s), limit, gap, c, c); at < limit {
			return at
		}
		return -1
	}
	for at := range limit {
		if s[at] == c && s[at+gap] == c {
			return at
		}
	}
	return -1
}
