package price

import (
	"regexp"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/baton/baton/internal/journal"
	"github.com/baton/baton/internal/testkit"
)

func TestMain(m *testing.M) { testkit.RunSeeded(m) }

func TestCost(t *testing.T) {
	p := Price{Input: 3, Output: 15, CacheRead: 0.3, CacheWrite: 3.75, Tiers: []Tier{{200_000, 6, 22.5, 0.6, 7.5}}}
	for _, c := range []struct {
		usage journal.Usage
		want  float64
	}{
		{journal.Usage{}, 0},
		{journal.Usage{CacheReadTokens: 1}, 0.0000003},
		{journal.Usage{InputTokens: 1000, OutputTokens: 100, CacheReadTokens: 10_000, CacheWriteTokens: 2000}, 0.015},
		{journal.Usage{InputTokens: 200_000, OutputTokens: 1000}, 0.615},
		{journal.Usage{InputTokens: 1000, CacheReadTokens: 200_000, OutputTokens: 1000}, 0.1485},
	} {
		if got := p.Cost(c.usage); got != journal.Dollars(c.want) {
			t.Errorf("%+v costs %v, want $%v", c.usage, got, c.want)
		}
	}
}

func TestListedModels(t *testing.T) {
	for model, want := range map[string]float64{
		"claude-sonnet-4-5": 3, "claude-sonnet-4-5-20250929": 3, "claude-sonnet-4-5@20250929": 3, "claude-sonnet-4-20250514": 3,
		"anthropic/claude-sonnet-4.5": 3, "Claude-Opus-4-1": 15, "claude-opus-5-5": 4,
		"gpt-4o": 2.5, "gpt-4o-2024-05-13": 5, "openai/gpt-4o-mini": 0.15, "gpt-5-nano-2025-08-07": 0.05, "o3": 2,
		"models/gemini-2.5-pro": 1.25, "google/gemini-2.5-flash-preview-09-2025": 0.3,
	} {
		if p, ok := Table(nil).Lookup(model); !ok || p.Input != want {
			t.Errorf("%s: got %+v, %v; want an input price of %v", model, p, ok, want)
		}
	}
	p, _ := Table(nil).Lookup("claude-sonnet-4-5")
	if p.Output != 15 || p.CacheRead != 0.3 || p.CacheWrite != 3.75 || len(p.Tiers) != 1 || p.Tiers[0] != (Tier{200_000, 6, 22.5, 0.6, 7.5}) {
		t.Errorf("got %+v", p)
	}
}

func TestLookAlikesStayUnknown(t *testing.T) {
	for model := range strings.FieldsSeq(`gpt-oss-120b openai/gpt-oss-20b gemma-3 claude-sonnet-4-9 claude-sonnet-4-50 claude-opus-9
		claude-sonnet-4-5-distilled claude-sonnet-4-5-DATE claude-opus-4-12345678 gpt-5.9 gpt-4o-2031-01-01 gpt-4o-audio-preview
		ft:gpt-4o-2024-08-06:acme::x1 gpt-4o-mini-2024-07-18.ft-x1 ollama/gpt-4o gemini-2.5-pro-tts gpt-4o:free anthropic/`) {
		if p, ok := Table(nil).Lookup(model); ok {
			t.Errorf("%s has the price %+v", model, p)
		}
	}
}

func TestTheListIsSound(t *testing.T) {
	if _, err := time.Parse(time.DateOnly, Date()); err != nil {
		t.Error(err)
	}
	for name, p := range list() {
		stem := strings.TrimSuffix(name, "-DATE")
		if stem != strings.ToLower(stem) || min(p.Input, p.Output, p.CacheRead, p.CacheWrite) <= 0 || p.CacheRead > p.Input {
			t.Errorf("%s: %+v", name, p)
		}
	}
}

func TestTheFirstRuleWinsOverTheList(t *testing.T) {
	table := Table{{"LOCAL/*", Price{}}, {"gpt-4?", Price{Input: 1}}, {"*4o*", Price{Input: 7}}}
	for model, want := range map[string]float64{"local/meta/Llama-4o": 0, "GPT-4o": 1, "gpt-4o-mini": 7, "o3": 2} {
		if p, ok := table.Lookup(model); !ok || p.Input != want {
			t.Errorf("%s: got %+v, %v; want an input price of %v", model, p, ok, want)
		}
	}
}

func TestGlobsAgreeWithRegularExpressions(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pattern := rapid.StringMatching(`[aé/*?]{0,5}`).Draw(t, "pattern")
		name := rapid.StringMatching(`[aé/*]{0,5}`).Draw(t, "name")
		want := regexp.MustCompile("^" + strings.NewReplacer("*", ".*", "?", ".").Replace(pattern) + "$").MatchString(name)
		if fits([]rune(pattern), []rune(name)) != want {
			t.Fatalf("want %v", want)
		}
	})
}
