package process

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"syscall"
)

// Attributes returns those of a process that [End] can stop. With no terminal,
// a program that asks for a password fails instead of hanging.
func Attributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL}
}

// table lists the live processes, less those that vanish while it is read.
func table() []process {
	entries, _ := os.ReadDir("/proc")
	var all []process
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		stat, _ := os.ReadFile("/proc/" + entry.Name() + "/stat")
		p := process{pid: pid}
		var state string
		var group int
		// The fields follow the program's name, which may hold any character.
		_, err = fmt.Sscan(string(stat[bytes.LastIndexByte(stat, ')')+1:]), &state, &p.parent, &group, &p.session)
		if err != nil || state == "Z" || p.session == 0 {
			continue
		}
		environment, _ := os.ReadFile("/proc/" + entry.Name() + "/environ")
		p.mark = markIn(environment)
		all = append(all, p)
	}
	return all
}
