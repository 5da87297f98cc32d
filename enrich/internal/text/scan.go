package text

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"strings"
	"unicode/utf8"
)

// IsDigit reports whether c is an ASCII digit.
func IsDigit(c byte) bool { return c-'0' <= 9 }

// IsLetter reports whether c is an ASCII letter.
func IsLetter(c byte) bool { return (c|0x20)-'a' < 26 }

// IsAlnum reports whether c is an ASCII letter or digit.
func IsAlnum(c byte) bool { return IsDigit(c) || IsLetter(c) }

// IsHex reports whether s is made of hexadecimal digits, and at least one.
func IsHex(s string) bool {
	for i := range len(s) {
		if !IsDigit(s[i]) && (s[i]|0x20)-'a' >= 6 {
			return false
		}
	}
	return s != ""
}

// IsBlank reports whether s has nothing but white space.
func IsBlank(s string) bool {
	return (s == "" || s[0] <= ' ' || s[0] >= utf8.RuneSelf) && strings.TrimSpace(s) == ""
}

// IsPrintable reports whether s is ASCII with no control character but DEL.
func IsPrintable(s string) bool {
	b := Bytes(s)
	if len(b) < 8 {
		return !slices.ContainsFunc(b, func(c byte) bool { return c < ' ' || c >= utf8.RuneSelf })
	}
	found := unprintable(b[len(b)-8:])
	for ; len(b) >= 32; b = b[32:] {
		found |= unprintable(b) | unprintable(b[8:]) | unprintable(b[16:]) | unprintable(b[24:])
	}
	if rest := len(b); len(s) >= 32 { // overlapping words, so that no loop depends on the rest's length
		b = Bytes(s)[len(s)-32:]
		found |= unprintable(b) | unprintable(b[8:]) | unprintable(b[16:])
	} else {
		found |= unprintable(b) | unprintable(b[min(8, rest-8):]) | unprintable(b[min(16, rest-8):])
	}
	return found&highs == 0
}

const ones, highs = 0x0101010101010101, 0x8080808080808080

// unprintable sets some byte's top bit if one of b's first eight isn't printable.
func unprintable(b []byte) uint64 {
	word := binary.LittleEndian.Uint64(b)
	return word | (word - ones*' ')
}

// Number reads up to 18 digits at s[i:] and returns their value and end.
func Number(s string, i int) (value int64, end int) {
	for end = i; end < len(s) && end-i < 18 && IsDigit(s[end]); end++ {
		value = value*10 + int64(s[end]-'0')
	}
	return value, end
}

// Head returns at most the first n bytes of s, cut between characters.
func Head(s string, n int) string {
	if len(s) <= n {
		return s
	}
	for back := 0; back < utf8.UTFMax-1 && n > 0 && !utf8.RuneStart(s[n]); back++ {
		n--
	}
	return s[:n]
}

// FirstLine returns s up to its first newline.
func FirstLine(s string) string {
	if i := strings.IndexByte(s, '\n'); i >= 0 {
		return s[:i]
	}
	return s
}

// After returns s after its last sep, or all of s.
func After(s string, sep byte) string { return s[strings.LastIndexByte(s, sep)+1:] }

// QuoteEnd returns the index after the quote that closes the one at s[open],
// or -1.
func QuoteEnd(s string, open int) int {
	b := Bytes(s)
	for i := open + 1; i < len(b); i++ {
		// Most strings are too short to repay a call, so this tests eight bytes at once.
		for ; i+8 <= len(b); i += 8 {
			word := binary.LittleEndian.Uint64(b[i : i+8])
			quotes, escapes := word^(ones*'"'), word^(ones*'\\')
			if found := ((quotes-ones)&^quotes | (escapes-ones)&^escapes) & highs; found != 0 {
				i += bits.TrailingZeros64(found) / 8
				break
			}
		}
		if i < len(b) && b[i] == '"' {
			return i + 1
		} else if i < len(b) && b[i] == '\\' {
			i++
		}
	}
	return -1
}

// BracketEnd returns the index after the bracket that closes the one at
// s[open], or -1, and the deepest nesting met. Quoted brackets don't count.
func BracketEnd(s string, open int) (end, deepest int) {
	depth := 0
	for i := open; i < len(s); i++ {
		switch s[i] {
		case '"':
			if i = QuoteEnd(s, i) - 1; i < 0 {
				return -1, deepest
			}
		case '{', '[':
			depth++
			deepest = max(deepest, depth)
		case '}', ']':
			if depth--; depth == 0 {
				return i + 1, deepest
			}
		}
	}
	return -1, deepest
}
