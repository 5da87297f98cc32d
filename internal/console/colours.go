package console

import "slices"

// maxSeries is how many colours a chart has, besides grey for the rest.
const maxSeries = len(palette)

// Colours are classes of the stylesheet.
var (
	palette         = [...]string{"c0", "c1", "c2", "c3", "c4", "c5"}
	severityColours = map[string]string{"info": "calm", "warning": "warning", "error": "critical", "fatal": "fatal"}
	blameColours    = map[string]string{"etcd": "c0", "webhook": "c1", "response": "c2", "unknown": "rest"}
)

// bySeverity puts the gravest series at the bottom, where its bars can be compared.
func bySeverity(all []series) []series {
	slices.SortFunc(all, func(a, b series) int { return slices.Index(severities, b.Name) - slices.Index(severities, a.Name) })
	for i := range all {
		all[i].colour = severityColours[all[i].Name]
	}
	return all
}

// paintedLike gives series the colours that they have in the chart beside theirs.
func paintedLike(all []series, beside *chart) []series {
	shown, free := all[:min(len(all), maxSeries)], slices.Clone(palette[:])
	for _, entry := range beside.Legend[:min(len(beside.Legend), maxSeries)] {
		if i := slices.IndexFunc(shown, func(s series) bool { return s.Name == entry.Name }); i >= 0 {
			shown[i].colour = entry.Colour
			free = slices.DeleteFunc(free, func(colour string) bool { return colour == entry.Colour })
		}
	}
	for i := range shown {
		if shown[i].colour == "" {
			shown[i].colour, free = free[len(free)-1], free[:len(free)-1]
		}
	}
	return all
}
