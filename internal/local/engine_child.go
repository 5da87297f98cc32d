package local

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"
)

const (
	// engineChildEnv marks the child process and holds the library's path.
	engineChildEnv = "_KLAXON_ENGINE_CHILD"

	// The child's ends of two pipes.
	readyFD    = 3 // it writes a byte once it listens
	lifelineFD = 4 // it stops once the parent's end closes

	// engineStopGrace outlasts the five seconds the engine gives open connections.
	engineStopGrace = 10 * time.Second
)

// RunEngineIfChild turns a process that StartEngine started into the ClickHouse
// engine and never returns; in any other it does nothing. Call it first in main
// and TestMain.
func RunEngineIfChild() {
	library := os.Getenv(engineChildEnv)
	if library == "" {
		return
	}
	if err := serveEngine(library); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

// serveEngine runs clickhouse-local in the current folder until told to stop.
//
// clickhouse-local listens only until it runs out of input, so its last script
// is a FIFO that stays open. Unlike an endless query, that takes no CPU, stays
// out of system.processes and is safe from KILL QUERY.
func serveEngine(library string) error {
	stop := stopRequests()
	go func() {
		<-stop
		time.Sleep(engineStopGrace)
		os.Exit(1)
	}()
	terminal, err := attachTerminal()
	if err != nil {
		return fmt.Errorf("give the engine a pseudo-terminal: %w", err)
	}

	// Not in the data folder, whose file system may have no FIFOs.
	fifoDir, err := os.MkdirTemp("", "klaxon-engine-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(fifoDir)
	fifo := filepath.Join(fifoDir, "keepalive.sql")
	if err := syscall.Mkfifo(fifo, 0o600); err != nil {
		return fmt.Errorf("create %s: %w", fifo, err)
	}
	go func() {
		// This blocks until the engine has run its first script.
		keepalive, _ := os.OpenFile(fifo, os.O_WRONLY, 0)
		_ = os.RemoveAll(fifoDir)
		if listening := os.Remove(engineListeningFile) == nil; listening {
			_, _ = os.NewFile(readyFD, "ready").Write([]byte{1})
			<-stop
		}
		_ = terminal.Close()
		_ = keepalive.Close()
	}()

	return runClickHouseLocal(library, "--config-file="+engineConfigFile, "--queries-file", engineListenFile, fifo,
		"--interactive", "--history_file="+os.DevNull, "--disable_suggestion", "--progress=off", "--progress-table=off")
}

// attachTerminal makes stdin a terminal and returns its other end.
//
// Unless it is interactive, clickhouse-local aborts on any error in a
// connection, such as a wrong password (ClickHouse/ClickHouse#115666).
func attachTerminal() (io.Closer, error) {
	terminal, device, err := pty.Open()
	if err != nil {
		return nil, err
	}
	defer device.Close()
	return terminal, unix.Dup2(int(device.Fd()), syscall.Stdin)
}

// stopRequests returns a channel that closes on SIGTERM or at the end of the
// lifeline, which the kernel delivers however the parent dies.
func stopRequests() <-chan struct{} {
	stop, requestStop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	go func() {
		defer requestStop()
		_, _ = io.Copy(io.Discard, os.NewFile(lifelineFD, "lifeline"))
	}()
	return stop.Done()
}
