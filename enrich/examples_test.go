package enrich_test

import (
	"testing"

	"klaxon/enrich"
)

func TestBuiltinExamples(t *testing.T) {
	e := newEnricher(t, enrich.Options{})
	checked, mistakes := e.CheckExamples(t.Context())
	for _, mistake := range mistakes {
		t.Error(mistake)
	}
	if rules := len(e.Rules().Rules); checked < rules-1 {
		t.Errorf("%d examples for %d rules", checked, rules)
	}
}
