// Package process ends whole trees of processes, including those that a killed
// Baton left behind.
//
// Each process that a step starts leads a new session and carries a mark in its
// environment. A tree is every process that has the mark, shares a session with
// one that does, or descends from one of those. Nothing is found by a stored
// process id, which the system may since have given to a stranger.
package process

import (
	"bytes"
	"os"
	"syscall"
	"time"

	"golang.org/x/sync/singleflight"
	"golang.org/x/sys/unix"
)

// MarkVar is the environment variable that holds the mark.
const MarkVar = "BATON_PROCESS_MARK"

const (
	// grace is how long a process has between SIGTERM and SIGKILL.
	grace     = 2 * time.Second
	pollEvery = 10 * time.Millisecond
)

type process struct {
	pid, parent, session int
	mark                 string
}

// End stops the trees whose mark is accepted, and that of the leader, a child of
// this process or zero. It returns when they are gone, or cannot be killed.
func End(leader int, accept func(mark string) bool) {
	sessions := map[int]bool{leader: leader != 0}
	if leader != 0 {
		defer func() { _ = syscall.Kill(-leader, syscall.SIGKILL) }() // even if the table cannot be read
	}
	warned := map[int]bool{}
	for began := time.Now(); time.Since(began) < 2*grace; time.Sleep(pollEvery) {
		tree := find(sessions, accept)
		if len(tree) == 0 {
			return
		}
		for _, pid := range tree {
			// A process that is already gone is the aim, not an error.
			if time.Since(began) >= grace {
				_ = syscall.Kill(pid, syscall.SIGKILL)
			} else if !warned[pid] {
				_ = syscall.Kill(pid, syscall.SIGTERM)
			}
			warned[pid] = true
		}
	}
}

// scans lets the steps of a cancelled fan-out share one reading of the table.
var scans singleflight.Group

// find lists the processes of the trees. It adds their sessions to sessions, so
// that a later call still finds those whose parent has died meanwhile.
func find(sessions map[int]bool, accept func(string) bool) []int {
	shared, _, _ := scans.Do("", func() (any, error) { return table(), nil })
	all, _ := shared.([]process)
	ours, _ := unix.Getsid(0)
	members := map[int]bool{}
	var tree []int
	for grew := true; grew; {
		grew = false
		for _, p := range all {
			if members[p.pid] || p.pid == os.Getpid() || p.session == ours {
				continue
			}
			if sessions[p.session] || members[p.parent] || p.mark != "" && accept(p.mark) {
				members[p.pid], sessions[p.session], grew = true, true, true
				tree = append(tree, p.pid)
			}
		}
	}
	return tree
}

// markIn finds the mark among variables that each end with a zero byte.
func markIn(environment []byte) string {
	for variable := range bytes.SplitSeq(environment, []byte{0}) {
		if mark, ok := bytes.CutPrefix(variable, []byte(MarkVar+"=")); ok {
			return string(mark)
		}
	}
	return ""
}
