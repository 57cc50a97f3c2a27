package stages

import (
	"regexp"
	"testing"

	"pgregory.net/rapid"

	"github.com/baton/baton/internal/store"
	"github.com/baton/baton/internal/testkit"
)

func TestMain(m *testing.M) { testkit.RunSeeded(m) }

func TestEitherIDGivesTheOther(t *testing.T) {
	uuid := regexp.MustCompile(`^wfrun_[0-9a-f]{8}-[0-9a-f]{4}-8[0-9a-f]{3}-8[0-9a-f]{3}-[0-9a-f]{12}$`)
	// These bytes can spell the filler in the wrong place.
	bytes := rapid.SliceOfN(rapid.OneOf(rapid.SampledFrom([]byte{0x80, 0}), rapid.Byte()), 10, 10)
	rapid.Check(t, func(t *rapid.T) {
		run := store.IDEncoding.EncodeToString(bytes.Draw(t, "id"))
		if public := PublicID(run); !uuid.MatchString(public) || RunID(public) != run || RunID(run) != run {
			t.Fatalf("%s gave %s, and that %s", run, public, RunID(public))
		}
	})
	for _, other := range []string{"", "last", "wfrun_", "wfrun_3320c9c5-8b9d-4000-8000-0000ec8b003d"} {
		if got := RunID(other); got != other {
			t.Errorf("%q gave %q", other, got)
		}
	}
}
