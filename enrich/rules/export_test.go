package rules

// PossibleCauses returns the causes that the rule looks for, for the runbook.
func (r *Rule) PossibleCauses() []*Cause { return r.causes }
