package bytescan

import (
	"encoding/binary"
	"slices"
	"unsafe"
)

// IsPrintable reports whether s is ASCII with no control character but DEL.
func IsPrintable(s string) bool {
	if s == "" || !canOverread(s) {
		return isPrintablePlainly(s)
	}
	return findUnprintable(unsafe.StringData(s), len(s)) >= len(s)
}

func isPrintablePlainly(s string) bool {
	b := unsafe.Slice(unsafe.StringData(s), len(s))
	var found uint64
	for ; len(b) >= 8; b = b[8:] {
		word := binary.LittleEndian.Uint64(b)
		found |= word | (word - ones*' ')
	}
	return found&highs == 0 && !slices.ContainsFunc(b, func(c byte) bool { return int8(c) < ' ' })
}
