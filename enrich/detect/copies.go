package detect

import (
	"strings"

	"github.com/zeebo/xxh3"

	"klaxon/enrich/internal/text"
	"klaxon/schemas"
)

// copies makes the strings that the detectors keep. Servers fail in the same
// words, so it hands out a recent copy again where it can.
type copies [4096]string

func (c *copies) of(s string) string {
	recent := &c[xxh3.HashString(s)%uint64(len(c))]
	if *recent != s {
		*recent = strings.Clone(s)
	}
	return *recent
}

func (c *copies) sample(s string) string { return c.of(text.Head(s, schemas.SampleBytes)) }
