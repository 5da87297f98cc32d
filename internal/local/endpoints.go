package local

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

const endpointsFile = "endpoints.json"

// Endpoints tells other commands where a running stack listens.
type Endpoints struct {
	Kafka          string `json:"kafka"` // host:port
	Topic          string `json:"topic"`
	ClickHouse     string `json:"clickhouse"`      // DSN, with credentials
	ClickHouseHTTP string `json:"clickhouse_http"` // URL, with credentials; empty for the user's own server
	NATS           string `json:"nats"`            // URL
	Console        string `json:"console"`         // URL; the command that serves it fills it in
}

// DefaultDir returns the data folder used without --data: klaxon in the XDG state folder.
func DefaultDir() (string, error) {
	// The XDG specification says to ignore a relative path.
	if state := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(state) {
		return filepath.Join(state, "klaxon"), nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("find the default data folder: %w; name one with --data DIR", err)
	}
	return filepath.Join(home, ".local", "state", "klaxon"), nil
}

// WriteEndpoints announces that the stack in dir is ready. The file appears
// whole, and only its owner can read it.
func WriteEndpoints(dir string, endpoints Endpoints) error {
	content, err := json.MarshalIndent(endpoints, "", "  ")
	if err == nil {
		err = writePrivateFile(filepath.Join(dir, endpointsFile), append(content, '\n'))
	}
	if err != nil {
		return fmt.Errorf("write %s: %w", endpointsFile, err)
	}
	return nil
}

// ReadEndpoints returns what WriteEndpoints wrote. If no stack is ready in dir,
// the error wraps fs.ErrNotExist.
func ReadEndpoints(dir string) (Endpoints, error) {
	path := filepath.Join(dir, endpointsFile)
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return Endpoints{}, fmt.Errorf("find the local stack: %w; start `klaxon local` or correct --data", err)
	}
	if err != nil {
		return Endpoints{}, fmt.Errorf("find the local stack: %w", err)
	}
	var endpoints Endpoints
	if err := json.Unmarshal(content, &endpoints); err != nil {
		return Endpoints{}, fmt.Errorf("read %s: %w; restart `klaxon local` to rewrite it", path, err)
	}
	return endpoints, nil
}

func removeEndpoints(dir string) error {
	if err := os.Remove(filepath.Join(dir, endpointsFile)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
