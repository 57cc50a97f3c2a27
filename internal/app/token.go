package app

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/baton/baton/internal/secret"
)

// Token returns the API's token: the one in the environment, or else the one in a
// file of the data directory, which is made on first use. From now on runs mask it.
func (a *App) Token(ctx context.Context) (token, file string, err error) {
	if a.token != "" {
		return a.token, "", nil
	}
	if _, err := a.Store(ctx); err != nil {
		return "", "", err
	}
	home, _ := a.home()
	file = filepath.Join(home, "token")
	if err := secret.WriteFile(file, rand.Text()+"\n"); err != nil && !errors.Is(err, fs.ErrExist) {
		return "", "", err
	}
	text, err := os.ReadFile(file)
	if token = strings.TrimSpace(string(text)); err == nil && token == "" {
		err = fmt.Errorf("%s is empty: remove it to get a new token", file)
	}
	a.secrets = append(a.secrets, token)
	return token, file, err
}
