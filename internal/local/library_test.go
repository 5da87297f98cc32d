package local

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha512"
	"encoding/base64"
	"io"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sync/errgroup"
)

const fakeLibrary = "the engine"

// fakeNPM puts an npm on PATH that packs a small package and logs each call.
func fakeNPM(t *testing.T) (pkg enginePackage, callLog string) {
	t.Helper()
	var archive bytes.Buffer
	zipped := gzip.NewWriter(&archive)
	entries := tar.NewWriter(zipped)
	for _, file := range [][2]string{{"package/index.js", "other"}, {"package/libchdb.so", fakeLibrary}} {
		check(t, entries.WriteHeader(&tar.Header{Name: file[0], Size: int64(len(file[1]))}))
		_, err := io.WriteString(entries, file[1])
		check(t, err)
	}
	check(t, entries.Close())
	check(t, zipped.Close())

	bin := installNPM(t, `echo "$1 $2" >>"$0.log"; sleep 0.2; cp "$0.tgz" .`)
	check(t, os.WriteFile(bin+".tgz", archive.Bytes(), 0o600))
	sum := sha512.Sum512(archive.Bytes())
	return enginePackage{name: "engine", integrity: "sha512-" + base64.StdEncoding.EncodeToString(sum[:]), size: int64(archive.Len())}, bin + ".log"
}

func installNPM(t *testing.T, script string) (path string) {
	t.Helper()
	path = filepath.Join(t.TempDir(), "npm")
	check(t, os.WriteFile(path, []byte("#!/bin/sh\n"+script+"\n"), 0o700))
	t.Setenv("PATH", filepath.Dir(path)+":"+os.Getenv("PATH"))
	return path
}

func TestLibraryIsFetchedOnce(t *testing.T) {
	pkg, callLog := fakeNPM(t)
	dir := t.TempDir()
	var fetchers errgroup.Group
	for range 4 {
		fetchers.Go(func() error {
			path, err := cachedLibrary(t.Context(), pkg, dir, io.Discard)
			if content, _ := os.ReadFile(path); string(content) != fakeLibrary {
				t.Errorf("library = %q", content)
			}
			return err
		})
	}
	check(t, fetchers.Wait())
	if calls, _ := os.ReadFile(callLog); string(calls) != "pack engine@"+libraryVersion+"\n" {
		t.Errorf("npm's calls = %q, want one pack", calls)
	}
}

func TestLibraryWithWrongChecksumIsDiscarded(t *testing.T) {
	pkg, _ := fakeNPM(t)
	pkg.integrity = "sha512-other"
	dir := t.TempDir()
	_, err := cachedLibrary(t.Context(), pkg, dir, io.Discard)
	wantErrorWith(t, err, "checksum", "sha512-other")
	if left, _ := os.ReadDir(dir); len(left) != 1 || left[0].Name() != "lock" {
		t.Errorf("the cache holds %v, want only its lock", left)
	}
}

func TestLibraryErrorsNameTheRemedy(t *testing.T) {
	t.Run("npm fails", func(t *testing.T) {
		installNPM(t, "echo registry unreachable >&2; exit 1")
		_, err := cachedLibrary(t.Context(), enginePackages["linux/amd64"], t.TempDir(), io.Discard)
		wantErrorWith(t, err, "registry unreachable", "--clickhouse DSN")
	})
	t.Run("no npm", func(t *testing.T) {
		t.Setenv("PATH", t.TempDir())
		_, err := cachedLibrary(t.Context(), enginePackages["linux/amd64"], t.TempDir(), io.Discard)
		wantErrorWith(t, err, "install Node.js", "--clickhouse DSN")
	})
	t.Run("no pinned checksum", func(t *testing.T) {
		_, err := cachedLibrary(t.Context(), enginePackages["darwin/arm64"], t.TempDir(), io.Discard)
		wantErrorWith(t, err, "npm pack @chdb/lib-darwin-arm64@"+libraryVersion, libraryEnv, "--clickhouse DSN")
	})
}

func TestLibraryFromEnvironment(t *testing.T) {
	dir := t.TempDir()
	library := filepath.Join(dir, libraryName)
	t.Setenv(libraryEnv, library)
	_, err := EngineLibrary(t.Context(), nil)
	wantErrorWith(t, err, libraryEnv, library)

	check(t, os.WriteFile(library, nil, 0o600))
	for _, setting := range []string{library, dir} {
		t.Setenv(libraryEnv, setting)
		if got, err := EngineLibrary(t.Context(), nil); got != library || err != nil {
			t.Errorf("with %s=%s: %q, %v", libraryEnv, setting, got, err)
		}
	}
}
