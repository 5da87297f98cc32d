package envelope

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

// maxInflatedBytes bounds what one message may decompress to. CloudWatch
// sends a few megabytes at most.
const maxInflatedBytes = 32 << 20

const gzipMagic, zstdMagic = "\x1f\x8b", "\x28\xb5\x2f\xfd"

var errInflatesTooFar = fmt.Errorf("message decompresses to more than %d MiB", maxInflatedBytes>>20)

type inflater struct {
	source strings.Reader
	gzip   gzip.Reader
	zstd   *zstd.Decoder
}

func isCompressed(data string) bool {
	return strings.HasPrefix(data, gzipMagic) || strings.HasPrefix(data, zstdMagic)
}

func (f *inflater) open(data string) (_ io.Reader, err error) {
	f.source.Reset(data)
	if strings.HasPrefix(data, gzipMagic) {
		return &f.gzip, f.gzip.Reset(&f.source)
	}
	if f.zstd == nil {
		// With one decoder it runs on the caller's goroutine and needs no Close.
		f.zstd, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxInflatedBytes))
		if err != nil {
			return nil, err
		}
	}
	return f.zstd, f.zstd.Reset(&f.source)
}

func (u *Unwrapper) inflate(data string) (string, error) {
	const step = 64 << 10
	mark := u.arena.Mark()
	reader, err := u.open(data)
	for err == nil && u.inflated <= maxInflatedBytes {
		buf := slices.Grow(u.arena.Buf, step)
		var n int
		n, err = reader.Read(buf[len(buf) : len(buf)+step])
		u.arena.Buf, u.inflated = buf[:len(buf)+n], u.inflated+n
	}
	if u.inflated <= maxInflatedBytes && errors.Is(err, io.EOF) {
		return u.arena.Since(mark), nil
	}
	u.arena.Buf = u.arena.Buf[:mark]
	if u.inflated > maxInflatedBytes {
		return "", errInflatesTooFar
	}
	return "", fmt.Errorf("compressed message is damaged: %w", err)
}
