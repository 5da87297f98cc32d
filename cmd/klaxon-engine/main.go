// Command klaxon-engine loads ClickHouse's engine for a statically linked
// `klaxon local`, which can load no library itself.
package main

import (
	"fmt"
	"os"

	"klaxon/internal/local"
)

func main() {
	local.RunEngineIfChild()
	fmt.Fprintln(os.Stderr, "klaxon-engine is started by `klaxon local`; run that instead")
	os.Exit(2)
}
