// Package follow reads a log file as it grows and is rotated.
package follow

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"klaxon/ingest/internal/retry"
)

const (
	pollInterval = 100 * time.Millisecond
	// markBytes is how much of what was read is kept to recognise it again.
	markBytes = 4 << 10
	// queuedFiles is how many rotations a slow reader may fall behind.
	queuedFiles = 64
)

// Follower reads the files that bear one name, one after the other. Read gives
// io.EOF at the end of each, and Next moves on to its successor.
type Follower struct {
	ctx  context.Context
	path string
	// idle is called before each wait.
	idle func()

	file       *os.File
	position   int64
	head, tail []byte // the first and the last bytes read
	scratch    [markBytes]byte
	// truncated is set once file has lost what was read from it. The rest of
	// that content is then read from copied, if a copy was found.
	truncated bool
	copied    *os.File
	ended     bool

	successors chan *os.File
	successor  *os.File
}

// Start follows file, which the Follower now owns, until ctx ends. Then call Close.
func Start(ctx context.Context, file *os.File, idle func()) (*Follower, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	f := &Follower{ctx: ctx, path: file.Name(), idle: idle, file: file, successors: make(chan *os.File, queuedFiles)}
	go f.watch(info)
	return f, nil
}

// watch opens each new file as it takes the name, so that none is missed while
// the reader is held up.
func (f *Follower) watch(known os.FileInfo) {
	defer close(f.successors)
	for retry.Sleep(f.ctx, pollInterval) {
		if info, err := os.Stat(f.path); err != nil || os.SameFile(info, known) || !info.Mode().IsRegular() {
			continue
		}
		file, err := os.Open(f.path)
		if err != nil {
			continue
		}
		info, err := file.Stat()
		if err != nil || os.SameFile(info, known) {
			_ = file.Close()
			continue
		}
		known = info
		f.successors <- file
	}
}

// Stat describes the file being read.
func (f *Follower) Stat() (os.FileInfo, error) { return f.file.Stat() }

// Read waits for more of the current file.
func (f *Follower) Read(p []byte) (int, error) {
	for replaced := false; !f.ended; {
		if n, err := f.readAvailable(p); n > 0 || err != nil {
			return n, err
		}
		if f.ended = f.truncated || replaced; f.ended {
			break
		}
		// One more round after the writer has moved on catches its last words.
		replaced = f.writerMovedOn()
		f.idle()
		if !retry.Sleep(f.ctx, pollInterval) {
			return 0, f.ctx.Err()
		}
	}
	return 0, io.EOF
}

func (f *Follower) readAvailable(p []byte) (int, error) {
	if !f.truncated {
		n, err := f.file.ReadAt(p, f.position)
		if err != nil && !errors.Is(err, io.EOF) {
			return 0, err
		}
		// Checked after the read, so that a truncation can't slip in between.
		if f.holdsWhatWasRead(f.file) {
			f.remember(p[:n])
			return n, nil
		}
		f.truncated, f.copied = true, f.findCopy()
	}
	if f.copied == nil {
		return 0, nil
	}
	n, err := f.copied.ReadAt(p, f.position)
	f.position += int64(n)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return n, err
}

func (f *Follower) remember(read []byte) {
	f.position += int64(len(read))
	f.head = append(f.head, read[:min(len(read), markBytes-len(f.head))]...)
	f.tail = append(f.tail, read[max(len(read)-markBytes, 0):]...)
	f.tail = f.tail[:copy(f.tail, f.tail[max(len(f.tail)-markBytes, 0):])]
}

// holdsWhatWasRead compares content, because a truncated file may have grown
// past its old size already.
func (f *Follower) holdsWhatWasRead(file *os.File) bool {
	holds := func(mark []byte, at int64) bool {
		n, _ := file.ReadAt(f.scratch[:len(mark)], at)
		return bytes.Equal(f.scratch[:n], mark)
	}
	return holds(f.tail, f.position-int64(len(f.tail))) && holds(f.head, 0)
}

// findCopy looks beside the file for the copy that was made before it was
// truncated. Only the copy has the lines written since the last read.
func (f *Follower) findCopy() (newest *os.File) {
	folder, name := filepath.Split(f.path)
	stem := strings.TrimSuffix(name, filepath.Ext(name))
	entries, _ := os.ReadDir(filepath.Clean(folder))
	var modified time.Time
	for _, entry := range entries {
		if entry.Name() == name || !strings.HasPrefix(entry.Name(), stem) || !entry.Type().IsRegular() {
			continue
		}
		file, err := os.Open(filepath.Join(folder, entry.Name()))
		if err != nil {
			continue
		}
		if info, err := file.Stat(); err == nil && info.ModTime().After(modified) && f.holdsWhatWasRead(file) {
			newest, file, modified = file, newest, info.ModTime()
		}
		closeIfOpen(file)
	}
	return newest
}

// writerMovedOn waits for a successor to have content: after a rename, the
// writer keeps to the old file until it is told to reopen.
func (f *Follower) writerMovedOn() bool {
	if f.successor == nil {
		select {
		case f.successor = <-f.successors:
		default:
		}
	}
	if f.successor == nil {
		return false
	}
	info, err := f.successor.Stat()
	return err != nil || info.Size() > 0 || len(f.successors) > 0
}

// Next starts on the content that follows an io.EOF.
func (f *Follower) Next() {
	if !f.truncated && f.successor != nil {
		closeIfOpen(f.file)
		f.file, f.successor = f.successor, nil
	}
	closeIfOpen(f.copied)
	f.position, f.head, f.tail = 0, f.head[:0], f.tail[:0]
	f.truncated, f.copied, f.ended = false, nil, false
}

// Close closes the files. The context must have ended.
func (f *Follower) Close() {
	for file := range f.successors {
		closeIfOpen(file)
	}
	closeIfOpen(f.file)
	closeIfOpen(f.copied)
	closeIfOpen(f.successor)
}

func closeIfOpen(file *os.File) {
	if file != nil {
		_ = file.Close()
	}
}
