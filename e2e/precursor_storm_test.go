package e2e

import (
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"
)

// However calls cross, none is an internal error, and a workflow has one run in flight at most.
func TestPrecursorCallsThatCross(t *testing.T) {
	t.Parallel()
	c := caller{t: t, in: newInstall(t)}
	for round := range 3 {
		agent := c.idleAgent("shared", "")
		steps := []string{agentStep(agent), approvalStep, plainStep("NEED_INPUT: Who? unless go-on then break", ""), plainStep("last", "")}
		w := c.workflow(steps...)
		w.runs("awaiting_approval")
		attempt := w.path + "/run-steps/" + w.attempts().at("0.id")
		routes := []string{
			"POST /workflows/hooks/" + w.post("/webhook", "").at("webhook_token"), "POST " + attempt + "/replay", "GET " + attempt + "/events",
			"PATCH " + w.path, "GET " + w.path + "/runs", "GET /workflows", "GET /agents", "GET " + agent.path + "/artifacts", "GET /transfer" + w.path,
		}
		for verb := range strings.FieldsSeq("run pause resume resume cancel retry approve approve reject") {
			routes = append(routes, "POST "+w.path+"/"+verb)
		}
		body := `{"input":"go-on","steps":[` + strings.Join(steps, ",") + `]}`
		send := func(route string) answer {
			a := c.in.send(t, strings.Replace(route, " ", " /api", 1), body)
			if a.status >= http.StatusInternalServerError {
				t.Errorf("%s: status %d", route, a.status)
			}
			return a
		}
		together(6, func(i int) {
			random := rand.New(rand.NewPCG(uint64(round), uint64(i)))
			for n := range 40 {
				if send(routes[random.IntN(len(routes))]); i == 0 && n == 30 {
					send("DELETE " + []string{agent.path, w.path, "/roles/1"}[round])
				}
			}
		})
		if runs := send("GET " + w.path + "/runs?limit=100"); runs.status == http.StatusOK {
			for _, status := range strings.Split(renderAt(runs.json, []string{"*", "status"}), ",")[1:] {
				if status != "completed" && status != "failed" && status != "cancelled" {
					t.Errorf("an old run is %s", status)
				}
			}
		}
		w.in.send(t, "DELETE /api"+w.path, "")
		w.do(http.StatusNotFound, "GET", "")
	}
	// Nothing is left that only a deleted workflow could have reached.
	c.get("/v1/runs?limit=200", "runs.*.status!waiting", "runs.*.status!paused")
}
