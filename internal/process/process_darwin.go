package process

import (
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// Attributes returns those of a process that [End] can stop. With no terminal,
// a program that asks for a password fails instead of hanging.
func Attributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

// table lists the live processes, less those that vanish while it is read.
func table() []process {
	const zombie = 5
	infos, _ := unix.SysctlKinfoProcSlice("kern.proc.all")
	var all []process
	for i := range infos {
		pid := int(infos[i].Proc.P_pid)
		session, err := unix.Getsid(pid)
		if err != nil || pid == 0 || infos[i].Proc.P_stat == zombie {
			continue
		}
		arguments, _ := unix.SysctlRaw("kern.procargs2", pid)
		all = append(all, process{pid: pid, parent: int(infos[i].Eproc.Ppid), session: session, mark: markIn(arguments)})
	}
	return all
}

// Conceal takes a variable out of this process's environment. The system still
// shows it to the same user.
func Conceal(name string) { _ = os.Unsetenv(name) }
