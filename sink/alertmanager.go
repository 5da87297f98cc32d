package sink

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"klaxon/schemas"
)

// AlertmanagerRefresh is how often firing alerts must be sent again.
// Alertmanager resolves one after four refreshes are missed.
const AlertmanagerRefresh = time.Minute

// Alertmanager sends alerts to Alertmanager's v2 API. It is not safe for
// concurrent use.
type Alertmanager struct {
	endpoint *url.URL
	// firing has what was last sent of each firing alert. Alertmanager tells
	// alerts apart by their labels, so a rise in severity must end the old one.
	firing map[string]postedAlert
}

type postedAlert struct {
	Labels       map[string]string `json:"labels"`
	Annotations  map[string]string `json:"annotations"`
	StartsAt     time.Time         `json:"startsAt"`
	EndsAt       time.Time         `json:"endsAt"`
	GeneratorURL string            `json:"generatorURL,omitempty"`
}

// NewAlertmanager takes the base URL, which may hold a user and a password.
func NewAlertmanager(baseURL string) (*Alertmanager, error) {
	base, err := url.Parse(baseURL)
	if err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https" {
		return nil, configError(errors.New("--alertmanager: not an HTTP URL; want http://HOST:9093"))
	}
	return &Alertmanager{endpoint: base.JoinPath("api/v2/alerts"), firing: map[string]postedAlert{}}, nil
}

// Host identifies the server.
func (m *Alertmanager) Host() string { return m.endpoint.Host }

// Send posts changed or refreshed alerts. Sending one again does no harm.
func (m *Alertmanager) Send(ctx context.Context, alerts []schemas.Alert) error {
	now := time.Now()
	firing := maps.Clone(m.firing)
	var posts []postedAlert
	for i := range alerts {
		alert := &alerts[i]
		post := asPosted(alert, now)
		if old, known := firing[alert.ID]; known && !maps.Equal(old.Labels, post.Labels) {
			old.EndsAt = now
			posts = append(posts, old)
		}
		if posts, firing[alert.ID] = append(posts, post), post; alert.State == schemas.Resolved {
			delete(firing, alert.ID)
		}
	}
	for some := range slices.Chunk(posts, 200) {
		if err := m.post(ctx, some); err != nil {
			return fmt.Errorf("send alerts to Alertmanager at %s: %w; start it or correct --alertmanager", m.endpoint.Host, err)
		}
	}
	m.firing = firing
	return nil
}

func asPosted(a *schemas.Alert, now time.Time) postedAlert {
	post := postedAlert{
		Labels: map[string]string{"alertname": a.Kind, "kind": a.Kind, "severity": string(a.Severity), "cluster": a.Cluster, "subject": a.Subject, "id": a.ID},
		Annotations: map[string]string{
			"summary": a.Summary, "description": a.LikelyCause + " " + a.NextStep, "likely_cause": a.LikelyCause, "next_step": a.NextStep,
			"nodes": strings.Join(a.Nodes, ", "), "clusters": strings.Join(a.Clusters, ", "), "count": strconv.FormatUint(a.Count, 10),
			"evidence": strings.Join(a.Evidence, "\n"), "query": a.Query, "caused_by": a.CausedBy,
		},
		StartsAt: a.FirstSeen, EndsAt: now.Add(4 * AlertmanagerRefresh), GeneratorURL: a.URL,
	}
	for _, set := range []map[string]string{post.Labels, post.Annotations} {
		maps.DeleteFunc(set, func(_, value string) bool { return value == "" })
	}
	if post.StartsAt.After(now) { // a node's clock is ahead
		post.StartsAt = now
	}
	if a.State == schemas.Resolved {
		post.EndsAt = now
	}
	return post
}

func (m *Alertmanager) post(ctx context.Context, alerts []postedAlert) error {
	body, err := json.Marshal(alerts)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, m.endpoint.String(), bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return errors.Unwrap(err) // less the URL
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		reason, _ := io.ReadAll(io.LimitReader(response.Body, 200))
		return fmt.Errorf("%s: %q", response.Status, bytes.TrimSpace(reason))
	}
	return nil
}
