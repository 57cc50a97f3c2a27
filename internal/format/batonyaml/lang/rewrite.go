package lang

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"text/template/parse"
)

// A rewriter binds a template's references, and replaces every read and every
// print with a call to one of the plumbing functions. That is how a template
// gets a scope for its dot, and Baton's rules for values in place of Go's.
//
// In its methods, root says that dot is still the scope, and main that $ is.
type rewriter struct {
	template *Template
	env      Env
	defined  map[string]*parse.Tree
	err      *Error
}

func (w *rewriter) fail(near, hint, format string, args ...any) {
	if w.err == nil {
		w.err = &Error{Message: fmt.Sprintf(format, args...), Near: near, Hint: hint}
	}
}

func (w *rewriter) list(list *parse.ListNode, root, main bool) {
	if list == nil {
		return
	}
	for _, node := range list.Nodes {
		switch n := node.(type) {
		case *parse.TextNode:
			n.Text = []byte(w.env.Expand(string(n.Text)))
		case *parse.ActionNode:
			if w.pipe(n.Pipe, root, main, Required); len(n.Pipe.Decl) == 0 {
				n.Pipe.Cmds = append(n.Pipe.Cmds, command("_print", dollar()))
			}
		case *parse.IfNode:
			w.pipe(n.Pipe, root, main, Required)
			w.list(n.List, root, main)
			w.list(n.ElseList, root, main)
			if len(n.Pipe.Decl) == 0 {
				n.Pipe.Cmds = append(n.Pipe.Cmds, command("_test"))
			}
		case *parse.RangeNode:
			w.branch(&n.BranchNode, root, main)
		case *parse.WithNode:
			w.branch(&n.BranchNode, root, main)
		case *parse.TemplateNode:
			if w.pipe(n.Pipe, root, main, Required); w.defined[n.Name] == nil {
				w.fail(n.Name, "", "no template %q is defined", n.Name)
			}
		}
	}
}

func (w *rewriter) branch(n *parse.BranchNode, root, main bool) {
	w.pipe(n.Pipe, root, main, Required)
	w.list(n.List, false, main)
	w.list(n.ElseList, root, main)
}

func (w *rewriter) pipe(pipe *parse.PipeNode, root, main bool, need Need) {
	if pipe == nil {
		return
	}
	if slices.ContainsFunc(pipe.Decl, func(v *parse.VariableNode) bool { return v.Ident[0] == "$" }) {
		w.fail("$", "give the variable a name, as in $item", "$ cannot be set")
	}
	// What feeds default or coalesce may be absent.
	for i, cmd := range slices.Backward(pipe.Cmds) {
		if calls(cmd, "default") || calls(cmd, "coalesce") {
			need = Optional
		}
		if path := indexedPath(cmd, root, main); path != nil && i == 0 {
			cmd.Args = []parse.Node{w.reference(path, path[0], need)}
			continue
		}
		w.checkArguments(cmd, i > 0)
		for j, arg := range cmd.Args {
			cmd.Args[j] = w.operand(arg, root, main, need)
		}
	}
}

// checkArguments finds at load the calls that Go would refuse at run time.
func (w *rewriter) checkArguments(cmd *parse.CommandNode, piped bool) {
	name, given := showDashes(cmd.Args[0].String()), len(cmd.Args)-1
	if piped {
		given++
	}
	if _, isFunc := cmd.Args[0].(*parse.IdentifierNode); !isFunc && given > 0 {
		w.fail(name, "give each value its own {{ }}, or put a function first", "%s is not a function, and takes no arguments", name)
	} else if fn := reflect.TypeOf(funcs[name]); fn != nil && !fn.IsVariadic() && given != fn.NumIn() {
		w.fail(name, "a value that is piped in counts as the last", "%s takes %s", name, arguments[fn.NumIn()])
	}
}

func calls(cmd *parse.CommandNode, name string) bool {
	id, ok := cmd.Args[0].(*parse.IdentifierNode)
	return ok && id.Ident == name
}

// indexedPath returns the keys of {{index . "a" "b"}}, which is a reference too.
func indexedPath(cmd *parse.CommandNode, root, main bool) []string {
	if !calls(cmd, "index") || len(cmd.Args) < 3 {
		return nil
	}
	if from := cmd.Args[1].String(); (!root || from != ".") && (!main || from != "$") {
		return nil
	}
	var path []string
	for _, arg := range cmd.Args[2:] {
		key, ok := arg.(*parse.StringNode)
		if !ok {
			return nil
		}
		path = append(path, key.Text)
	}
	return path
}

func (w *rewriter) operand(node parse.Node, root, main bool, need Need) parse.Node {
	switch n := node.(type) {
	case *parse.FieldNode:
		if root {
			return w.reference(n.Ident, n.String(), need)
		}
		if main && len(n.Ident) > 1 {
			bind(w.env, strings.Split(showDashes(n.String()[1:]), "."), showDashes(n.String()), Shadowed)
		}
		return get(&parse.DotNode{NodeType: parse.NodeDot}, n.Ident)
	case *parse.VariableNode:
		switch {
		case !main || n.Ident[0] != "$":
			return get(&parse.VariableNode{NodeType: parse.NodeVariable, Ident: n.Ident[:1]}, n.Ident[1:])
		case len(n.Ident) > 1:
			return w.reference(n.Ident[1:], n.String(), need)
		}
		return w.wholeScope()
	case *parse.DotNode:
		if root {
			return w.wholeScope()
		}
		return get(n, nil)
	case *parse.ChainNode:
		return get(w.operand(n.Node, root, main, need), n.Field)
	case *parse.PipeNode:
		w.pipe(n, root, main, need)
	case *parse.StringNode:
		n.Text = w.env.Expand(n.Text)
	case *parse.IdentifierNode:
		w.checkFunc(n.Ident)
	}
	return node
}

func (w *rewriter) checkFunc(name string) {
	switch name {
	case "and", "or", "slice": // Go's own serve as they are
	case "kv", "kvContains", "vault", "secret", "memory":
		w.fail(name, "", "the template function %s is not supported", name)
	default:
		if funcs[name] == nil {
			hint := suggestFunc(name, funcs)
			if slices.Contains(w.env.Names(), name) {
				hint = "a reference starts with a dot, as in {{." + name + "}}"
			}
			w.fail(name, hint, "unknown template function %q", name)
		}
	}
}

func (w *rewriter) reference(path []string, spelling string, need Need) parse.Node {
	path = strings.Split(showDashes(strings.Join(path, "\x00")), "\x00")
	w.template.refs = append(w.template.refs, bind(w.env, path, showDashes(spelling), need))
	index := len(w.template.refs) - 1
	number := &parse.NumberNode{NodeType: parse.NodeNumber, IsInt: true, Int64: int64(index), Text: strconv.Itoa(index)}
	return call("_ref", dollar(), number)
}

// wholeScope stands for a bare dot, as a map of all that is in scope.
func (w *rewriter) wholeScope() parse.Node {
	var pairs []parse.Node
	for _, name := range w.env.Names() {
		pairs = append(pairs, quoted(name), w.reference([]string{name}, "", Optional))
	}
	return call("_map", pairs...)
}

func get(from parse.Node, path []string) parse.Node {
	args := []parse.Node{from}
	for _, key := range path {
		args = append(args, quoted(showDashes(key)))
	}
	return call("index", args...)
}

func call(name string, args ...parse.Node) parse.Node {
	return &parse.PipeNode{NodeType: parse.NodePipe, Cmds: []*parse.CommandNode{command(name, args...)}}
}

func command(name string, args ...parse.Node) *parse.CommandNode {
	return &parse.CommandNode{NodeType: parse.NodeCommand, Args: append([]parse.Node{parse.NewIdentifier(name)}, args...)}
}

func dollar() parse.Node {
	return &parse.VariableNode{NodeType: parse.NodeVariable, Ident: []string{"$"}}
}

func quoted(text string) parse.Node {
	return &parse.StringNode{NodeType: parse.NodeString, Quoted: strconv.Quote(text), Text: text}
}
