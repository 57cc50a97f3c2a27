package manifest

import (
	"maps"
	"slices"
	"strings"

	"github.com/baton/baton/internal/format/keyed"
	"github.com/baton/baton/internal/format/yamldoc"
)

// A shape lists the keys of one kind of map, as words between spaces.
type shape struct {
	what string
	// keys are in the published spec, and extensions are not.
	keys, extensions string
	// refused says what to do in place of each key that Baton knows and cannot honour.
	refused map[string]string
	// ofStep is set if a stray key may be one of another kind of step.
	ofStep bool
}

const (
	retired     = "the spec has retired it: "
	needsDriver = retired + "put the code behind a TOOL.md and its DRIVER.md"
	noProcess   = "an agent is a call to a model's API, and has no "
)

var (
	workflowShape = shape{
		what: "the workflow",
		keys: `name id description version inputs outputs steps result start timeout_ms max_steps retry approval risk_level
			cost_class suspendable requires triggers routines tags inputsFiles outputsFiles metadata entry`,
		refused: map[string]string{
			"code": needsDriver, "run": needsDriver, "runner": needsDriver,
			"secrets": retired + "list them under requires.secrets",
			"network": retired + "list the hosts under network.egress in the DRIVER.md",
			"runtime": "Baton cannot give the sandbox that it asks for; remove it to run without one",
			"finally": "put those steps last, and give a compensation to each step that a failure must undo",
		},
	}
	requiresShape = shape{what: "requires", keys: "network fs.read fs.write env secrets tools"}
	fileShape     = shape{what: "a file", keys: "path mode contentType", extensions: "required"}
	retryShape    = shape{what: "retry", keys: "max_attempts backoff initial_ms"}

	armShape      = shape{what: "an arm of a branch", keys: "when next"}
	forkShape     = shape{what: "a branch of a parallel step", keys: "id steps next"}
	resumeShape   = shape{what: "resume", keys: "on timeout_ms on_timeout"}
	approverShape = shape{what: "an approver", keys: "role userId"}
	onFailShape   = shape{what: "on_fail", keys: "reprompt with"}
	harnessShape  = shape{what: "harness", keys: "model role tools skills promptFile", refused: map[string]string{
		"effort":    "Baton sends the model no such setting; remove it",
		"cwd":       noProcess + "working directory",
		"knowledge": "put that text in the prompt, or in a skill of the config",
	}}
)

const stepKeys = "id kind name description inputs outputs next approval risk_level timeout_ms retry compensation "

// kindShapes has the keys that each kind adds to stepKeys.
var kindShapes = map[Kind]shape{
	Tool:        {keys: "tool action pinned_provider", extensions: "cacheable"},
	Branch:      {keys: "branches default", extensions: "join fallthrough"},
	Parallel:    {keys: "branches"},
	Suspend:     {keys: "resume"},
	Approval:    {keys: "prompt approvers artifacts on_approve on_reject on_timeout"},
	Map:         {keys: "over steps parallelism", extensions: "onError"},
	Loop:        {keys: "while max_iterations steps", extensions: "on_max_iterations"},
	Subworkflow: {keys: "workflow", extensions: "with"},
	Gate:        {keys: "command args cwd report on_fail"},
	Group:       {keys: "steps"},
	Transform:   {refused: map[string]string{"compute": "a transform is code: define it in Go, or make it a tool"}},
	Agent: {keys: "prompt adapter model sessionRef sandbox policy outputSchema maxRetries harness cacheable", refused: map[string]string{
		"agent":   "Baton has no installed agents; name an adapter, and a role under harness",
		"options": noProcess + "adapter program to take options",
		"cwd":     noProcess + "working directory",
	}},
}

var (
	extensionKinds = []Kind{Agent, Gate, Group, Transform}
	refusedKinds   = map[Kind]string{
		"pipeline": "use a map whose steps are the stages",
		"artifact": "list the file under outputsFiles",
	}
)

var otherNames = map[string][]string{
	"type": {"kind"}, "title": {"name"}, "timeout": {"timeout_ms", "timeoutMs"}, "retries": {"retry", "max_attempts"},
	"if": {"when"}, "condition": {"when", "while"}, "then": {"next"}, "else": {"default"}, "goto": {"next"},
	"items": {"over"}, "concurrency": {"parallelism"}, "with": {"inputs"}, "args": {"inputs"}, "run": {"command"},
	"event": {"on"}, "events": {"on"}, "undo": {"compensation"}, "user": {"userId"},
}

func (s shape) all() []string { return strings.Fields(s.keys + " " + s.extensions) }

func kindNames() (names []string) {
	for _, kind := range slices.Sorted(maps.Keys(kindShapes)) {
		names = append(names, string(kind))
	}
	return names
}

// stepShape gives a step of no known kind every key, so that only the kind is blamed.
func stepShape(kind Kind) shape {
	own, known := kindShapes[kind]
	own.what, own.keys, own.ofStep = "a step of kind "+string(kind), stepKeys+own.keys, true
	if !known {
		own.what = "a step"
		for _, name := range kindNames() {
			own.keys += strings.Join(kindShapes[Kind(name)].all(), " ") + " "
		}
	}
	return own
}

// open returns the section at n, which may be nil, and checks its keys.
func (r *reader) open(n *yamldoc.Node, shape shape) section {
	s := section{keyed.Open(n, keyed.Shape{What: shape.what, Keys: shape.all(), OtherNames: otherNames}, r.problems), r}
	for _, field := range s.Unknown() {
		s.reportKey(field, shape)
	}
	if s.Node == nil || !r.Strict {
		return s
	}
	for _, field := range s.Node.Fields {
		if name := field.Key.Text; slices.Contains(strings.Fields(shape.extensions), name) {
			r.extension(field.Key.Pos, name)
		} else if field.Value.Is(yamldoc.Null) && slices.Contains(s.Keys, name) {
			r.extension(field.Key.Pos, name+" with no value")
		}
	}
	return s
}

func (s section) reportKey(field yamldoc.Field, shape shape) {
	name := field.Key.Text
	if instead, ok := shape.refused[name]; ok {
		s.Problems.Errorf(field.Key.Pos, "unsupported", "%q is not supported in %s", name, s.What).WithHint("%s", instead)
		return
	}
	d := s.ReportUnknown(field)
	homes := slices.DeleteFunc(kindNames(), func(kind string) bool { return !slices.Contains(kindShapes[Kind(kind)].all(), name) })
	if meant, _ := s.Meant(name); shape.ofStep && len(homes) > 0 && !slices.Contains(otherNames[name], meant) {
		d.WithHint("it belongs in a step of kind %s", strings.Join(homes, " or "))
	}
}

// variant opens a map whose keys depend on the word under one of them, and returns
// that word if it is known.
func (r *reader) variant(n *yamldoc.Node, what, key string, keys map[string]string) (section, string) {
	words := slices.Sorted(maps.Keys(keys))
	shape := shape{what: what, keys: key}
	if chosen := n.Get(key); chosen != nil && slices.Contains(words, chosen.Text) {
		shape.what, words = what+" with "+key+": "+chosen.Text, []string{chosen.Text}
	}
	for _, word := range words {
		shape.keys += " " + keys[word]
	}
	s := r.open(n, shape)
	if d := s.Require(key); d != nil {
		d.WithHint("choose from %s", strings.Join(words, ", "))
	}
	return s, s.Choice(key, words...)
}
