package detect

import (
	"fmt"
	"time"

	"klaxon/schemas"
)

var quote, quoteAll = schemas.QuoteSQL, schemas.QuoteSQLList

// eventsQuery returns SQL that shows an incident's rows.
func eventsQuery(clusters []string, seen span, condition string) string {
	return fmt.Sprintf("SELECT time, cluster, node, message FROM klaxon.events WHERE cluster IN (%s) AND time >= '%s' AND time < '%s' AND %s ORDER BY time LIMIT 1000",
		quoteAll(clusters), seen.first.UTC().Format(time.DateTime), seen.last.Add(time.Second).UTC().Format(time.DateTime), condition)
}
