package testenv

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"
	"syscall"
)

const loopback = "127.0.0.1"

func loopbackAddr(port int) string { return net.JoinHostPort(loopback, strconv.Itoa(port)) }

// A lifeline is a pipe that nothing is written to. Its reader sees the end when
// this process dies, even by a panic or SIGKILL, which skip all cleanup.
//
// startOnLifeline runs a shell script in a process group of its own, with a
// lifeline on descriptor 3, and returns the end that must be kept open.
func startOnLifeline(shell *exec.Cmd) (*os.File, error) {
	reader, lifeline, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	shell.ExtraFiles = []*os.File{reader}
	shell.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := shell.Start(); err != nil {
		_ = lifeline.Close()
		return nil, err
	}
	return lifeline, nil
}

// tetheredProcess is a program that cannot outlive this process.
type tetheredProcess struct {
	process *os.Process
	exited  chan struct{}
}

func startTethered(log *os.File, command ...string) (*tetheredProcess, error) {
	const script = `(read -r _ <&3; kill -KILL 0) & exec "$@"`
	cmd := exec.Command("/bin/sh", append([]string{"-c", script, "sh"}, command...)...)
	cmd.Stdout, cmd.Stderr = log, log
	lifeline, err := startOnLifeline(cmd)
	if err != nil {
		return nil, err
	}
	p := &tetheredProcess{process: cmd.Process, exited: make(chan struct{})}
	go func() {
		defer close(p.exited)
		_ = cmd.Wait()
		_ = lifeline.Close()
	}()
	return p, nil
}

func (p *tetheredProcess) kill() {
	_ = p.process.Kill() // fails only if it is gone already
	<-p.exited
}

// tempRoot is a folder that is deleted shortly after this process ends.
var tempRoot = sync.OnceValues(func() (string, error) {
	root, err := os.MkdirTemp("", "klaxon-testenv-")
	if err != nil {
		return "", err
	}
	// The pause lets the servers stop writing.
	janitor := exec.Command("/bin/sh", "-c", `read -r _ <&3; sleep 2; rm -rf "$1"`, "sh", root)
	lifeline, err := startOnLifeline(janitor)
	if err != nil {
		return "", err
	}
	go func() {
		_ = janitor.Wait()
		_ = lifeline.Close()
	}()
	return filepath.Abs(root)
})

func tempDir(name string) (string, error) {
	root, err := tempRoot()
	if err != nil {
		return "", err
	}
	return os.MkdirTemp(root, name+"-")
}
