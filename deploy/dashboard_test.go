package deploy

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
)

type dashboard struct {
	Templating struct {
		List []struct{ Type, Query string }
	}
	Panels []struct {
		Title   string
		Targets []struct {
			SQL string `yaml:"rawSql"`
		}
	}
}

type dataSources struct {
	Datasources []struct {
		Settings struct {
			Host, Username string
			Port           int
		} `yaml:"jsonData"`
	}
}

var (
	timeFilter     = regexp.MustCompile(`\$__timeFilter\((\w+)\)`)
	timeInterval   = regexp.MustCompile(`\$__timeInterval\((\w+)\)`)
	conditionalAll = regexp.MustCompile(`\$__conditionalAll\((\w+) IN \(\$\{cluster:singlequote\}\), \$cluster\)`)
)

// expandMacros does what Grafana's plugin does, with the given condition on clusters.
func expandMacros(sql, clusters string) string {
	sql = timeFilter.ReplaceAllString(sql, "$1 >= now() - INTERVAL 3 HOUR AND $1 <= now()")
	sql = timeInterval.ReplaceAllString(sql, "toStartOfInterval(toDateTime($1), INTERVAL 60 second)")
	return conditionalAll.ReplaceAllString(sql, clusters)
}

func (s *servers) checkDashboard(t *testing.T) {
	source := decode[dataSources](t, readFile(t, "grafana/datasources/clickhouse.yaml"))[0].Datasources[0].Settings
	dsn := fmt.Sprintf("clickhouse://%s:%s@%s:%d", source.Username, password, source.Host, source.Port)
	query := func(sql string) invocation { return s.klaxon(t, []string{"sql", "--clickhouse", dsn, sql}, nil) }

	board := decode[dashboard](t, readFile(t, "grafana/dashboards/fleet.json"))[0]
	for _, variable := range board.Templating.List {
		if variable.Type == "query" && query(variable.Query).run(t) == "" {
			t.Errorf("%s gives nothing", variable.Query)
		}
	}
	for _, panel := range board.Panels {
		for _, target := range panel.Targets {
			if rows := query(expandMacros(target.SQL, "1=1")).run(t); rows == "" || rows == "0" {
				t.Errorf("%s shows nothing of the demo fleet", panel.Title)
			}
			if rows := query(expandMacros(target.SQL, "$1 IN ('absent')")).run(t); rows != "" && rows != "0" {
				t.Errorf("%s ignores the choice of clusters", panel.Title)
			}
		}
	}
	if _, stderr, _ := query("TRUNCATE TABLE klaxon.silences").try(); !strings.Contains(stderr, "Not enough privileges") {
		t.Errorf("Grafana's user may write: %s", stderr)
	}
}
