package schemas

import (
	"fmt"
	"strings"
)

// QuoteSQL spells s as a ClickHouse string. Log text is untrusted, and people
// paste queries into shells, so all that is special in either is escaped.
func QuoteSQL(s string) string {
	var literal strings.Builder
	literal.WriteByte('\'')
	for _, c := range []byte(s) {
		if c < ' ' || c > '~' || strings.IndexByte("'\"\\`$!", c) >= 0 {
			fmt.Fprintf(&literal, `\x%02x`, c)
		} else {
			literal.WriteByte(c)
		}
	}
	return literal.String() + "'"
}

// QuoteSQLList spells values as the inside of an IN (…). An empty list matches
// nothing.
func QuoteSQLList(values []string) string {
	if len(values) == 0 {
		return "NULL"
	}
	quoted := make([]string, len(values))
	for i, value := range values {
		quoted[i] = QuoteSQL(value)
	}
	return strings.Join(quoted, ", ")
}
