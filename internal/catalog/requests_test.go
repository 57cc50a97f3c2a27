package catalog

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/humatest"
)

// echo answers a request with its body, as it was decoded.
func echo[T any](api huma.API, path string) {
	type message struct{ Body T }
	huma.Post(api, path, func(_ context.Context, in *message) (*message, error) { return in, nil })
}

func requestAPI(t *testing.T) humatest.TestAPI {
	config := huma.DefaultConfig("test", "1")
	config.CreateHooks, config.AllowAdditionalPropertiesByDefault = nil, true
	_, api := humatest.New(t, config)
	echo[WorkflowInput](api, "/workflow")
	echo[WorkflowPatch](api, "/workflow/patch")
	echo[AgentInput](api, "/agent")
	echo[AgentPatch](api, "/agent/patch")
	echo[RoleInput](api, "/role")
	echo[RolePatch](api, "/role/patch")
	echo[SettingsPatch](api, "/settings")
	echo[SchedulePatch](api, "/schedule")
	echo[Resolution](api, "/resolution")
	return api
}

func TestRequestsAreValidated(t *testing.T) {
	api := requestAPI(t)
	for _, test := range []struct {
		path, body string
		want       string // the decoded body, or the place of the mistake
	}{
		{"/workflow", `{"name":"a","icon":null,"max_loops":null,"approval_policy":null,"steps":[{"kind":null,"on_unclear":null}],"other":1}`, `{"name":"a","steps":[{}]}`},
		{"/workflow", `{"name":null}`, "body.name"},
		{"/workflow", `{"name":"a","max_loops":0}`, "body.max_loops"},
		{"/workflow", `{"name":"a","approval_policy":"lax"}`, "body.approval_policy"},
		{"/workflow", `{"name":"a","steps":[{"max_retries":11}]}`, "body.steps[0].max_retries"},
		{"/workflow", `{"name":"a","steps":[{"on_unclear":"ask"}]}`, "body.steps[0].on_unclear"},
		{"/workflow/patch", `{"name":null,"icon":null,"steps":[]}`, `{"icon":null,"steps":[]}`},
		{"/workflow/patch", `{"approval_policy":"manual","steps":null}`, `{"approval_policy":"manual"}`},
		{"/workflow/patch", `{"icon":"` + strings.Repeat("é", 41) + `"}`, "body.icon"},
		{"/workflow/patch", `{"approval_policy":""}`, "body.approval_policy"},
		{"/agent", `{"task":"x","token_budget":null,"start":false}`, `{"task":"x","start":false}`},
		{"/agent/patch", `{"token_budget":0}`, "body.token_budget"},
		{"/role", `{"name":""}`, "body.name"},
		{"/schedule", `{"run_at_minute":0,"days_of_week":0}`, `{"run_at_minute":0,"days_of_week":0}`},
		{"/schedule", `{"run_at_minute":1440}`, "body.run_at_minute"},
		{"/schedule", `{"rules":[{"interval_seconds":59}]}`, "body.rules[0].interval_seconds"},
		{"/resolution", `{"kind":null,"index":null,"action":"link"}`, `{"action":"link"}`},
		{"/resolution", `{"action":"merge"}`, "body.action"},
	} {
		response := api.Post(test.path, strings.NewReader(test.body))
		got := strings.TrimSpace(response.Body.String())
		if response.Code == http.StatusUnprocessableEntity {
			got = body[huma.ErrorModel](got).Errors[0].Location
		}
		equal(t, got, test.want)
	}
}

// Huma lets null through for any optional field, but a generated client goes by the document.
func TestOptionalFieldsAreDocumentedAsNullable(t *testing.T) {
	type object struct {
		Required   []string
		Properties map[string]struct {
			Type json.RawMessage
			Enum []*string
		}
	}
	schemas := body[map[string]object](string(must(json.Marshal(requestAPI(t).OpenAPI().Components.Schemas))))
	delete(schemas, "ErrorModel")
	delete(schemas, "ErrorDetail")
	equal(t, len(schemas), 11)
	for name, schema := range schemas {
		for field, p := range schema.Properties {
			nullable := strings.Contains(string(p.Type), `"null"`) && (p.Enum == nil || slices.Contains(p.Enum, nil))
			if nullable == slices.Contains(schema.Required, field) {
				t.Errorf("%s.%s has type %s, and the required fields are %v", name, field, p.Type, schema.Required)
			}
		}
	}
}
