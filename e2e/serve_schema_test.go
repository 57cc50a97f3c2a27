package e2e

import (
	"flag"
	"fmt"
	"net/http"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/baton/baton/internal/testkit"
)

var (
	fuzzSeed   = flag.String("schemathesis.seed", "1", "the seed of the requests that Schemathesis makes up")
	fuzzBounds = flag.String("schemathesis.bounds", "--phases fuzzing --max-examples 12", "its flags for how far it goes")
)

// fuzzSettings steer most requests to things that exist.
const fuzzSettings = `
[dictionaries]
runs.values = [%s]
hooks.values = [%q]
files.values = [%q]
numbers.values = [1, 2, 3]
refs.values = ["1", "2", "3"]
workflows.values = ["echo", "sign", "paid", "ask", "stored:1", "stored:2", "stored:3"]
events.values = ["invoice.paid"]

[[operations]]
include-path-regex = "^/api/v1/runs"
parameters."path.id" = { dictionary = "runs", probability = 0.8 }
parameters."body.workflow" = { dictionary = "workflows", probability = 0.8 }
parameters."body.event" = { dictionary = "events", probability = 0.8 }

[[operations]]
include-path-regex = "^/api/v1/workflows"
parameters."path.id" = { dictionary = "workflows", probability = 0.8 }

[[operations]]
include-path-regex = "^/api/(workflows|agents|roles|transfer)"
exclude-name-regex = "^DELETE /api/[a-z]+/[^/]+$"
parameters."path.token" = { dictionary = "hooks", probability = 0.8 }
parameters."body.content" = { dictionary = "files", probability = 0.7 }
parameters."path.id" = { dictionary = "numbers", probability = 0.7 }
parameters."path.ref" = { dictionary = "refs", probability = 0.7 }
parameters."path.attempt_id" = { dictionary = "numbers", probability = 0.7 }
`

func TestServeFitsItsDocument(t *testing.T) {
	t.Parallel()
	schemathesis := testkit.Need(t, "schemathesis")
	u, model := servingUser(t, func(testkit.Request) testkit.Reply { return testkit.Reply{Text: "Done. PASS"} })
	u.write("go", "")
	// Whichever model a request names, the call stays here.
	d := u.with("ANTHROPIC_BASE_URL="+model.URL, "OLLAMA_HOST="+model.URL).serve()
	for _, steps := range []string{`{"kind":"inline","task":"Write."}`, `{"kind":"inline","task":"Write."},{"kind":"approval"}`, ``} {
		d.call(t, http.StatusCreated, "POST /api/workflows", `{"name":"Seeded","steps":[`+steps+`]}`)
	}
	var runs []string
	for _, run := range [][2]string{
		{"echo", "completed"}, {"ask", "completed"}, {"sign", "waiting"}, {"paid", "waiting"}, {"stored:1", "completed"}, {"stored:2", "waiting"},
	} {
		runs = append(runs, `"`+d.beginAndAwait(t, run[0], run[1])+`"`)
	}
	hook := d.call(t, http.StatusOK, "POST /api/workflows/1/webhook", "").at("webhook_token")
	u.write("schemathesis.toml", fmt.Sprintf(fuzzSettings, strings.Join(runs, ", "), hook, servedPipeline))

	// The settings come last, since one of them turns most other operations away.
	for _, filter := range []string{"--exclude-path", "--include-path"} {
		cmd := exec.CommandContext(t.Context(), schemathesis, append([]string{
			"run", d.url + "/openapi.json", "--header", "Authorization: Bearer " + apiToken, "--seed", *fuzzSeed, "--no-color",
			"--checks", "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance",
			"--suppress-health-check", "all", "--warnings", "off", "--generation-database", "none",
			"--exclude-path-regex", "^/api/events$|/follow$", filter, "/api/settings",
		}, strings.Fields(*fuzzBounds)...)...)
		cmd.Dir, cmd.Env = u.dir, baseEnv(t.TempDir())
		report, err := cmd.CombinedOutput()
		if t.Logf("%s", report); err != nil {
			t.Errorf("schemathesis: %v", err)
		}
	}
	if d.signal(syscall.SIGTERM); d.wait() != 0 || strings.Contains(d.stderr.String(), "level=ERROR") {
		t.Errorf("the daemon logged an error, or ended with status %d", d.wait())
	}
}
