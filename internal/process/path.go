package process

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
)

// LookPath finds a program that is to run in dir, on its own PATH, which may not
// be Baton's. A name with a slash is returned as it is.
func LookPath(name, searchPath, dir string) (string, error) {
	if strings.Contains(name, "/") {
		return name, nil
	}
	for _, entry := range filepath.SplitList(searchPath) {
		if !filepath.IsAbs(entry) {
			entry = filepath.Join(dir, entry)
		}
		if path, err := exec.LookPath(filepath.Join(entry, name)); err == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf("the program %q is not on PATH", name)
}
