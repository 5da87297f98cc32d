package local

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"syscall"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/segmentio/kafka-go"
)

const (
	stackProcessEnv = "_KLAXON_TEST_STACK_DIR"
	ownServerDSN    = "clickhouse://me@127.0.0.1:1" // never dialled
)

// serveStack stands in for `klaxon local` until it is killed or stdin closes.
func serveStack(dir string) {
	stack, err := Start(context.Background(), Options{Dir: dir})
	if err == nil {
		err = WriteEndpoints(dir, stack.Endpoints)
	}
	if err != nil {
		log.Fatal(err)
	}
	_, _ = io.Copy(io.Discard, os.Stdin)
	os.Exit(0)
}

func startStackProcess(t *testing.T, dir string) (endpoints Endpoints, kill func()) {
	t.Helper()
	_, err := EngineLibrary(t.Context(), os.Stderr)
	check(t, err)
	cmd := exec.Command(os.Args[0])
	cmd.Env = append(os.Environ(), stackProcessEnv+"="+dir)
	cmd.Stderr = os.Stderr
	_, err = cmd.StdinPipe()
	check(t, err)
	check(t, cmd.Start())
	kill = func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	}
	t.Cleanup(kill)
	eventually(t, "the stack is ready", func() bool {
		endpoints, err = ReadEndpoints(dir)
		return err == nil
	})
	return endpoints, kill
}

func newStack(t *testing.T, options Options) *Stack {
	t.Helper()
	stack, err := Start(t.Context(), options)
	check(t, err)
	t.Cleanup(func() { check(t, stack.Close()) })
	return stack
}

func enginePID(t *testing.T, dir string) int {
	t.Helper()
	status, err := os.ReadFile(filepath.Join(dir, "clickhouse", "data", "status"))
	check(t, err)
	pid, err := strconv.Atoi(string(regexp.MustCompile(`\d+`).Find(status)))
	check(t, err)
	return pid
}

// addRecords stores one more record in each server, which must then hold want.
func addRecords(t *testing.T, endpoints Endpoints, want int) {
	t.Helper()
	db := openClickHouse(t, endpoints.ClickHouse)
	execSQL(t, db, "CREATE DATABASE IF NOT EXISTS d", "CREATE TABLE IF NOT EXISTS d.t (n Int32) ENGINE = MergeTree ORDER BY n", "INSERT INTO d.t SELECT 1")
	if rows := queryInt(t, db, "SELECT count() FROM d.t"); rows != want {
		t.Errorf("ClickHouse holds %d rows, want %d", rows, want)
	}

	broker, err := kafka.DialLeader(t.Context(), "tcp", endpoints.Kafka, endpoints.Topic, 7)
	check(t, err)
	defer broker.Close()
	partitions, err := broker.ReadPartitions(endpoints.Topic)
	check(t, err)
	if len(partitions) != 8 {
		t.Errorf("the topic has %d partitions, want 8", len(partitions))
	}
	_, err = broker.WriteMessages(kafka.Message{Value: []byte(strconv.Itoa(want))})
	check(t, err)
	for n := 1; n <= want; n++ {
		message, err := broker.ReadMessage(1 << 20)
		check(t, err)
		if string(message.Value) != strconv.Itoa(n) {
			t.Fatalf("Kafka message %d is %q", n, message.Value)
		}
	}

	conn, err := nats.Connect(endpoints.NATS)
	check(t, err)
	defer conn.Close()
	js, err := jetstream.New(conn)
	check(t, err)
	stream, err := js.CreateOrUpdateStream(t.Context(), jetstream.StreamConfig{Name: "S"})
	check(t, err)
	_, err = js.Publish(t.Context(), "S", nil)
	check(t, err)
	info, err := stream.Info(t.Context())
	check(t, err)
	if info.State.Msgs != uint64(want) {
		t.Errorf("NATS holds %d messages, want %d", info.State.Msgs, want)
	}
}

func TestDataSurvivesKillAndRestart(t *testing.T) {
	dir := t.TempDir()
	killed, kill := startStackProcess(t, dir)
	addRecords(t, killed, 1)
	kill()

	for want := 2; want <= 3; want++ {
		stack := newStack(t, Options{Dir: dir})
		if _, err := ReadEndpoints(dir); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("the previous run's endpoints are still there (error %v)", err)
		}
		addRecords(t, stack.Endpoints, want)
		check(t, stack.Close())
		check(t, stack.Err())
	}
}

func TestEngineEndsWithKilledParent(t *testing.T) {
	for state, signal := range map[string]syscall.Signal{"running": syscall.SIGCONT, "suspended": syscall.SIGSTOP} {
		t.Run(state, func(t *testing.T) {
			dir := t.TempDir()
			_, kill := startStackProcess(t, dir)
			engineDir := filepath.Join(dir, "clickhouse")
			if !engineRuns(engineDir) {
				t.Fatal("the engine does not hold its lock")
			}
			check(t, syscall.Kill(enginePID(t, dir), signal))
			kill()
			eventually(t, "the engine is gone", func() bool { return !engineRuns(engineDir) })
		})
	}
}

func TestStackReportsEngineDeath(t *testing.T) {
	dir := t.TempDir()
	stack := newStack(t, Options{Dir: dir})
	check(t, stack.Err())
	check(t, syscall.Kill(enginePID(t, dir), syscall.SIGKILL))
	<-stack.Done()
	wantErrorWith(t, stack.Err(), "ClickHouse stopped", "killed", engineLogFile)
}

func TestSecondStackOnOneFolderIsRefused(t *testing.T) {
	options := Options{Dir: t.TempDir(), ClickHouseDSN: ownServerDSN}
	first := newStack(t, options)
	check(t, WriteEndpoints(options.Dir, first.Endpoints))

	_, err := Start(t.Context(), options)
	wantErrorWith(t, err, options.Dir, "in use", strconv.Itoa(os.Getpid()), "--data")
	_, err = ReadEndpoints(options.Dir)
	check(t, err)

	check(t, first.Close())
	if _, err := ReadEndpoints(options.Dir); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the endpoints outlived Close (error %v)", err)
	}
}

func TestStacksOnTwoFoldersCoexist(t *testing.T) {
	first, second := newStack(t, Options{Dir: t.TempDir()}), newStack(t, Options{Dir: t.TempDir()})
	addRecords(t, first.Endpoints, 1)
	addRecords(t, second.Endpoints, 1)
}

func TestOwnServerNeedsNoEngine(t *testing.T) {
	t.Setenv(libraryEnv, filepath.Join(t.TempDir(), "missing"))
	stack := newStack(t, Options{Dir: t.TempDir(), ClickHouseDSN: ownServerDSN})
	if got := stack.Endpoints; got.ClickHouse != ownServerDSN || got.ClickHouseHTTP != "" {
		t.Errorf("endpoints = %+v", got)
	}
}

func TestFailedStartUnlocksTheFolder(t *testing.T) {
	options := Options{Dir: t.TempDir(), ClickHouseDSN: ownServerDSN}
	obstacle := filepath.Join(options.Dir, "nats")
	check(t, os.WriteFile(obstacle, nil, 0o600))
	_, err := Start(t.Context(), options)
	wantErrorWith(t, err, "start NATS", obstacle)

	check(t, os.Remove(obstacle))
	newStack(t, options)
}
