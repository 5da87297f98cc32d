package local

import "syscall"

// wakeOnParentDeath resumes a suspended child, so that it sees its lifeline end.
func wakeOnParentDeath(attr *syscall.SysProcAttr) { attr.Pdeathsig = syscall.SIGCONT }
