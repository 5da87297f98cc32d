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
