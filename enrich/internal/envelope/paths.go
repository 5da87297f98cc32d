package envelope

import "strings"

// target is what to do with the value at a path.
type target struct {
	field  field
	mapped []int // the user's paths that end here
	// inner is set if a longer path begins with this one.
	inner *keyTable
}

// keyTable leads from an object's keys to their targets. It is cheaper than a
// map, since it looks only at a key's length and ends before comparing it.
type keyTable [256][]keyTarget

type keyTarget struct {
	key string
	*target
}

func slotOf(key string) uint8 {
	if key == "" {
		return 0
	}
	return uint8(len(key))*37 + key[0]*11 + key[len(key)-1]
}

func (t *keyTable) find(key string) *target {
	for _, entry := range t[slotOf(key)] {
		if entry.key == key {
			return entry.target
		}
	}
	return nil
}

// Paths is the table of JSON paths worth reading. Paths are joined with dots,
// so nested and flattened keys read alike. It is immutable.
type Paths struct {
	top    keyTable
	mapped int
}

// NewPaths returns the built-in paths plus the user's, whose values an
// Unwrapper reports in Mapped, in the same order.
func NewPaths(mapped []string) *Paths {
	p := &Paths{mapped: len(mapped)}
	for field, paths := range knownPaths {
		for _, path := range paths {
			p.add(path).field = field
		}
	}
	for i, path := range mapped {
		end := p.add(path)
		end.mapped = append(end.mapped, i)
	}
	return p
}

// add enters a path at the top, and what is left of it under each of its parents.
func (p *Paths) add(path string) *target {
	if known := p.top.find(path); known != nil {
		return known
	}
	added := new(target)
	p.top.enter(path, added)
	for dot := strings.LastIndexByte(path, '.'); dot >= 0; dot = strings.LastIndexByte(path[:dot], '.') {
		parent := p.add(path[:dot])
		if parent.inner == nil {
			parent.inner = new(keyTable)
		}
		parent.inner.enter(path[dot+1:], added)
	}
	return added
}

func (t *keyTable) enter(key string, to *target) {
	t[slotOf(key)] = append(t[slotOf(key)], keyTarget{key, to})
}
