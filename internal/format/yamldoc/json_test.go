package yamldoc_test

import (
	"testing"

	"github.com/baton/baton/internal/diag"
	"github.com/baton/baton/internal/format/yamldoc"
	"github.com/baton/baton/internal/program"
)

func TestJSONAsPythonWritesIt(t *testing.T) {
	var problems diag.List
	root := yamldoc.Parse("a.json", []byte(`{"a": "\ud83d\ude00 \u00e9 \\ud83d\\ude00 \/"}`), program.DefaultLimits(), &problems)
	if len(problems) > 0 || root.Get("a").Text != `😀 é \ud83d\ude00 /` {
		t.Errorf("got %v, with %v", root.Get("a"), problems)
	}
}
