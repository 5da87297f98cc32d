package envelope

import (
	"strings"

	"klaxon/enrich/internal/jsonscan"
	"klaxon/enrich/internal/text"
)

// keyGuesses remembers the keys of the latest message, in order. A shipper
// writes the same ones each time, and a right guess spares a scan and a lookup.
type keyGuesses struct {
	keys [64]keyGuess
	next uint
}

type keyGuess struct {
	table  *keyTable
	target *target
	// spelling is all the text from the previous value to this key's.
	spelling [47]byte
	length   uint8
}

// key reads the next key of the object at scan. Its target is nil if it is not
// in the table, and more is false at the object's end.
func (g *keyGuesses) key(scan *jsonscan.Scanner, table *keyTable) (_ *target, more bool) {
	guess, start := &g.keys[g.next%uint(len(g.keys))], scan.Pos
	if guess.table == table && strings.HasPrefix(scan.Text[start:], text.View(guess.spelling[:guess.length])) {
		scan.Pos += int(guess.length)
		g.next++
		return guess.target, true
	}
	key, more := scan.Key()
	if !more {
		return nil, false
	}
	g.next++
	found := table.find(key)
	if spelling := scan.Text[start:scan.Pos]; len(spelling) <= len(guess.spelling) {
		guess.table, guess.target, guess.length = table, found, uint8(copy(guess.spelling[:], spelling))
	}
	return found, true
}
