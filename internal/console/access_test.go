package console

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"

	"klaxon/internal/ops"
)

func ask(handler http.Handler, method, host, path, password string) *httptest.ResponseRecorder {
	request, response := httptest.NewRequest(method, path, nil), httptest.NewRecorder()
	if request.Host = host; password != "" {
		request.SetBasicAuth("anyone", password)
	}
	handler.ServeHTTP(response, request)
	return response
}

func TestAccess(t *testing.T) {
	local := Access{Loopback: true}
	named := Access{Loopback: true, Hosts: []string{"", ":8470", "https://Ops.example.com:8443/klaxon/", "klaxon.test:80"}}
	locked := Access{Password: "open sesame", Hosts: []string{"klaxon.test"}}
	for _, c := range []struct {
		access         Access
		host, password string
		status         int
		mentions       string
	}{
		{local, "localhost:8470", "", 200, ""},
		{local, "127.0.0.1:8470", "", 200, ""},
		{local, "[::1]:8470", "", 200, ""},
		{local, "other.test:8470", "", 403, "--console-host"},
		{local, "localhost.other.test", "", 403, "--console-host"},
		{local, "127.0.0.1.other.test", "", 403, "--console-host"},
		{local, "192.0.2.1", "", 403, "--console-host"},
		{named, "ops.example.com", "", 200, ""},
		{named, "KLAXON.test.:9", "", 200, ""},
		{named, "", "", 403, "--console-host"},
		{named, "example.com", "", 403, "--console-host"},
		{Access{}, "localhost", "", 403, "--console-password"},
		{Access{Hosts: []string{"klaxon.test"}}, "klaxon.test", "guess", 403, "--console-password"},
		{locked, "klaxon.test", "", 401, "--console-password"},
		{locked, "klaxon.test", "open", 401, "--console-password"},
		{locked, "klaxon.test", "open sesame", 200, ""},
		{locked, "192.0.2.1:8470", "open sesame", 200, ""},
		{locked, "other.test", "open sesame", 403, "--console-host"},
		{Access{Loopback: true, Password: "open sesame"}, "localhost", "", 401, "--console-password"},
	} {
		response := ask(New(Options{Access: c.access}), http.MethodGet, c.host, "/static/console.css", c.password)
		if response.Code != c.status || !strings.Contains(response.Body.String(), c.mentions) {
			t.Errorf("%+v: got %d %.100q", c, response.Code, response.Body)
		}
		if asks := response.Header().Get("WWW-Authenticate") != ""; asks != (c.status == http.StatusUnauthorized) {
			t.Errorf("%+v: asks for a password: %t", c, asks)
		}
		if !strings.HasPrefix(response.Header().Get("Content-Security-Policy"), "default-src 'none'") {
			t.Errorf("%+v: no strict Content-Security-Policy", c)
		}
	}
}

func TestProbesStayOpenBesideAClosedConsole(t *testing.T) {
	routes := ops.Routes(prometheus.NewRegistry(), func() error { return nil }, false)
	routes.Handle("/", New(Options{}))
	for path, want := range map[string]int{"/metrics": 200, "/healthz": 200, "/readyz": 200, "/": 403, "/events": 403, "/alerts/a": 403} {
		if got := ask(routes, http.MethodGet, "other.test", path, "").Code; got != want {
			t.Errorf("%s: status %d, want %d", path, got, want)
		}
	}
}

func TestOnlyReadingIsAllowed(t *testing.T) {
	if got := ask(New(Options{Access: Access{Loopback: true}}), http.MethodPost, "localhost", "/events", "").Code; got != http.StatusMethodNotAllowed {
		t.Errorf("POST: status %d", got)
	}
}
