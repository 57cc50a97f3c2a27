package e2e

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// pipelineServer returns the address of an MCP server that has one tool.
func pipelineServer(t *testing.T, tool string, readOnly bool) string {
	server := mcp.NewServer(&mcp.Implementation{Name: tool}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: tool, Annotations: &mcp.ToolAnnotations{ReadOnlyHint: readOnly}},
		func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, any, error) {
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "did " + tool}}}, nil, nil
		})
	listener := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil))
	t.Cleanup(listener.Close)
	return listener.URL
}

func TestPipelineServers(t *testing.T) {
	signedOut := httptest.NewServer(answersStatus(http.StatusUnauthorized, "{}"))
	t.Cleanup(signedOut.Close)
	working := fmt.Sprintf("mcp_servers:\n  books: {url: %q}\n  mail: {url: %q}\n", pipelineServer(t, "peek", true), pipelineServer(t, "send", false))
	config := map[string]string{"baton.yaml": working + "  idle: {command: ./missing, disabled: true}"}
	broken := map[string]string{"baton.yaml": working + fmt.Sprintf("  down: {command: ./missing}\n  locked: {url: %q}", signedOut.URL)}
	const send = "call send {}"
	checkPipelineRules(t, []pipelineRule{
		{name: "mcp_servers is tri-state", files: config, calls: "A A A A",
			steps: stepA + `{agent: 0, mcp_servers: " mail ,, "}, {agent: 0, mcp_servers: " , "}, {agent: 0, mcp_servers: "Mail, idle, books"}`,
			told:  toldTo{0: {"workflow_state_set", "peek", "send"}, 1: {"tools: send\n"}, 2: {"tools: none"}, 3: {"tools: peek\n"}}, says: texts(`no enabled MCP server "Mail"`)},
		{name: "use_mcp is tri-state", files: config, a: "use_mcp: false", steps: stepA + "{agent: 0, use_mcp: true}, {agent: 1, use_mcp: false, mcp_servers: mail}, " + stepA, calls: "A A B A",
			told: toldTo{0: {"tools: none"}, 1: {"peek"}, 2: {"tools: none"}, 3: {"tools: none"}}},
		{name: "a tool outside the list cannot be called", files: config, steps: "{agent: 0, mcp_servers: books}", keys: "approval_policy: autonomous", replies: texts(send), calls: "A A",
			told: toldTo{1: {"no tool named", "!did send"}}},
		{name: "a server that is down blocks only the steps that have it", files: broken, steps: "{agent: 0, mcp_servers: books}, {agent: 1, mcp_servers: down, on_error: continue}",
			session: texts("3 run", "3 resume last"), calls: "A", says: texts(`MCP server "down"`)},
		{name: "a server that is signed out blocks", files: broken, steps: "{agent: 0, mcp_servers: locked}", session: texts("3 run"), says: texts(`MCP server "locked"`)},
		{name: "balanced is the default policy", files: config, steps: stepA, replies: texts("call peek {}", send), session: texts("3 run", "0 approve last"), calls: "A A A",
			told: toldTo{2: {"did peek", "did send"}}},
		{name: "the agent's policy beats the default", files: config, steps: stepA, a: "approval_policy: autonomous", replies: texts(send), calls: "A A", told: toldTo{1: {"did send"}}},
		{name: "the workflow's policy beats the agent's", files: config, steps: stepA, a: "approval_policy: autonomous", keys: "approval_policy: manual",
			replies: texts("call workflow_state_list {}"), session: texts("3 run", "0 reject last"), calls: "A A", told: toldTo{1: {"refused"}}},
	})
}

func TestPipelineAgents(t *testing.T) {
	config := map[string]string{
		"baton.yaml":            "skills: skills\nroles: {default: be-plain, editor: be-terse /rhyme}",
		"skills/rhyme/SKILL.md": "---\nname: rhyme\ndescription: for-verse\n---\nalways-rhyme",
	}
	runtimes := map[string]string{"baton.yaml": `runtimes: {spare: {use: openai, base_url: "${MODEL_URL}", models: {default: tiny}}}`}
	const ownRole = "role: {name: Poet, system_prompt: be-lyrical}"
	checkPipelineRules(t, []pipelineRule{
		{name: "an agent's role beats the default role", files: config, steps: stepA + stepB, a: ownRole, calls: "A B", told: toldTo{0: {"system: be-lyrical", "!be-plain"}, 1: {"system: be-plain"}}},
		{name: "the workflow's role beats the agent's", files: config, steps: stepA, a: ownRole, keys: "role: {name: editor}", calls: "A", told: toldTo{0: {"system: be-terse always-rhyme", "!be-lyrical"}}},
		{name: "use_skills is tri-state", files: config, keys: "role: {name: editor}", a: "use_skills: false", steps: stepA + "{agent: 0, use_skills: true}, {agent: 1, use_skills: false}",
			replies: texts("", `call load_skill {"name":"rhyme"}`), calls: "A A A B",
			told: toldTo{0: {"!load_skill", "!for-verse", "!always-rhyme"}, 2: {"for-verse", "Task A", "always-rhyme"}, 3: {"!load_skill", "!for-verse"}}},
		{name: "use_memory is tri-state", a: "use_memory: false", steps: stepA + "{agent: 0, use_memory: true}, " + stepB + "{agent: 1, use_memory: false}",
			session: texts("0 memory add metric-units", "0 run"), calls: "A A B B",
			told: toldTo{0: {"system: none"}, 1: {"- [FACT] metric-units"}, 2: {"metric-units"}, 3: {"system: none"}}},
		{name: "a pinned model is used", a: "model: large", steps: stepA + stepB, calls: "A B", told: toldTo{0: {"model: large"}, 1: {"model: small"}}},
		{name: "a pinned model can name a runtime", files: runtimes, a: "model: spare/large", steps: stepA, calls: "A", told: toldTo{0: {"model: large"}}},
		{name: "a model that is not there falls back", a: "model: large", steps: stepA, replies: texts("404 The model large does not exist"), calls: "A A", told: toldTo{1: {"model: small"}}},
		{name: "the config can name the model", files: runtimes, a: "model: auto", steps: stepA, session: texts("0 run --runtime spare"), calls: "A", told: toldTo{0: {"model: tiny"}}},
	})
}

func TestPipelineState(t *testing.T) {
	set := func(key, value string) string {
		return fmt.Sprintf("workflow_state_set {\"key\":%q,\"value\":%q}\n", key, value)
	}
	var fill strings.Builder
	for i := range 201 {
		fill.WriteString(set(fmt.Sprint("k", i), "v"))
	}
	const reader = `{agent: 0, instructions: "<{{state.k | nothing}}>"}`
	elsewhere := func(keys string) map[string]string {
		return map[string]string{"other/p.yaml": pipelineRule{steps: reader, keys: keys}.file()}
	}
	checkPipelineRules(t, []pipelineRule{
		{name: "the four tools", steps: stepA, calls: "A A",
			replies: texts("call " + set(" Seen ", "41") + set("seen", "é2") + `workflow_state_get {"key":"SEEN"}
				workflow_state_list {}
				workflow_state_delete {"key":"seen"}
				workflow_state_delete {"key":"seen"}
				workflow_state_get {"key":"seen"}
				workflow_state_list {}`),
			told: toldTo{1: {`"key":"seen","created":true,"size":2}`, `"created":false,"size":2}`, `"value":"é2","found":true,"updated_at":"`,
				`"keys":[{"key":"seen","size":2,"updated_at":"`, `"count":1`, `"deleted":true`, `"deleted":false`, `"key":"seen","found":false}`, `"keys":[],"count":0`}}},
		{name: "the limits on keys and values", steps: stepA, calls: "A A",
			replies: texts("call " + set("_k", "v") + set("a b", "v") + set(strings.Repeat("k", 120), "v") + set(strings.Repeat("k", 121), "v") +
				set("full", strings.Repeat("é", 100_000)) + set("over", strings.Repeat("é", 100_001))),
			told: toldTo{1: {`{"error":"the key must start`, `{"error":"the key must start`, `"created":true`, "at most 120", `"size":100000`, "at most 100000"}}},
		{name: "the limit on the number of keys", steps: stepA, calls: "A A", replies: texts("call " + fill.String() + set("k0", "again")),
			told: toldTo{1: {`"key":"k199","created":true`, "at most 200 state keys", `"key":"k0","created":false`}}},
		{name: "another workflow is refused", steps: stepA + reader, calls: "A A A",
			replies: texts(`call workflow_state_set {"key":"k","value":"v","workflow_id":7}` + "\n" + `workflow_state_list {"workflow_id":7}`),
			told:    toldTo{1: {"its own workflow", "its own workflow"}, 2: {"<nothing>"}}},
		{name: "a write outlives a failed run", steps: reader + ", " + stepB, replies: texts("call "+set("k", "kept"), "", "500 kaput"), session: texts("1 run", "0 run"),
			calls: "A A B A B", told: toldTo{0: {"<nothing>"}, 3: {"<kept>"}}},
		{name: "is kept under the absolute path", steps: reader, files: elsewhere(""), replies: texts("call " + set("k", "kept")),
			session: texts("0 run", "0 run other/p.yaml", "edit Rules Renamed", "0 run other/../p.yaml"), calls: "A A A A", told: toldTo{2: {"<nothing>"}, 3: {"<kept>"}}},
		{name: "or under the export_id", steps: reader, keys: "export_id: one", files: elsewhere("export_id: one"), replies: texts("call " + set("k", "kept")),
			session: texts("0 run", "0 run other/p.yaml", "edit one} two}", "0 run"), calls: "A A A A", told: toldTo{2: {"<kept>"}, 3: {"<nothing>"}}},
	})
}
