package program_test

import (
	"strings"
	"testing"

	"github.com/baton/baton/internal/program"
	"github.com/baton/baton/internal/value"
)

func TestBind(t *testing.T) {
	w := &program.Workflow{Inputs: []program.Input{
		{Name: "count", Type: value.Integer, Required: true, Description: "how many"},
		{Name: "label", Type: value.String, Default: "none"},
		{Name: "extra", Type: value.Any},
	}}
	for given, want := range map[string]string{
		`{"count":"3"}`:              `{"count":3,"extra":null,"label":"none"}`,
		`{"count":0,"label":""}`:     `{"count":0,"extra":null,"label":""}`,
		`{"count":1,"label":1.10}`:   `{"count":1,"extra":null,"label":"1.10"}`,
		`{"count":null}`:             `input "count" is required: an integer (how many)`,
		`{"count":"many","lable":1}`: "input \"count\": want an integer, got \"many\"\nunknown input \"lable\": did you mean \"label\"?",
	} {
		var inputs map[string]any
		if err := value.Decode([]byte(given), &inputs); err != nil {
			t.Fatal(err)
		}
		bound, err := w.Bind(inputs)
		got := value.JSON(bound)
		if err != nil {
			got = err.Error()
		}
		if got != want {
			t.Errorf("%s: got %s, want %s", given, got, want)
		}
	}
}

func TestLimitsCanBeOverridden(t *testing.T) {
	read := func(text string) (program.Limits, error) {
		return program.DefaultLimits().Override(map[string]string{"BATON_MAX_FAN_OUT": text})
	}
	want := program.DefaultLimits()
	want.FanOut.Max = 5
	if got, err := read("5"); err != nil || got != want {
		t.Errorf("got %v, %v; want %v", got, err, want)
	}
	for _, text := range []string{"0", "-1", "1k"} {
		if _, err := read(text); err == nil || !strings.Contains(err.Error(), "BATON_MAX_FAN_OUT") {
			t.Errorf("%s: got %v, want an error that names the setting", text, err)
		}
	}
}
