package journal

import (
	"regexp"
	"strconv"
	"strings"
)

// A Path names one visit to one step, whatever else ran beside it:
//
//	review/files[3]/fix   step fix, in item 3 of files, in the call review
//	draft@2               the second visit, after a jump back
//	deploy#2/push         step push, in the second attempt at deploy
//	deploy:fail/notify    a hook of deploy; :fail/notify is the workflow's own
//	deploy:compensate     the undoing of deploy
//
// The path of the workflow itself is empty, or ends in a slash inside a call.
type Path string

// Step returns the path of a step in the list at p.
func (p Path) Step(id string) Path { return p.Workflow() + Path(id) }

// Workflow returns the path of the workflow that the step at p calls.
func (p Path) Workflow() Path {
	if p == "" || p[len(p)-1] == '/' {
		return p
	}
	return p + "/"
}

// Item returns the path of an item, a branch or a pass of the step at p.
func (p Path) Item(i int) Path { return p + "[" + Path(strconv.Itoa(i)) + "]" }

// Visit returns the path of visit n, counted from 1.
func (p Path) Visit(n int) Path { return p.numbered("@", n) }

// Attempt returns the path under which attempt n, counted from 1, does its work.
func (p Path) Attempt(n int) Path { return p.numbered("#", n) }

func (p Path) numbered(mark Path, n int) Path {
	if n <= 1 {
		return p
	}
	return p + mark + Path(strconv.Itoa(n))
}

// Aside returns the path of something that runs for the step at p without being
// part of it, such as its hooks.
func (p Path) Aside(name string) Path { return p + ":" + Path(name) }

// IsAside reports whether p lies in a hook or a compensation.
func (p Path) IsAside() bool { return strings.Contains(string(p), ":") }

// ID returns the id of the step, as written in the workflow.
func (p Path) ID() string {
	id := string(p[strings.LastIndexByte(string(p), '/')+1:])
	if _, aside, ok := strings.Cut(id, ":"); ok {
		id = aside
	}
	if i := strings.IndexAny(id, "[@#"); i >= 0 {
		id = id[:i]
	}
	return id
}

// Enclosing returns the leading parts of p, outermost first. Among them is the
// path of every step that p lies in or runs for.
func (p Path) Enclosing() []Path {
	var paths []Path
	for i, c := range p {
		if i > 0 && strings.ContainsRune("/[#:", c) {
			paths = append(paths, p[:i])
		}
	}
	return paths
}

// Within reports whether p is outer, or lies in the step or the workflow there.
func (p Path) Within(outer Path) bool {
	rest, ok := strings.CutPrefix(string(p), string(outer))
	return ok && (rest == "" || outer == outer.Workflow() || strings.ContainsRune("/[#:", rune(rest[0])))
}

// Matches reports whether a person who typed name could mean p: name is the
// whole path, its last segments, or the step's id.
func (p Path) Matches(name string) bool {
	return string(p) == name || strings.HasSuffix(string(p), "/"+name) || p.ID() == name
}

var (
	waitSuffix    = regexp.MustCompile(`(#\d+)?(:(again|ask)\d+)?$`)
	attemptNumber = regexp.MustCompile(`#\d+`)
)

// FirstAttempt returns the path that p would have in the first attempt at each
// step around it.
func (p Path) FirstAttempt() Path {
	if !strings.Contains(string(p), "#") {
		return p
	}
	return Path(attemptNumber.ReplaceAllString(string(p), ""))
}

// Again returns the path of the question whether the effect at p, interrupted
// for the nth time, may run again.
func (p Path) Again(n int) Path { return p.Aside("again" + strconv.Itoa(n)) }

// Ask returns the path of the nth question of the effect at p.
func (p Path) Ask(n int) Path { return p.Aside("ask" + strconv.Itoa(n)) }

// Waiter returns the path of the step that opened the wait at p.
func (p Path) Waiter() Path { return Path(waitSuffix.ReplaceAllString(string(p), "")) }
