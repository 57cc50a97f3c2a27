package stages_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/baton/baton/internal/diag"
	"github.com/baton/baton/internal/format/workflowmd/manifest"
	"github.com/baton/baton/internal/format/workflowmd/stages"
	"github.com/baton/baton/internal/format/yamldoc"
	"github.com/baton/baton/internal/program"
)

func treeOf(text string) *yamldoc.Node {
	return yamldoc.Parse("stages.json", []byte(text), program.DefaultLimits(), &diag.List{})
}

func TestIsTakesOnlyRequests(t *testing.T) {
	for text, want := range map[string]bool{
		"{workflowId: a, stages: []}": true, "{stages: []}": true, "{workflowId: a, stagse: []}": true, "{workflowId: a, stages: [], steps: []}": true,
		"{steps: [], stages: []}": false, "{workflows: {}, stages: []}": false, "{triggers: {}, stages: []}": false,
		"{kind: workflow, workflow: {}, stages: []}": false, "{name: a}": false, "[stages]": false, "": false,
	} {
		if got := stages.Is(treeOf(text)); got != want {
			t.Errorf("Is(%s) = %t", text, got)
		}
	}
}

func TestReadARequest(t *testing.T) {
	var problems diag.List
	r := stages.Read(treeOf(`{
		"cwd": "site", "notifyUrl": "https://example.com/n", "cacheKey": "k", "workspaceSlug": "w", "appId": "a", "appRunId": "r", "item": "i",
		"stages": [
			{"label": "First", "steps": [{"label": "Any text / at all", "adapter": "x", "prompt": "${{ a }} $input", "cacheable": true, "sandbox": {"provider": "box"}}]},
			{"steps": [{"label": "b", "sessionRef": "Any text / at all", "policy": {"awaiting": "escalate", "timeoutMs": 5.0}}]}
		]}`), &problems)
	if len(problems) > 0 {
		t.Fatal(problems)
	}
	first, second := r.Stages[0].Steps[0], r.Stages[1].Steps[0]
	got := strings.Join([]string{r.WorkflowID.Text, r.Dir, r.NotifyURL, r.CacheKey, r.Stages[0].Label, first.Adapter.Text, first.Prompt, first.Sandbox.Text, second.Prompt}, "|")
	if want := "stages|site|https://example.com/n|k|First|x|${{ a }} $input|box|"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if !first.Cacheable || second.SessionRef.Text != first.Label.Text || second.Policy != (manifest.Policy{Awaiting: manifest.Escalate, Timeout: 5 * time.Millisecond}) {
		t.Errorf("got %+v and %+v", first, second)
	}
}

func TestReadReportsEachMistakeOnce(t *testing.T) {
	step := func(text string) string { return "{stages: [{steps: [{label: a}, {\n" + text + "}]}]}" }
	many := func(n int) (text string) {
		for i := range n {
			text += fmt.Sprintf("- steps: [{label: s%d}]\n", i)
		}
		return "stages:\n" + text
	}
	if stages.Read(treeOf(many(20)), &diag.List{}) == nil {
		t.Error("20 stages are refused")
	}
	for text, want := range map[string]string{
		"workflowId: a":                     `1:1 the request needs "stages"`,
		"stages: []":                        "1:1 stages must list 1 or more",
		many(21):                            "1:1 there are 21 stages",
		"workflowId: ''\n" + many(1):        "1:13 workflowId cannot be empty",
		"notifyUrl: a.com\n" + many(1):      "1:12 notifyUrl must be a URL",
		"stages: [{steps: []}]":             "1:11 steps must list 1 or more",
		"stages: [a]":                       "1:10 a stage must be a map",
		step("name: b"):                     `2:1 unknown key "name" in a step; did you mean "label"?`,
		step("label: a"):                    `2:8 "a" is already the label of the step at`,
		step("label: stage-0"):              `2:8 "stage-0" is already the id of the stage at`,
		step("label: b, prompt: [a]"):       "2:19 prompt must be text",
		step("label: b, policy: {}"):        `2:19 a policy needs "awaiting"`,
		step("label: b, sandbox: {cpu: 1}"): `2:21 sandbox needs "provider"`,
	} {
		var problems diag.List
		if r := stages.Read(treeOf(text), &problems); r != nil || len(problems) != 1 {
			t.Errorf("%s\ngave %v, want %s", text, problems, want)
		} else if d := problems[0]; !strings.HasPrefix(fmt.Sprintf("%d:%d %s; %s", d.Line, d.Column, d.Message, d.Hint), want) {
			t.Errorf("%s\ngave %v, want %s", text, d, want)
		}
	}
}
