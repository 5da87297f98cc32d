package detect

import (
	"fmt"
	"strings"
	"time"
)

// quote spells s as a ClickHouse string. Log text is untrusted, and people
// paste these queries into shells, so all that is special in either is escaped.
func quote(s string) string {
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

func quoteAll(values []string) string {
	quoted := make([]string, len(values))
	for i, value := range values {
		quoted[i] = quote(value)
	}
	return strings.Join(quoted, ", ")
}

// eventsQuery returns SQL that shows an incident's rows.
func eventsQuery(clusters []string, seen span, condition string) string {
	return fmt.Sprintf("SELECT time, cluster, node, message FROM klaxon.events WHERE cluster IN (%s) AND time >= '%s' AND time < '%s' AND %s ORDER BY time LIMIT 1000",
		quoteAll(clusters), seen.first.UTC().Format(time.DateTime), seen.last.Add(time.Second).UTC().Format(time.DateTime), condition)
}
