package catalog

import (
	"cmp"
	"strings"

	"github.com/baton/baton/internal/store"
)

// Settings hold for the whole install. Their JSON is both stored and served.
type Settings struct {
	AgentsEnabled   bool   `json:"agents_enabled"`
	DefaultModel    string `json:"agents_default_model"`
	ApprovalPolicy  string `json:"agents_approval_policy" enum:"manual,balanced,autonomous"`
	SystemPrompt    string `json:"agents_system_prompt"`
	WatchdogSeconds int    `json:"agents_watchdog_timeout_seconds"`

	// These fill in what a saved workflow leaves null. They do not apply to imports.
	UseMCP             bool `json:"workflows_default_use_mcp"`
	UseSkills          bool `json:"workflows_default_use_skills"`
	UseMemory          bool `json:"workflows_default_use_memory"`
	StepTimeoutSeconds int  `json:"workflows_default_step_timeout_seconds"`
}

// Place implements [store.Document].
func (Settings) Place() store.Place { return store.Place{ID: 1} }

const savedSettings store.Collection[Settings] = "settings"

// AutoModel is the default model that leaves the choice to Baton.
const AutoModel = "auto"

// A SettingsPatch changes settings. Null changes nothing.
type SettingsPatch struct {
	AgentsEnabled      *bool   `json:"agents_enabled,omitempty" nullable:"true"`
	DefaultModel       *string `json:"agents_default_model,omitempty" nullable:"true" doc:"The model of an agent that names none. An empty one is auto."`
	ApprovalPolicy     Policy  `json:"agents_approval_policy,omitempty" doc:"The policy where neither workflow nor agent has one."`
	SystemPrompt       *string `json:"agents_system_prompt,omitempty" nullable:"true" maxLength:"20000" doc:"Follows the role in every agent's system text."`
	WatchdogSeconds    *int    `json:"agents_watchdog_timeout_seconds,omitempty" nullable:"true" minimum:"1" maximum:"86400" doc:"How long an agent may be silent."`
	UseMCP             *bool   `json:"workflows_default_use_mcp,omitempty" nullable:"true"`
	UseSkills          *bool   `json:"workflows_default_use_skills,omitempty" nullable:"true"`
	UseMemory          *bool   `json:"workflows_default_use_memory,omitempty" nullable:"true"`
	StepTimeoutSeconds *int    `json:"workflows_default_step_timeout_seconds,omitempty" nullable:"true" minimum:"0" maximum:"86400" doc:"At least 30, or 0 for no limit."`
}

// GetSettings returns the settings, which are the defaults until they are first changed.
func GetSettings(d *store.Docs) (Settings, error) {
	s := Settings{
		AgentsEnabled: true, DefaultModel: AutoModel, ApprovalPolicy: "balanced", WatchdogSeconds: 900,
		UseMCP: true, UseSkills: true, UseMemory: true,
	}
	saved, err := savedSettings.Get(d, s.Place().ID)
	set(&s, saved)
	return s, err
}

// PatchSettings changes some settings, and returns them all.
func PatchSettings(d *store.Docs, p SettingsPatch) (Settings, error) {
	s, err := GetSettings(d)
	if err != nil {
		return s, err
	}
	set(&s.AgentsEnabled, p.AgentsEnabled)
	set(&s.DefaultModel, p.DefaultModel)
	set(&s.SystemPrompt, p.SystemPrompt)
	set(&s.WatchdogSeconds, p.WatchdogSeconds)
	set(&s.UseMCP, p.UseMCP)
	set(&s.UseSkills, p.UseSkills)
	set(&s.UseMemory, p.UseMemory)
	s.DefaultModel = cmp.Or(strings.TrimSpace(s.DefaultModel), AutoModel)
	s.ApprovalPolicy = cmp.Or(string(p.ApprovalPolicy), s.ApprovalPolicy)
	if err := setTimeout(&s.StepTimeoutSeconds, p.StepTimeoutSeconds, "workflows_default_step_timeout_seconds"); err != nil {
		return s, err
	}
	return s, savedSettings.Put(d, &s)
}
