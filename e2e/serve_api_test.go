package e2e

import (
	"bufio"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/baton/baton/internal/testkit"
	"github.com/baton/baton/internal/value"
)

const runsPath = "/api/v1/runs"

const servedConfig = `
pricing: { models: { small: { input: 2, output: 20 } } }
workflows:
  echo:
    description: Gives back what it gets.
    inputs: { n: { type: number, default: 1 }, data: { type: map } }
    outputs: { n: "{{.inputs.n}}", data: "{{.inputs.data}}" }
    steps: [{ id: say, log: hello }]
  sign:
    steps:
      - { id: draft, command: [sh, -c, "echo draft >> work"] }
      - { id: sign, approval: { prompt: "Send it?", on_reject: rework } }
      - { id: send, command: [sh, -c, "echo send >> work"] }
  paid:
    outputs: { payload: "{{.paid.payload}}" }
    steps: [{ id: paid, await: invoice.paid }]
  held:
    steps:
      - { id: first, command: [sh, -c, 'echo first >> work; echo $$ >> pids; ` + holdUntilGo + `'] }
      - { id: second, command: [sh, -c, "echo second >> work"] }
  flaky:
    steps:
      - { id: build, command: [sh, -c, "echo build >> work"] }
      - { id: check, command: [test, -e, go] }
  ask:
    steps: [{ id: one, type: agent, prompt: Private words. }, { id: two, type: agent, prompt: More. }]
`

const servedPipeline = `
format: 1
kind: workflow
agents: [{ title: Writer, task: Write., use_mcp: false }]
workflow: { name: brief, steps: [{ agent: 0 }] }
`

// servingUser has servedConfig as baton.yaml, and a model.
func servingUser(t *testing.T, answer func(testkit.Request) testkit.Reply) (*user, *testkit.Model) {
	u, model := newUser(t), testkit.NewModel(t, answer)
	u.env = append(u.env, "BATON_MODEL=openai/small", "OPENAI_BASE_URL="+model.URL)
	u.write("baton.yaml", servedConfig)
	return u, model
}

func servedUser(t *testing.T) (*user, *daemon) {
	u, _ := servingUser(t, costsFortyCents)
	return u, u.serve()
}

// begin starts a run, and returns its id.
func (d *daemon) begin(t *testing.T, workflow string) string {
	t.Helper()
	return d.call(t, http.StatusCreated, "POST "+runsPath, fmt.Sprintf(`{"workflow":%q}`, workflow)).at("id")
}

func (d *daemon) awaitStatus(t *testing.T, id, status string) answer {
	t.Helper()
	return d.await(t, runsPath+"/"+id, "status", status)
}

// beginAndAwait starts a run, and returns its id once it has a status.
func (d *daemon) beginAndAwait(t *testing.T, workflow, status string) string {
	t.Helper()
	return d.awaitStatus(t, d.begin(t, workflow), status).at("id")
}

func (d *daemon) tell(t *testing.T, status int, id, verb, body string) answer {
	t.Helper()
	return d.call(t, status, "POST "+runsPath+"/"+id+"/"+verb, body)
}

// column returns a field of each item of a list.
func column(list any, field string) (texts []string) {
	items, _ := list.([]any)
	for _, item := range items {
		texts = append(texts, value.Text(value.Get(item, field)))
	}
	return texts
}

// pagedIDs follows a list's cursors to its end.
func (d *daemon) pagedIDs(t *testing.T, list, query string) (ids []string) {
	t.Helper()
	for cursor := ""; ; {
		page := d.call(t, http.StatusOK, "GET /api/v1/"+list+"?limit=2&"+query+"&cursor="+cursor, "")
		ids = append(ids, column(value.Get(page.json, list), "id")...)
		if cursor = page.at("next"); cursor == "" {
			return ids
		}
	}
}

// expectFields checks pairs of a path and its text.
func (a answer) expectFields(t *testing.T, pairs ...string) {
	t.Helper()
	for pair := range slices.Chunk(pairs, 2) {
		if got := a.at(pair[0]); got != pair[1] {
			t.Errorf("%s is %q, want %q, in %.2000s", pair[0], got, pair[1], a.text)
		}
	}
}

func expectList(t *testing.T, what string, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("%s: got %q, want %q", what, got, want)
	}
}

func TestServeWorkflowsOfEveryOrigin(t *testing.T) {
	t.Parallel()
	u, model := servingUser(t, costsFortyCents)
	u.write("lone.yaml", "steps: [{log: hello}]")
	u.write("pipeline.yaml", servedPipeline)
	d := u.serve("baton.yaml", "lone.yaml", "pipeline.yaml")
	d.call(t, http.StatusCreated, "POST /api/workflows", `{"name":"Kept","steps":[{"kind":"inline","task":"Write."}]}`)

	expectList(t, "workflows", d.pagedIDs(t, "workflows", ""), "ask", "brief", "echo", "flaky", "held", "lone", "paid", "sign", "stored:1")
	d.call(t, http.StatusOK, "GET /api/v1/workflows/echo", "").expectFields(t,
		"format", "baton", "description", "Gives back what it gets.", "inputs.0.name", "n", "inputs.0.default", "1")
	d.beginAndAwait(t, "lone", "completed")
	for id, name := range map[string]string{"brief": "brief", "stored:1": "Kept"} {
		d.call(t, http.StatusOK, "GET /api/v1/workflows/"+id, "").expectFields(t, "format", "pipeline", "name", name)
		request := fmt.Sprintf(`{"workflow":%q,"brief":"Churn of %s"}`, id, name)
		run := d.call(t, http.StatusCreated, "POST "+runsPath, request, "Idempotency-Key", "k").at("id")
		d.call(t, http.StatusOK, "POST "+runsPath, request, "Idempotency-Key", "k").expectFields(t, "id", run)
		d.awaitStatus(t, run, "completed").expectFields(t, "workflow", name, "outputs.text", "Done.", "usage.cost_usd", "0.4")
		if calls := model.Requests(); !strings.Contains(calls[len(calls)-1].Prompt, "Churn of "+name) {
			t.Errorf("%s did not pass on its brief: %+v", id, calls)
		}
	}
	expectModelCalls(t, model, 2)
}

func TestServeListsRuns(t *testing.T) {
	t.Parallel()
	u, d := servedUser(t)
	var ids []string
	for _, run := range [][2]string{{"echo", "completed"}, {"paid", "waiting"}, {"echo", "completed"}, {"flaky", "failed"}, {"echo", "completed"}, {"held", "running"}} {
		ids = append(ids, d.beginAndAwait(t, run[0], run[1]))
	}
	for query, places := range map[string][]int{
		"": {5, 4, 3, 2, 1, 0}, "workflow=echo": {4, 2, 0}, "status=completed": {4, 2, 0}, "status=waiting": {1}, "status=running": {5},
		"status=failed&workflow=flaky": {3}, "status=running&workflow=echo": nil, "status=interrupted": nil, "workflow=none": nil,
	} {
		var want []string
		for _, place := range places {
			want = append(want, ids[place])
		}
		expectList(t, query, d.pagedIDs(t, "runs", query), want...)
	}
	u.write("go", "")
	d.awaitStatus(t, ids[5], "completed")
}

func TestServeRefusesBadRequests(t *testing.T) {
	t.Parallel()
	_, d := servedUser(t)
	ended, waiting := runsPath+"/"+d.beginAndAwait(t, "echo", "completed"), runsPath+"/"+d.beginAndAwait(t, "paid", "waiting")
	deep := strings.Repeat(`{"a":`, 9998) + "1" + strings.Repeat("}", 9998)
	for _, c := range []struct {
		status            int
		route, body, says string
	}{
		{404, "POST " + runsPath, `{"workflow":"ecko"}`, "echo"},
		{404, "POST " + runsPath, `{"workflow":"stored:9"}`, ""},
		{400, "POST " + runsPath, `{"workflow":"echo","inputs":{"n":"many"}}`, "number"},
		{400, "POST " + runsPath, `{"workflow":"echo","inputs":{"data":` + deep + `}}`, "nesting"},
		{422, "POST " + runsPath, `{"workflow":"echo","input":{}}`, "input"},
		{422, "POST " + runsPath, `{"workflow":"echo","budget_usd":0}`, "budget_usd"},
		{422, "POST " + runsPath, `{"workflow":`, ""},
		{422, "POST " + runsPath, ``, "missing"},
		{422, "GET " + runsPath + "?limit=0", "", "limit"},
		{422, "GET " + runsPath + "?status=done", "", "status"},
		{404, "GET " + runsPath + "/none", "", "no such run"},
		{404, "GET " + runsPath + "/none/events", "", "no such run"},
		{404, "GET " + runsPath + "/none/follow", "", "no such run"},
		{404, "POST " + runsPath + "/none/cancel", "", "no such run"},
		{404, "POST " + runsPath + "/none/retry", "", "no such run"},
		{404, "GET /api/v2", "", "Not Found"},
		{405, "DELETE " + ended, "", "Method Not Allowed"},
		{409, "POST " + ended + "/cancel", "", "already ended"},
		{409, "POST " + ended + "/retry", `{"budget_usd":1}`, "completed"},
		{409, "POST " + waiting + "/retry", "", "has not ended"},
		{409, "POST " + waiting + "/approve", "", "not waiting for an approval"},
		{400, "POST " + waiting + "/signal", "", "name an event"},
		{400, "POST " + waiting + "/signal", `{"event":"invoice.payd"}`, "invoice.paid"},
		{400, "POST " + waiting + "/signal", `{"event":"invoice.paid","payload":{"a":` + deep + `}}`, "nesting"},
	} {
		if a := d.send(t, c.route, c.body); a.status != c.status || a.at("detail") == "" || !strings.Contains(a.at("detail"), c.says) {
			t.Errorf("%s %.60s: got %d %.300s, want %d and %q", c.route, c.body, a.status, a.text, c.status, c.says)
		}
	}
	if ids := d.pagedIDs(t, "runs", ""); len(ids) != 2 {
		t.Errorf("a refusal made a run: %q", ids)
	}
}

func TestServeStartsOnceForAKey(t *testing.T) {
	t.Parallel()
	u, d := servedUser(t)
	const request = `{"workflow":"echo","inputs":{"data":{"a":1,"b":2}}}`
	statuses, ids := make([]int, 16), make([]string, 16)
	var clients sync.WaitGroup
	for i := range ids {
		clients.Go(func() {
			a := d.send(t, "POST "+runsPath, request, "Idempotency-Key", "order-7")
			statuses[i], ids[i] = a.status, a.at("id")
		})
	}
	clients.Wait()
	if slices.Sort(statuses); statuses[0] != http.StatusOK || statuses[14] != http.StatusOK || statuses[15] != http.StatusCreated {
		t.Fatalf("the statuses were %v", statuses)
	}
	expectList(t, "runs", d.pagedIDs(t, "runs", ""), slices.Compact(ids)...)
	d.awaitStatus(t, ids[0], "completed")

	// The request is the same, though the daemon and the workflow no longer are.
	d.signal(syscall.SIGKILL)
	u.replaceIn("baton.yaml", "default: 1", "required: true")
	d = u.serve("--budget", "3")
	again := d.call(t, http.StatusOK, "POST "+runsPath, `{"inputs":{"data":{"b":2,"a":1}},"workflow":"echo"}`, "Idempotency-Key", "order-7")
	if again.expectFields(t, "id", ids[0], "status", "completed"); again.header.Get("Location") != runsPath+"/"+ids[0] {
		t.Errorf("the headers were %v", again.header)
	}
	const other = `{"workflow":"echo","inputs":{"n":2}}`
	d.call(t, http.StatusBadRequest, "POST "+runsPath, other, "Idempotency-Key", "order-7")
	d.call(t, http.StatusCreated, "POST "+runsPath, other, "Idempotency-Key", "order-8")
	d.call(t, http.StatusCreated, "POST "+runsPath, `{"workflow":"paid"}`, "Idempotency-Key", "order-7")
}

func TestServeKeepsNumbersExact(t *testing.T) {
	t.Parallel()
	_, d := servedUser(t)
	const data = `{"huge":123456789012345678901234567890,"id":9007199254740993,"price":0.10}`
	id := d.call(t, http.StatusCreated, "POST "+runsPath, `{"workflow":"echo","inputs":{"n":9007199254740993,"data":`+data+`}}`).at("id")
	d.awaitStatus(t, id, "completed").expectFields(t, "outputs.n", "9007199254740993", "outputs.data", data)

	id = d.beginAndAwait(t, "paid", "waiting")
	d.tell(t, http.StatusOK, id, "signal", `{"event":"invoice.paid","payload":`+data+`}`)
	d.awaitStatus(t, id, "completed").expectFields(t, "outputs.payload", data)
}

// follow opens a run's stream. next gives the id and the type of its next event, or
// two empty strings at its end.
func (d *daemon) follow(t *testing.T, id, after string) (next func() (id, event string)) {
	t.Helper()
	request := d.request(t, "GET "+runsPath+"/"+id+"/follow", nil, "Last-Event-ID", after)
	response, err := http.DefaultClient.Do(request)
	if err != nil || response.Header.Get("Content-Type") != "text/event-stream" {
		t.Fatalf("follow: %v, %v", response, err)
	}
	t.Cleanup(func() { _ = response.Body.Close() })
	lines := bufio.NewScanner(response.Body)
	return func() (id, event string) {
		for lines.Scan() {
			name, text, _ := strings.Cut(lines.Text(), ": ")
			if data, _ := value.Parse(text); name == "id" {
				id = text
			} else if event = value.Text(value.Get(data, "event")); event != "" {
				return id, event
			}
		}
		if err := lines.Err(); err != nil {
			t.Errorf("the stream broke off: %v", err)
		}
		return "", ""
	}
}

// eventsUpTo reads a stream up to an event, or to its end.
func eventsUpTo(next func() (string, string), last string) (events []string, lastID string) {
	for {
		id, event := next()
		if event != "" {
			events = append(events, event)
		}
		if event == last || event == "" {
			return events, id
		}
	}
}

func TestServeFollowsARun(t *testing.T) {
	t.Parallel()
	_, d := servedUser(t)
	id := d.begin(t, "sign")
	live := d.follow(t, id, "")
	before, lastID := eventsUpTo(live, "approval_wait")
	d.tell(t, http.StatusOK, id, "approve", "")
	after, _ := eventsUpTo(live, "")
	resumed, _ := eventsUpTo(d.follow(t, id, lastID), "")

	if len(after) == 0 || before[0] != "workflow_started" || after[0] != "approve" || after[len(after)-1] != "workflow_completed" {
		t.Fatalf("the stream had %q and then %q", before, after)
	}
	expectList(t, "the resumed stream", resumed, after...)
	expectList(t, "the events", column(d.call(t, http.StatusOK, "GET "+runsPath+"/"+id+"/events", "").json, "event"), append(before, after...)...)
}

func TestServeKeepsNotes(t *testing.T) {
	t.Parallel()
	u, d := servedUser(t)
	id := d.call(t, http.StatusCreated, "POST /api/v1/memory", `{"text":"Invoices are in euros."}`).at("id")
	u.start("memory", "add", "Be brief.", "--kind", "style").expect(0)
	expectList(t, "kinds", column(d.call(t, http.StatusOK, "GET /api/v1/memory", "").json, "kind"), "fact", "style")
	d.call(t, http.StatusUnprocessableEntity, "POST /api/v1/memory", `{"text":""}`)
	d.call(t, http.StatusNoContent, "DELETE /api/v1/memory/"+id, "")
	d.call(t, http.StatusNotFound, "DELETE /api/v1/memory/"+id, "")
	if listed := u.start("memory").expect(0).stdout.String(); strings.Contains(listed, "euros") || !strings.Contains(listed, "Be brief.") {
		t.Errorf("baton memory printed %q", listed)
	}
	u.start("memory", "remove", "2").expect(0)
	u.start("memory", "remove", "2").expect(2)
	if left := d.call(t, http.StatusOK, "GET /api/v1/memory", "").text; left != "[]\n" {
		t.Errorf("the notes are %q", left)
	}
}
