package store

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
)

// An owner is this process, as the runs that it advances name it. It holds a
// lock on a file of that name, which the kernel drops however the process ends.
type owner struct {
	dir, id string

	mu   sync.Mutex
	lock *os.File
}

func newOwner(dir string) *owner {
	return &owner{dir: dir, id: fmt.Sprintf("%d-%s", os.Getpid(), rand.Text()[:8])}
}

// appear takes the lock. It must succeed before the id is written anywhere.
func (o *owner) appear() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.lock != nil {
		return nil
	}
	if err := os.MkdirAll(o.dir, 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(filepath.Join(o.dir, o.id), os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return err
	}
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX); err != nil {
		return errors.Join(err, file.Close())
	}
	o.lock = file
	return nil
}

// isAlive reports whether the owner with that id is still there. In doubt it
// says yes, because two owners are worse than none.
func (o *owner) isAlive(id string) bool {
	if id == o.id {
		return true
	}
	file, err := os.Open(filepath.Join(o.dir, id))
	if err != nil {
		return !errors.Is(err, fs.ErrNotExist)
	}
	defer file.Close()
	if syscall.Flock(int(file.Fd()), syscall.LOCK_SH|syscall.LOCK_NB) != nil {
		return true
	}
	// This is only tidying: a missing file means the same.
	_, _ = os.Remove(file.Name()+daemonMark), os.Remove(file.Name())
	return false
}

func (o *owner) close() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.lock == nil {
		return nil
	}
	_ = os.Remove(o.lock.Name() + daemonMark) // only a daemon has one
	return errors.Join(os.Remove(o.lock.Name()), o.lock.Close())
}

// daemonMark ends the name of an empty file, which says that an owner is a daemon.
const daemonMark = ".daemon"

// Serve makes this process known as a daemon, until the store is closed.
func (s *Store) Serve() error {
	if err := s.owner.appear(); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(s.owner.dir, s.owner.id+daemonMark), nil, 0o600)
}

// IsServed reports whether some daemon is at work on the data directory.
func (s *Store) IsServed() bool {
	files, _ := os.ReadDir(s.owner.dir) // it is missing until there has been an owner
	return slices.ContainsFunc(files, func(file fs.DirEntry) bool {
		id, isDaemon := strings.CutSuffix(file.Name(), daemonMark)
		return isDaemon && s.owner.isAlive(id)
	})
}

// InOtherHands returns the error for a run that its owner, or else a daemon, advances.
func (r Run) InOtherHands() *OwnedError { return &OwnedError{Run: r.ID, Owner: r.owner} }

// An OwnedError refuses a claim on a run that a live process is advancing.
type OwnedError struct {
	Run, Owner string
}

func (e *OwnedError) Error() string {
	if e.Owner == "" {
		return fmt.Sprintf("run %s is left to the daemon", e.Run)
	}
	pid, _, _ := strings.Cut(e.Owner, "-")
	return fmt.Sprintf("run %s is being advanced by process %s", e.Run, pid)
}
