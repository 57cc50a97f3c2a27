package e2e

import (
	"io"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/baton/baton/internal/app"
	"github.com/baton/baton/internal/journal"
	"github.com/baton/baton/internal/testkit"
	"github.com/baton/baton/internal/value"
)

// releaseUser has the example, with more appended, in a repository of two commits.
func releaseUser(t *testing.T, more string) *user {
	git := testkit.Need(t, "git")
	example, err := os.ReadFile("../examples/release-notes.yaml")
	if err != nil {
		t.Fatal(err)
	}
	u := newUser(t)
	u.env = append(u.env, "GIT_CONFIG_NOSYSTEM=1")
	u.write("w.yaml", string(example)+more)
	u.write("search.txt", "one\ntwo\n")
	for _, args := range [][]string{{"init"}, {"commit", "--allow-empty", "-m", "Начало {{.x}}"}, {"add", "search.txt"}, {"commit", "-m", "Add search"}} {
		cmd := exec.Command(git, append([]string{"-c", "user.name=Ada", "-c", "user.email=ada@example.test"}, args...)...)
		cmd.Dir, cmd.Env = u.dir, u.env
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("git %v: %v\n%s", args, err, out)
		}
	}
	return u
}

func expectReleaseNotes(t *testing.T, r *app.Report, summary string, calls int64) {
	t.Helper()
	want := "# Release notes\n\n" + summary + "## Changes\n\n- Add search (HASH): 1 file changed, 2 insertions(+)\n- Начало {{.x}} (HASH)"
	got := regexp.MustCompile(`\([0-9a-f]{7,}\)`).ReplaceAllString(value.Text(value.Get(r.Outputs, "notes")), "(HASH)")
	if strings.TrimSpace(got) != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
	if want := (journal.Usage{Calls: calls, InputTokens: 100 * calls, OutputTokens: 10 * calls}); tokensOf(r.Usage) != want {
		t.Errorf("usage is %+v, want %+v", r.Usage, want)
	}
}

// aimockJournal returns the requests for a path. Each body has been converted
// to the form of Chat Completions, which loses the other APIs' schemas.
func aimockJournal(t *testing.T, url, path string) []modelCall {
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url+"/__aimock/journal", nil)
	if err != nil {
		t.Fatal(err)
	}
	request.Header.Set("Authorization", "Bearer "+modelKey)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	var entries []struct {
		Path string
		Body any
	}
	if err := value.Decode(text, &entries); err != nil {
		t.Fatalf("%v: %s", err, text)
	}
	var calls []modelCall
	for _, entry := range entries {
		if entry.Path == path {
			calls = append(calls, modelCall{body: entry.Body})
		}
	}
	return calls
}

func TestReleaseNotesWithoutAModel(t *testing.T) {
	t.Parallel()
	expectReleaseNotes(t, releaseUser(t, "").run(0, "run", "w.yaml"), "", 0)
}

func TestReleaseNotesAgainstAimock(t *testing.T) {
	t.Parallel()
	url := testkit.Aimock(t, "testdata/agent/release-notes.json", modelKey)
	for _, c := range []struct{ name, path, flag, more string }{
		{"messages", "/v1/messages", "--model=anthropic/sober", ""},
		{"chat", "/v1/chat/completions", "--model=openai/sober", ""},
		{"responses", "/v1/responses", "--runtime=mock", `
runtimes:
  mock: { use: openai, api: responses, models: { default: sober } }`},
	} {
		t.Run(c.name, func(t *testing.T) {
			u := releaseUser(t, c.more)
			u.env = append(u.env, "ANTHROPIC_BASE_URL="+url, "ANTHROPIC_API_KEY="+modelKey, "OPENAI_BASE_URL="+url+"/v1", "OPENAI_API_KEY="+modelKey)
			expectReleaseNotes(t, u.run(0, "run", "w.yaml", c.flag), "Adds search.\n\n", 2)
			calls := aimockJournal(t, url, c.path)
			if len(calls) != 2 {
				t.Fatalf("got the requests %v", calls)
			}
			for i, field := range []string{"text", "accurate"} {
				call, prompt := calls[i], value.JSON(calls[i].at("messages"))
				if call.at("stream") != true || call.at("model") != "sober" || !strings.Contains(prompt, "- Add search") || strings.Contains(prompt, "JSON Schema") ||
					c.name == "chat" && call.at("response_format.json_schema.schema.properties."+field) == nil {
					t.Errorf("request %d was %s", i, value.JSON(call.body))
				}
			}
		})
	}

	t.Run("the check sends the summary back", func(t *testing.T) {
		u, before := releaseUser(t, ""), len(aimockJournal(t, url, "/v1/messages"))
		u.env = append(u.env, "ANTHROPIC_BASE_URL="+url, "ANTHROPIC_API_KEY="+modelKey)
		expectReleaseNotes(t, u.run(0, "run", "w.yaml", "--model", "anthropic/fanciful"), "Adds search.\n\n", 4)
		again := value.JSON(aimockJournal(t, url, "/v1/messages")[before+2].body)
		if !strings.Contains(again, "last summary was: Adds search and teleportation.") || !strings.Contains(again, "No commit mentions teleportation.") {
			t.Errorf("the second prompt lacks the first try or its problem: %s", again)
		}
	})
}
