package e2e

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/baton/baton/internal/app"
	"github.com/baton/baton/internal/value"
)

// A shellTool is a TOOL.md with a cli driver. Its script gets the input as $1 and
// the input's "say" as $2, which is first noted in the file "log".
type shellTool struct{ script, keys, driverKeys string }

const echoesInput = `printf %s "$1"`

var shellTools = map[string]shellTool{
	"say":     {script: echoesInput},
	"fail":    {script: `exit 1`},
	"count":   {script: `printf '{"n": %d}' "$(grep -cx "$2" log)"`},
	"list":    {script: `echo '[1, "two"]'`},
	"shell":   {script: `eval "$2" && echo null`},
	"hang":    {script: `sleep 600 & echo $! >> pids; wait`},
	"stall":   {script: `exec sleep 600`, keys: "timeout_ms: 200"},
	"outlast": {script: `until test -s pids; do sleep 0.02; done; exit 1`},
	"write":   {script: echoesInput, keys: "mutates: ['file:log']\napproval: auto"},
	"risky":   {script: `test "$(grep -cx "$2" log)" -gt 1 && echo null`, keys: "approval: always"},
	"picky":   {script: echoesInput, keys: "inputs: {required: [id]}\noutputs: {required: [result]}"},
	"twice":   {script: `exit 1`, keys: "retry: {max_attempts: 2, backoff: fixed, initial_ms: 0}"},
	"thrice": {
		script: `exit 1`, keys: "retry: {max_attempts: 2, backoff: fixed, initial_ms: 0}",
		driverKeys: "retry_override: {max_attempts: 3, backoff: fixed, initial_ms: 0}",
	},
	"secret": {script: `printf '{"key": "%s"}' "$SHOP_KEY"; echo "$SHOP_KEY" >&2`, driverKeys: "auth: {state: {env: [SHOP_KEY]}}"},
}

// document completes front matter with what every manifest must have.
func document(id, keys string, schemas ...string) string {
	for _, key := range schemas {
		if !strings.Contains("\n"+keys, "\n"+key+":") {
			keys += "\n" + key + ": {}"
		}
	}
	return fmt.Sprintf("---\nname: %s\nid: %[1]s\ndescription: For a test.\nversion: 1.0.0\n%s\n---\n", id, keys)
}

func (u *user) addTool(id string, tool shellTool) {
	u.writeDeep(".tools/"+id+"/TOOL.md", document(id, tool.keys, "inputs", "outputs"))
	u.writeDeep(".tools/"+id+"/DRIVER.md", document(id+"-sh", fmt.Sprintf(`kind: cli
bin: sh
bin_args: [-c, %q, tool]
output: {default_format: json}
implements: [{tool: %s, version: ^1.0.0, metadata: {cli: {argv: ["${input | json}", "${input.say | default('%[2]s')}"]}}}]
%s`, `echo "$2" >> log; `+tool.script, id, tool.driverKeys)))
}

// toolStep matches <TOOL ID> and <TOOL ID SAY>, which stand for the keys of a step
// that calls the tool with {say: SAY}, or with its own id.
var toolStep = regexp.MustCompile(`<([a-z]+) ([a-z-]+)(?: ([^>]+))?>`)

func (u *user) addManifest(name, id, keys string) {
	keys = toolStep.ReplaceAllStringFunc(keys, func(short string) string {
		m := toolStep.FindStringSubmatch(short)
		return fmt.Sprintf("id: %s, kind: tool, tool: %s, inputs: {say: %s}", m[2], m[1], cmp.Or(m[3], m[2]))
	})
	for id, tool := range shellTools {
		if strings.Contains(keys, "tool: "+id) {
			u.addTool(id, tool)
		}
	}
	u.writeDeep(name, document(id, keys, "inputs", "outputs"))
}

func manifestUser(t *testing.T, keys string) *user {
	u := newUser(t)
	u.addManifest("WORKFLOW.md", "main", keys)
	return u
}

// A manifestRule is a workflow, what its user does, and what must come of it.
type manifestRule struct {
	name, keys string
	child      string // the keys of the workflow "child"
	// do has a command a line, after its exit status. The first is a run, and has only its flags.
	do string
	// lapses has the run resumed once its wait's deadline has passed.
	lapses bool
	// log is what the tools noted, in order; in any order after a "~".
	log string
	// outputs is JSON, and statuses has "path=status" for some steps.
	outputs, statuses string
	// says is part of what the last command prints.
	says string
	then func(*user, *app.Report)
}

func checkManifestRules(t *testing.T, rules []manifestRule) {
	t.Parallel()
	for _, rule := range rules {
		t.Run(rule.name, func(t *testing.T) {
			t.Parallel()
			u := manifestUser(t, rule.keys)
			if rule.child != "" {
				u.addManifest(".workflows/child/WORKFLOW.md", "child", rule.child)
			}
			rule.check(u, "WORKFLOW.md")
		})
	}
}

func (rule manifestRule) check(u *user, file string) {
	t := u.t
	var last *process
	for i, line := range strings.Split(cmp.Or(rule.do, "0"), "\n") {
		words := strings.Fields(line)
		status, _ := strconv.Atoi(words[0])
		if words = words[1:]; i == 0 {
			words = append([]string{"run", file}, words...)
		}
		if last = u.start(append(words, "-o", "json")...); rule.lapses && last.wait() == 3 {
			time.Sleep(time.Until(last.report().Waits[0].Until))
			last = u.start("resume", "last", "-o", "json")
		}
		last.expect(status)
	}
	printed := last.stdout.String() + last.stderr.String()
	log, want := u.lines("log"), strings.Fields(strings.TrimPrefix(rule.log, "~"))
	if strings.HasPrefix(rule.log, "~") {
		slices.Sort(log)
	}
	if !slices.Equal(log, want) || !strings.Contains(printed, rule.says) {
		t.Fatalf("the tools noted %q, want %q and the words %q in:\n%s", log, want, rule.says, printed)
	}
	if last.wait() == 2 {
		return
	}
	report := last.report()
	if want, err := value.Parse(cmp.Or(rule.outputs, "null")); err != nil || rule.outputs != "" && value.JSON(want) != value.JSON(report.Outputs) {
		t.Errorf("the outputs are %s, want %s (%v)", value.JSON(report.Outputs), rule.outputs, err)
	}
	for want := range strings.FieldsSeq(rule.statuses) {
		if !slices.ContainsFunc(report.Steps, func(s app.Step) bool { return fmt.Sprint(s.Path, "=", s.Status) == want }) {
			t.Errorf("no step %s in:\n%s", want, printed)
		}
	}
	if rule.then != nil {
		rule.then(u, report)
	}
}
