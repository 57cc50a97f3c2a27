package secret_test

import (
	"testing"

	"github.com/baton/baton/internal/secret"
)

func TestOtherProgramsEscapesAreMasked(t *testing.T) {
	masker := secret.NewMasker("made/up+key 12=")
	for _, text := range []string{`made\/up+key 12=`, `made/up\u002Bkey 12=`, "made%2Fup%2Bkey%2012%3D"} {
		if got := masker.Text(text); got != secret.Mask {
			t.Errorf("%s became %s", text, got)
		}
	}
}
