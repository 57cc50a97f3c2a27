package baton_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/big"
	"net/netip"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/baton/baton"
)

type tree struct {
	Name     string  `json:"name"`
	Children []*tree `json:"children"`
}

type Stamp struct{ At time.Time }

// awkward has the types whose JSON is not what their kind suggests.
type awkward struct {
	Stamp
	Least    int64
	Most     uint64
	Tenth    float64
	Spelled  json.Number
	Loose    any
	Huge     *big.Int
	Bytes    []byte
	Raw      json.RawMessage
	Address  netip.Addr
	NilMap   map[string]int
	ByNumber map[int]string
	Tree     tree
	Quoted   struct {
		N int64 `json:"n,string"`
	}
	Embeds struct{ *Stamp }
}

func TestValuesSurviveExactly(t *testing.T) {
	t.Parallel()
	want := awkward{
		Stamp: Stamp{time.Unix(1e9, 1).UTC()}, Least: math.MinInt64, Most: math.MaxUint64, Tenth: 0.1, Spelled: "1.10", Loose: json.Number("9007199254740993"),
		Huge: new(big.Int).Lsh(big.NewInt(1), 200), Bytes: []byte{0, 255}, Raw: json.RawMessage(`{"a":1e400}`), Address: netip.IPv6Loopback(),
		ByNumber: map[int]string{1: "a"}, Tree: tree{"root", []*tree{{Name: "leaf"}}},
	}
	same := baton.DefineTool("same", func(_ context.Context, v awkward) (awkward, error) { return v, nil })
	w := commit(t, baton.DefineWorkflow(baton.Definition{
		ID: "flow", Version: "1.0.0", InputSchema: baton.SchemaFor[awkward](), Result: []string{"$steps.given", "$steps.written"},
		Steps: steps{call("given", "same", "$input"), call("written", "same", want), awaitGo},
	}), same)
	e := open(t, t.TempDir(), w)
	id := start(t, e, w, want)
	idle(t, e, id) // so that the values are read back from the journal
	must(t, e.Signal(t.Context(), id, "go", nil))
	var got []awkward
	must(t, e.Wait(t.Context(), id, &got))
	equalBig, equalAddr := func(a, b *big.Int) bool { return a.Cmp(b) == 0 }, func(a, b netip.Addr) bool { return a == b }
	if diff := cmp.Diff([]awkward{want, want}, got, cmp.Comparer(equalBig), cmp.Comparer(equalAddr)); diff != "" {
		t.Error(diff)
	}
}

func TestHowAToolFails(t *testing.T) {
	t.Parallel()
	type input struct {
		N int8 `json:"n"`
	}
	failing := func(err error) func(context.Context) (float64, error) {
		return func(context.Context) (float64, error) { return 0, err }
	}
	busy := errors.New("busy")
	for name, c := range map[string]struct {
		inputs     data
		do         func(context.Context) (float64, error)
		calls      int
		code, says string
	}{
		"plain":         {data{"n": 1}, failing(busy), 3, "", "busy"},
		"with a code":   {data{"n": 1}, failing(&baton.StepError{Code: "rate_limited", Err: busy}), 3, "rate_limited", "busy"},
		"permanent":     {data{"n": 1}, failing(fmt.Errorf("the bank: %w", &baton.StepError{Permanent: true, Err: busy})), 1, "internal", "the bank: busy"},
		"not JSON":      {data{"n": 1}, func(context.Context) (float64, error) { return math.NaN(), nil }, 1, "internal", "NaN"},
		"missing field": {data{}, nil, 0, "input_invalid", "'n'"},
		"unknown field": {data{"n": 1, "m": 1}, nil, 0, "input_invalid", "'m'"},
		"out of range":  {data{"n": 128}, nil, 0, "input_invalid", "127"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var calls []baton.CallInfo
			tool := baton.DefineTool("try", func(ctx context.Context, _ input) (float64, error) {
				calls = append(calls, baton.CallFrom(ctx))
				return c.do(ctx)
			})
			w := commit(t, define(call("it", "try", c.inputs)), tool.With(baton.ToolPolicy{Retry: baton.Retry{MaxAttempts: 3}}))
			e := open(t, t.TempDir(), w)
			id := start(t, e, w, nil)
			err := e.Wait(t.Context(), id, nil)
			got, _ := errors.AsType[*baton.RunError](err)
			if got == nil || got.Status != baton.Failed || got.Step != "it" || got.Code != c.code || !strings.Contains(got.Message, c.says) || len(calls) != c.calls {
				t.Fatalf("got %#v after %d calls", got, len(calls))
			}
			for i, info := range calls {
				if want := (baton.CallInfo{RunID: id, Step: "it", Attempt: i + 1, IdempotencyKey: calls[0].IdempotencyKey}); info != want || info.IdempotencyKey == "" {
					t.Errorf("call %d was %+v", i+1, info)
				}
			}
		})
	}
}

func TestAToolThatPanicsOrOverrunsFailsOnlyItsRun(t *testing.T) {
	t.Parallel()
	tool := baton.DefineTool("try", func(ctx context.Context, how string) (any, error) {
		switch how {
		case "panic":
			panic("oh no")
		case "exit":
			runtime.Goexit()
		}
		<-ctx.Done()
		return nil, ctx.Err()
	})
	w := commit(t, define(call("it", "try", "$input.how")), tool.With(baton.ToolPolicy{Timeout: 200 * time.Millisecond}))
	e := open(t, t.TempDir(), w)
	for how, want := range map[string]string{"panic": `(?s)panic: oh no.*tool_test\.go`, "exit": "without returning", "overrun": "no result within 200ms"} {
		if err := e.Wait(t.Context(), start(t, e, w, data{"how": how}), nil); err == nil || !regexp.MustCompile(want).MatchString(err.Error()) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestATypedToolTakesAllOfAnInputThatHasAFolder(t *testing.T) {
	t.Parallel()
	type base struct {
		N int `json:"n"`
	}
	type hiding struct {
		M string `json:"n"`
		base
	}
	type plain struct{ N string }
	w := commit(t, define(call("plain", "plain", "$input"), call("folder", "echo", "$run.workspace"), call("hiding", "hiding", data{"n": "$steps.plain"})), echo,
		baton.DefineTool("plain", func(_ context.Context, in plain) (string, error) { return in.N, nil }),
		baton.DefineTool("hiding", func(_ context.Context, in hiding) (string, error) { return in.M, nil }))
	e := open(t, t.TempDir(), w)
	expect(t, e, start(t, e, w, plain{"text"}), `"text"`)
}

func TestAToolThatMutatesCanNeedApproval(t *testing.T) {
	t.Parallel()
	w := commit(t, baton.DefineWorkflow(baton.Definition{ID: "flow", Version: "1.0.0", Approval: baton.AskOnMutate}).Step(call("it", "echo", baton.Literal("text"))),
		echo.With(baton.ToolPolicy{Mutates: []string{"database:orders"}}))
	e := open(t, t.TempDir(), w)
	id := start(t, e, w, nil)
	wait := idle(t, e, id).Waits[0]
	if !strings.Contains(wait.Prompt, "database:orders") || !cmp.Equal(wait.Artifacts, []any{"text"}) {
		t.Errorf("the run waits for %+v", wait)
	}
	must(t, e.Approve(t.Context(), id, baton.Decision{Who: "ada", Step: wait.Step}))
	expect(t, e, id, `"text"`)
}
