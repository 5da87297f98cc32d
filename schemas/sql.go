package schemas

import (
	"encoding/hex"
	"strings"
)

// QuoteSQL spells s as a ClickHouse string. Log text is untrusted, and people
// paste queries into shells, so all that is special in either is escaped.
func QuoteSQL(s string) string {
	return string(appendQuoted(make([]byte, 0, 64), s))
}

func appendQuoted(literal []byte, s string) []byte {
	literal = append(literal, '\'')
	for _, c := range []byte(s) {
		if c < ' ' || c > '~' || strings.IndexByte("'\"\\`$!", c) >= 0 {
			literal = hex.AppendEncode(append(literal, `\x`...), []byte{c})
		} else {
			literal = append(literal, c)
		}
	}
	return append(literal, '\'')
}

// QuoteSQLList spells values as the inside of an IN (…). An empty list matches
// nothing.
func QuoteSQLList(values []string) string {
	if len(values) == 0 {
		return "NULL"
	}
	list := appendQuoted(make([]byte, 0, 128), values[0])
	for _, value := range values[1:] {
		list = appendQuoted(append(list, ", "...), value)
	}
	return string(list)
}
