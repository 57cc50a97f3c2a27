package e2e

import (
	"bufio"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/baton/baton/internal/catalog"
	"github.com/baton/baton/internal/store"
	"github.com/baton/baton/internal/value"
)

// webhook mints a token, and returns a way to call it, without the API's own.
func (c caller) webhook() func(body string, wants ...string) {
	c.t.Helper()
	route := "POST /api/workflows/hooks/" + c.post("/webhook", "").at("webhook_token")
	return func(body string, wants ...string) {
		c.t.Helper()
		c.has(c.in.call(c.t, http.StatusAccepted, route, body, "Authorization", ""), wants...)
	}
}

// overdue gives the workflow an hourly schedule that was set a day ago.
func (c caller) overdue() {
	c.t.Helper()
	c.edit(func(d *store.Docs, id int64) error {
		_, err := catalog.SetSchedule(d, id, catalog.SchedulePatch{Enabled: new(true), IntervalSeconds: new(3600)}, time.Now().Add(-24*time.Hour))
		return err
	})
}

// awaitSweep returns once the schedules have been looked at from start to end.
func (c caller) awaitSweep() {
	c.t.Helper()
	witness := c.workflow("t")
	witness.overdue()
	witness.becomes("completed")
}

func TestPrecursorWebhooks(t *testing.T) {
	rows := map[string]func(caller){
		"a token is minted, replaced and revoked": func(c caller) {
			w := c.workflow("t")
			old, token := w.post("/webhook", "").at("webhook_token"), w.post("/webhook", "").at("webhook_token")
			if !regexp.MustCompile(`^[\w-]{32}$`).MatchString(token) {
				c.t.Errorf("the token is %q", token)
			}
			w.post("/archive", "", "webhook_token="+token)
			c.do(404, "POST /workflows/hooks/"+old, "")
			c.do(202, "POST /workflows/hooks/"+token, "", `={"status":"started","workflow":"`+w.id+`"}`)
			w.do(200, "DELETE /webhook", "", "webhook_token=null")
			c.do(404, "POST /workflows/hooks/"+token, "")
		},
		"a workflow with no step refuses": func(c caller) {
			c.do(409, "POST /workflows/hooks/"+c.workflow().post("/webhook", "").at("webhook_token"), "")
		},
		"a long body is cut": func(c caller) {
			w := c.workflow(approvalStep)
			w.webhook()(strings.Repeat("é", 8001), "truncated=true")
			if n := len([]rune(w.get("/runs").at("0.input"))); n != 8000 {
				c.t.Errorf("the brief has %d characters", n)
			}
		},
		"calls wait for a run, in order": func(c caller) {
			w := c.workflow(c.held())
			call := w.webhook()
			call("a", "status=started")
			call("b", "status=queued")
			call("c", "status=queued")
			w.get("", "queued=2", "run_count=1")
			c.release()
			w.until("/runs", "*.status=completed,completed,completed", "*.input=c,b,a")
		},
		"calls wait for a parked run, and for one that replaces it": func(c caller) {
			w := c.workflow(approvalStep)
			w.runs("awaiting_approval")
			w.webhook()("late", "status=queued")
			w.runs("awaiting_approval", "queued=1")
			w.post("/approve", "")
			w.until("/runs", "*.status=awaiting_approval,completed,cancelled", "*.trigger=webhook,manual,manual")
		},
		"a full queue refuses": func(c caller) {
			w := c.workflow(approvalStep)
			w.runs("awaiting_approval")
			call := w.webhook()
			together(10, func(int) {
				for range 100 {
					call("", "status=queued")
				}
			})
			c.do(429, "POST /workflows/hooks/"+w.get("", "queued=1000").at("webhook_token"), "")
		},
		"many at once make one run each": func(c caller) {
			const calls = 24
			w := c.workflow("t")
			call := w.webhook()
			together(calls, func(i int) { call(fmt.Sprintf("<%d>", i)) })
			w.until("", fmt.Sprint("run_count=", calls), "queued=0")
			w.becomes("completed")
			runs := w.get("/runs?limit=100", fmt.Sprint("#=", calls))
			for i := range calls {
				c.has(runs, fmt.Sprintf("*.input~<%d>", i))
			}
			w.get("/runs", "#=20")
		},
	}
	for name, test := range map[string]struct{ body, brief string }{
		"an input":      {`{"input":" go ","more":1}`, "go"},
		"a blank input": {`{"input":" "}`, "{\n  \"input\": \" \"\n}"},
		"a JSON string": {`"go"`, "go"},
		"other JSON":    {`{"z":[1.0],"a":"é"}`, "{\n  \"z\": [\n    1.0\n  ],\n  \"a\": \"é\"\n}"},
		"text":          {`"12" apples`, `"12" apples`},
		"broken text":   {"a\xffb", "a\uFFFDb"},
		"an empty body": {"", "null"},
		"a placeholder": {"{{state.k}}", "{{state.k}}"},
	} {
		rows["the brief of "+name] = func(c caller) {
			w := c.workflow(approvalStep)
			w.webhook()(test.body)
			w.get("/runs", "0.input="+test.brief, "0.trigger=webhook")
		}
	}
	sharedRows(t, rows)
}

func TestPrecursorSchedules(t *testing.T) {
	sharedRows(t, map[string]func(caller){
		"only what is sent changes": func(c caller) {
			w := c.workflow("t")
			w.do(200, "PUT /schedule", `{"schedule_enabled":true,"run_at_minute":510,"days_of_week":31,"timezone":"Asia/Tokyo"}`, "next_run_at~T23:30:00", "rules.#=1")
			w.do(200, "PUT /schedule", `{"timezone":"Mars/Olympus"}`, "next_run_at~T08:30:00", "warnings.0.message~UTC")
			w.do(200, "PUT /schedule", `{"schedule_enabled":false}`, "next_run_at=null", "run_at_minute=510", "days_of_week=31")
			w.do(200, "PUT /schedule", `{"rules":[{"interval_seconds":600},{"run_at_minute":1}]}`, "interval_seconds=600", "run_at_minute=null", "rules.#=2")
		},
		"an archive and a parked run each hold a firing": func(c caller) {
			archived, parked := c.workflow("t"), c.workflow(approvalStep)
			archived.post("/archive", "")
			parked.runs("awaiting_approval")
			archived.overdue()
			parked.overdue()
			c.awaitSweep()
			archived.get("", "run_count=0")
			parked.get("", "run_count=1")
			archived.post("/unarchive", "")
			parked.post("/approve", "")
			archived.until("/runs", "*.trigger=schedule")
			parked.until("/runs", "*.trigger=schedule,manual", "1.status=completed")
		},
	})
}

func TestPrecursorTriggersOutliveAKill(t *testing.T) {
	ownRows(t, map[string]func(caller){
		"deliveries": func(c caller) {
			w := c.workflow(c.held())
			call := w.webhook()
			for _, brief := range []string{"a", "b", "c"} {
				call(brief)
			}
			c.in.crash(c.release)
			w.until("/runs", "*.status=completed,completed,completed", "*.input=c,b,a")
		},
		"missed firings make one run": func(c caller) {
			w := c.workflow("t")
			c.in.crash(w.overdue)
			w.becomes("completed")
			c.in.crash()
			c.awaitSweep()
			w.get("/runs", "*.trigger=schedule", "0.input=null")
		},
	})
}

// listen opens the stream of events, and returns a way to read on to one that has all of wants.
func (c caller) listen() func(name string, wants ...string) answer {
	request, _ := http.NewRequestWithContext(c.t.Context(), http.MethodGet, c.in.url+"/api/events", nil)
	request.Header.Set("Authorization", "Bearer "+apiToken)
	response, err := (&http.Client{Timeout: time.Minute}).Do(request) //nolint:bodyclose // the test's context ends it
	if err != nil {
		c.t.Fatal(err)
	}
	lines := bufio.NewScanner(response.Body)
	return func(name string, wants ...string) (a answer) {
		c.t.Helper()
		for lines.Scan() {
			found := lines.Text() == "event: "+name && lines.Scan()
			a.json, _ = value.Parse(strings.TrimPrefix(lines.Text(), "data: "))
			for _, want := range wants {
				_, fits := a.fits(want)
				found = found && fits
			}
			if found {
				return a
			}
		}
		c.t.Fatalf("no %s with %q came: %v", name, wants, lines.Err())
		return a
	}
}

func TestPrecursorEvents(t *testing.T) {
	const changed = "workflow.changed"
	sharedRows(t, map[string]func(caller){
		"edits have no status": func(c caller) {
			next := c.listen()
			next("ready", "={}")
			agent := c.idleAgent("t", "")
			w := c.workflow(agentStep(agent))
			c.hasKeys(next(changed, "workflow_id="+w.id, "client_id=null"), "", "type workflow_id status name client_id agent_session_id")
			for _, route := range []string{
				"PATCH /api" + w.path, "POST /api" + w.path + "/archive", "PUT /api" + w.path + "/schedule", "POST /api" + w.path + "/webhook",
				"DELETE /api" + agent.path, "DELETE /api" + w.path,
			} {
				c.in.send(c.t, route, "{}", "X-Client-Id", route)
				c.has(next(changed, "workflow_id="+w.id), "client_id="+route, "status=null", "name=null")
			}
		},
		"a run's moves have one": func(c caller) {
			w, next := c.workflow("t", approvalStep), c.listen()
			next("ready")
			c.in.call(c.t, 200, "POST /api"+w.path+"/run", "", "X-Client-Id", "tab")
			c.has(next(changed, "workflow_id="+w.id, "client_id=tab"), "status=running", "name="+c.t.Name(), "type="+changed)
			next("agent.changed", "agent_session_id="+w.get("").at("steps.0.agent_id"))
			next(changed, "workflow_id="+w.id, "status=awaiting_approval")
			w.post("/approve", "")
			next(changed, "workflow_id="+w.id, "status=completed")
		},
	})
}
