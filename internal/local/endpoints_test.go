package local

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestEndpointsFile(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "endpoints.json")
	_, err := ReadEndpoints(dir)
	wantErrorWith(t, err, path, "klaxon local")

	want := Endpoints{Kafka: "k", Topic: "t", ClickHouse: "c", ClickHouseHTTP: "h", NATS: "n", Console: "w"}
	check(t, WriteEndpoints(dir, want))
	wantPrivate(t, path)
	content, err := os.ReadFile(path)
	check(t, err)
	const wantJSON = `{"kafka":"k","topic":"t","clickhouse":"c","clickhouse_http":"h","nats":"n","console":"w"}`
	if got := strings.Join(strings.Fields(string(content)), ""); got != wantJSON {
		t.Errorf("file = %s, want %s", got, wantJSON)
	}
	if got, err := ReadEndpoints(dir); got != want || err != nil {
		t.Errorf("ReadEndpoints = %+v, %v", got, err)
	}

	check(t, os.WriteFile(path, []byte("{"), 0o600))
	_, err = ReadEndpoints(dir)
	wantErrorWith(t, err, path, "restart")
}

func TestDefaultDir(t *testing.T) {
	t.Setenv("HOME", "/home/me")
	for state, want := range map[string]string{
		"/state":   "/state/klaxon",
		"":         "/home/me/.local/state/klaxon",
		"relative": "/home/me/.local/state/klaxon",
	} {
		t.Setenv("XDG_STATE_HOME", state)
		if got, err := DefaultDir(); got != want || err != nil {
			t.Errorf("with XDG_STATE_HOME=%q: %q, %v; want %q", state, got, err, want)
		}
	}
}
