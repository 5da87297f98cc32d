//go:build static

package local

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// A program that can load a library is dynamically linked, so a static build
// leaves that to cmd/klaxon-engine.
const engineProgramName = "klaxon-engine"

// engineProgram returns the program that loads libchdb: the one beside this
// one, or else on PATH.
func engineProgram() (string, error) {
	self, err := os.Executable()
	if err == nil {
		self, err = filepath.EvalSymlinks(self)
	}
	if err != nil {
		return "", err
	}
	for _, candidate := range []string{filepath.Join(filepath.Dir(self), engineProgramName), engineProgramName} {
		if path, err := exec.LookPath(candidate); err == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf("%s is neither beside %s nor on PATH; copy it from the release's archive, or %s", engineProgramName, self, useOwnServer)
}

func runClickHouseLocal(string, ...string) error {
	return errors.New("this program can't load the engine; build " + engineProgramName + " without the tag static")
}
