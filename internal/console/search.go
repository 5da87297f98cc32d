package console

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"

	"klaxon/sink"
)

const (
	maxTerms = 10
	// maxWords of a phrase are looked up in the index.
	maxWords = 8
)

// searchTerm is a word or a quoted phrase.
type searchTerm struct {
	text     string
	excluded bool
	// loose terms match parts of words, in any case, which no index can help with.
	loose bool
}

var termSyntax = regexp.MustCompile(`(-?)"([^"]+)"|\S+`)

func parseSearch(query string, loose bool) (terms []searchTerm, err error) {
	for _, match := range termSyntax.FindAllStringSubmatch(query, -1) {
		term := searchTerm{text: match[2], excluded: match[1] != "", loose: loose}
		if term.text == "" {
			term.text = match[0]
			if len(term.text) > 1 && !strings.HasPrefix(term.text, "--") { // which is a flag
				term.text, term.excluded = strings.CutPrefix(term.text, "-")
			}
		}
		terms = append(terms, term)
	}
	if len(terms) > maxTerms {
		return nil, badRequest(fmt.Sprintf("A search can have at most %d terms. Put a phrase in double quotes.", maxTerms))
	}
	return terms, nil
}

func (t searchTerm) narrow(rows condition, param string) condition {
	test := where("positionCaseInsensitive(message, {"+param+":String}) > 0", sink.TextParam(param, t.text))
	if !t.loose {
		test.sql = "position(message, {" + param + ":String}) > 0"
		words := strings.FieldsFunc(t.text, separatesWords)
		for i, word := range words[:min(len(words), maxWords)] {
			name := fmt.Sprint(param, "_", i)
			test = test.and("hasToken(message, {"+name+":String})", sink.TextParam(name, word))
		}
	}
	if t.excluded {
		test.sql = "NOT (" + test.sql + ")"
	}
	return rows.and(test.sql, test.params...)
}

// separatesWords is ClickHouse's rule for tokens.
func separatesWords(r rune) bool {
	return r <= unicode.MaxASCII && !unicode.IsLetter(r) && !unicode.IsDigit(r)
}

// passage is a piece of a message, marked if a search term matched it.
type passage struct {
	Text   string
	Marked bool
}

// highlighter marks the terms in messages. The zero value marks nothing.
type highlighter struct{ terms *regexp.Regexp }

func newHighlighter(terms []searchTerm) highlighter {
	var wanted []string
	for _, term := range terms {
		if !term.excluded {
			wanted = append(wanted, regexp.QuoteMeta(strings.ToValidUTF8(term.text, "\uFFFD")))
		}
	}
	if len(wanted) == 0 {
		return highlighter{}
	}
	return highlighter{regexp.MustCompile("(?i)" + strings.Join(wanted, "|"))}
}

// excerpt returns the start of a message, skipping ahead to a match that would
// be out of sight.
func (h highlighter) excerpt(message string) (passages []passage) {
	const head, lead, length = 40, 30, 400
	var matches [][]int
	if h.terms != nil {
		if first := h.terms.FindStringIndex(message); first != nil && first[0] > 2*(head+lead) {
			message = strings.ToValidUTF8(message[:head]+" … "+message[first[0]-lead:], "")
		}
	}
	if len(message) > length {
		message = strings.ToValidUTF8(message[:length], "") + "…"
	}
	if h.terms != nil {
		matches = h.terms.FindAllStringIndex(message, -1)
	}
	done := 0
	for _, match := range matches {
		passages = append(passages, passage{Text: message[done:match[0]]}, passage{message[match[0]:match[1]], true})
		done = match[1]
	}
	return append(passages, passage{Text: message[done:]})
}
