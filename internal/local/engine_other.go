//go:build !linux

package local

import "syscall"

// wakeOnParentDeath leaves it to the kernel, which hangs up on a suspended
// process whose group is orphaned.
func wakeOnParentDeath(*syscall.SysProcAttr) {}
