//go:build !static

package local

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"syscall"

	"github.com/ebitengine/purego"
)

// engineProgram returns the program that loads libchdb: this one.
func engineProgram() (string, error) { return os.Executable() }

func runClickHouseLocal(library string, args ...string) error {
	handle, err := purego.Dlopen(library, purego.RTLD_NOW|purego.RTLD_LOCAL)
	if err != nil {
		return fmt.Errorf("load the engine: %w; correct %s or delete that file, or %s", err, libraryEnv, useOwnServer)
	}
	var (
		setSignalHandlersEnabled func(enabled int32)
		queryCmdline             func(argc int32, argv **byte) (result uintptr)
		resultError              func(result uintptr) string
	)
	if err := errors.Join(
		bind(&setSignalHandlersEnabled, handle, "chdb_set_signal_handlers_enabled"),
		bind(&queryCmdline, handle, "chdb_query_cmdline"),
		bind(&resultError, handle, "chdb_result_error"),
	); err != nil {
		return fmt.Errorf("%s is not libchdb %s or later: %w; correct %s", library, libraryVersion, err, libraryEnv)
	}

	argv, err := syscall.SlicePtrFromStrings(append([]string{"clickhouse"}, args...))
	if err != nil {
		return err
	}
	setSignalHandlersEnabled(0) // they would displace the Go runtime's
	result := queryCmdline(int32(len(argv)-1), &argv[0])
	runtime.KeepAlive(argv)
	if result != 0 {
		if message := resultError(result); message != "" {
			return errors.New(message)
		}
	}
	return nil
}

func bind[Func any](function *Func, library uintptr, symbol string) error {
	address, err := purego.Dlsym(library, symbol)
	if err != nil {
		return err
	}
	purego.RegisterFunc(function, address)
	return nil
}
