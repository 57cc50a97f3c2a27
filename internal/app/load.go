package app

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/baton/baton/internal/action/agent"
	"github.com/baton/baton/internal/diag"
	"github.com/baton/baton/internal/format/batonyaml"
	"github.com/baton/baton/internal/format/pipeline"
	"github.com/baton/baton/internal/format/source"
	"github.com/baton/baton/internal/format/workflowmd"
	"github.com/baton/baton/internal/program"
	"github.com/baton/baton/internal/value"
)

// DefaultConfig is the config that is used, if it exists, when none is named.
const DefaultConfig = "baton.yaml"

// A Payer is the user's word on who answers agent steps that name no runtime.
type Payer struct {
	// Model is PROVIDER/NAME, and Runtime an entry under runtimes.
	Model   string `json:"model,omitempty"`
	Runtime string `json:"runtime,omitempty"`
}

// A Source says what to load.
type Source struct {
	File string
	// Config, if set, offers File's agents its runtimes, servers, skills and budgets.
	Config string
	Payer
	// Dir, if set, is the run's working directory, from which File is read.
	Dir string
	// Texts are files that are on no disk, by name. File may be one of them.
	Texts map[string][]byte

	// These are for a WORKFLOW.md or stages. Code is a key of [Config.Code].
	Code, CacheKey string
	Strict         bool
	// OverMCP marks the runs as an assistant's.
	OverMCP bool

	converting bool
}

// A Loaded is a compiled file, from which any number of runs can be started.
type Loaded struct {
	*batonyaml.Result
	// Pipeline is set if that is what it is, and Flow for a WORKFLOW.md or stages.
	Pipeline *pipeline.Pipeline
	Flow     *workflowmd.Result

	pin     pin
	encoded func() ([]byte, error)
	// unready is set if some action would fail for want of a model or a key.
	unready bool
}

// Load compiles a file of any format. If it has mistakes, the error is a [diag.List].
func (a *App) Load(from Source) (*Loaded, error) {
	l, err := a.load(from)
	if err != nil || l.Flow == nil || l.Flow.Stages == nil || l.Flow.Stages.Dir == "" {
		return l, err
	}
	// Stages name their own working directory.
	if from.Texts == nil {
		from.File = l.pin.Files.Abs(from.File)
	}
	from.Dir = l.pin.Files.Abs(l.Flow.Stages.Dir)
	return a.load(from)
}

func (a *App) load(from Source) (*Loaded, error) {
	if info, err := os.Stat(a.abs(from.Dir)); from.Dir != "" && (err != nil || !info.IsDir()) {
		return nil, refuse(Invalid, "the working directory %s is not a folder", from.Dir)
	}
	limits, err := program.DefaultLimits().Override(a.config.Env)
	if err != nil {
		return nil, err
	}
	files := source.Open(a.abs(from.Dir), from.File, limits, a.config.Env, nil)
	for name, text := range from.Texts {
		files.Add(filepath.Clean(name), text)
	}
	if info, err := os.Stat(files.Abs(files.Main)); err == nil && info.IsDir() && from.Texts == nil {
		files.Main = filepath.Join(files.Main, "WORKFLOW.md")
	}
	// Only Baton YAML can declare a runtime or a server itself.
	if from.Config == "" && from.Code == "" && (isPipeline(files) || workflowmd.Is(files)) {
		from.Config = a.defaultConfig()
	}
	if from.Config != "" && a.abs(filepath.Clean(from.Config)) != files.Abs(files.Main) {
		if files.Config = filepath.Clean(from.Config); from.Dir != "" {
			files.Config = a.abs(files.Config)
		}
	}
	p := a.newPin(files, from.Payer)
	p.Code, p.CacheKey, p.OverMCP, p.strict = from.Code, from.CacheKey, from.OverMCP, from.Strict
	if p.converting = from.converting; p.converting {
		if err := checkConvertible(files); err != nil {
			return nil, err
		}
	}
	return a.compile(p)
}

// LoadConfig compiles a config, or else the default one, or else an empty one.
func (a *App) LoadConfig(file string, payer Payer) (*Loaded, error) {
	file = cmp.Or(file, a.defaultConfig())
	files, err := a.openFiles(a.config.Dir, file, nil)
	if err != nil {
		return nil, err
	}
	switch {
	case file == "":
		files.Main = ""
	case workflowmd.Is(files):
		return nil, fmt.Errorf("%s is a workflow, and not a config: name it as a FILE", file)
	case isPipeline(files):
		return nil, fmt.Errorf("%s is a pipeline, and not a config: import it through the API", file)
	}
	return a.compile(a.newPin(files, payer))
}

// LoadStored compiles a pipeline that has no file, with what a config offers.
func (a *App) LoadStored(config *Loaded, stored *pipeline.Pipeline) (*Loaded, error) {
	p := config.pin
	p.Files, p.Stored = p.Files.Pinned(), stored
	p.Files.Config = p.Files.Main
	return a.compile(p)
}

func (a *App) defaultConfig() string {
	if _, err := os.Stat(a.abs(DefaultConfig)); err != nil {
		return ""
	}
	return DefaultConfig
}

func (a *App) newPin(files *source.Set, payer Payer) pin {
	return pin{Files: files, Payer: payer, FallbackModel: a.config.Env["BATON_MODEL"], Accounts: agent.ReadAccounts(a.config.Env)}
}

// openFiles returns a live set, whose variables fall back on earlier ones.
func (a *App) openFiles(dir, file string, earlier map[string]string) (*source.Set, error) {
	limits, err := program.DefaultLimits().Override(a.config.Env)
	if dir != a.config.Dir {
		file = a.abs(file)
	}
	return source.Open(dir, file, limits, a.config.Env, earlier), err
}

func isPipeline(files *source.Set) bool {
	return !workflowmd.Is(files) && pipeline.Is(files.Tree(files.Main, &diag.List{}))
}

func (a *App) compile(p pin) (*Loaded, error) {
	options, err := a.options(p)
	if err != nil {
		return nil, err
	}
	l := &Loaded{Pipeline: p.Stored, pin: p, encoded: sync.OnceValues(func() ([]byte, error) { return value.Encode(p) })}
	switch {
	case p.Stored != nil || p.Files.Main == "":
		l.Result, err = batonyaml.Configure(p.Files, options)
	case workflowmd.Is(p.Files):
		err = a.readFlow(l, options)
	case isPipeline(p.Files):
		err = l.readPipeline(options)
	default:
		l.Result, err = batonyaml.Compile(p.Files, options)
	}
	if err != nil {
		return nil, err
	}
	if l.Pipeline != nil {
		l.Pipeline.Compile(l.Program, l.Offer, l.Live)
	}
	l.Program.Reach(func(n *program.Node) {
		if do, ok := n.Body.(*program.Do); ok && check(do.Action) != nil {
			l.unready = true
		}
	}, slices.Collect(maps.Values(l.Program.Entries))...)
	return l, nil
}

func (a *App) options(p pin) (options batonyaml.Options, err error) {
	options = batonyaml.Options{
		Env: a.config.Env, Secrets: a.secrets, Verbs: a.config.Verbs, Accounts: p.Accounts, Runtime: p.Runtime, Agents: a.agents,
	}
	if p.Model != "" {
		options.Model, err = p.Accounts.Runtime(p.Model, a.config.Env)
	} else if p.FallbackModel != "" {
		if options.FallbackModel, err = p.Accounts.Runtime(p.FallbackModel, a.config.Env); err != nil {
			err = fmt.Errorf("BATON_MODEL: %w", err)
		}
	}
	return options, err
}

func (a *App) readFlow(l *Loaded, options batonyaml.Options) error {
	p := l.pin
	code, err := a.code(p)
	if err != nil {
		return err
	}
	if _, err := p.Files.ReadFile(p.Files.Main); err != nil {
		return fmt.Errorf("read %s: %w", p.Files.Main, err)
	}
	if l.Result, err = batonyaml.Configure(p.Files, options); err != nil {
		return err
	}
	home, _ := a.home() // without one, no run is stored
	var problems diag.List
	l.Flow = workflowmd.Compile(p.Files, l.Program, workflowmd.Options{
		Offer: l.Offer, Env: a.config.Env, Scratch: filepath.Join(home, "scratch"), CacheKey: p.CacheKey, Strict: p.strict, Code: code,
		Converting: p.converting,
	}, &problems)
	if l.Warnings = append(l.Warnings, problems.Masked(l.Secrets.Text)...).Sorted(); l.Flow == nil {
		return l.Warnings
	}
	l.Secrets = l.Secrets.With(l.Flow.Secrets)
	return nil
}

// Dir returns the working directory of its runs.
func (l *Loaded) Dir() string { return l.pin.Files.Dir }

// readPipeline reports the mistakes in the file and in its config together.
func (l *Loaded) readPipeline(options batonyaml.Options) (err error) {
	files := l.pin.Files
	var problems diag.List
	root := files.Tree(files.Main, &problems)
	doc := pipeline.Read(root, &problems)
	l.Result, err = batonyaml.Configure(files, options)
	if more, inFile := errors.AsType[diag.List](err); inFile || problems.Errors() > 0 {
		return append(problems, more...).Sorted()
	} else if err != nil {
		return err
	}
	pipeline.Review(doc, root, l.Offer, &problems)
	l.Pipeline, l.Warnings = pipeline.InFile(doc, files.Abs(files.Main)), append(l.Warnings, problems...).Sorted()
	return nil
}

func check(action program.Action) error {
	if checker, ok := action.(program.Checker); ok {
		return checker.Check()
	}
	return nil
}

// Entry returns the workflow or trigger of that name. With no name, the file
// must leave no doubt.
func (l *Loaded) Entry(name string) (*program.Workflow, error) {
	entries := l.Program.Entries
	if entries[name] != nil {
		return entries[name], nil
	}
	switch names := slices.Sorted(maps.Keys(entries)); {
	case len(names) == 0:
		return nil, refuse(Missing, "%s has no workflow and no enabled manual trigger", cmp.Or(l.pin.Files.Main, "the config"))
	case name != "":
		return nil, refuse(Missing, "%s has no workflow or enabled manual trigger %q: %s", l.pin.Files.Main, name, diag.Suggestion(name, names))
	case l.Program.Main != nil:
		return l.Program.Main, nil
	case len(names) == 1:
		return entries[names[0]], nil
	default:
		return nil, refuse(Invalid, "%s has several things to run; name one of %s", l.pin.Files.Main, strings.Join(names, ", "))
	}
}
