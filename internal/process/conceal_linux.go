package process

import (
	"bytes"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// Conceal takes a variable out of this process's environment, as its children
// could read that from /proc, and closes its memory to others of the same user. It
// does what the system allows.
func Conceal(name string) {
	_ = os.Unsetenv(name)
	defer func() { _ = unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0) }()

	// /proc shows the block that the process began with, of which Go has made a copy.
	const startField = 50 - 3 // env_start, counted from the field after the program's name
	block, _ := os.ReadFile("/proc/self/environ")
	stat, _ := os.ReadFile("/proc/self/stat")
	fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
	memory, err := os.OpenFile("/proc/self/mem", os.O_WRONLY, 0)
	if err != nil {
		return
	}
	defer memory.Close()
	if len(fields) <= startField {
		return
	}
	at, _ := strconv.ParseInt(string(fields[startField]), 10, 64)
	for variable := range bytes.SplitAfterSeq(block, []byte{0}) {
		if bytes.HasPrefix(variable, []byte(name+"=")) {
			_, _ = memory.WriteAt(make([]byte, len(variable)), at)
		}
		at += int64(len(variable))
	}
}
