# Every key, none at its default.
format: 1
kind: workflow
exported_by: a test
exported_at: 2026-03-01T09:00:00Z
x-tools: &tools [tides, charts]
agents:
  - export_id: a-1
    title: Harbour pilot
    task: Plot a course from ${PORT} to the café.
    model: 4.10
    role: Navigator
    use_mcp: false
    use_skills: no
    use_memory: Off
    autonomy_enabled: true
    max_steps: 30
    max_retries: 2
    token_budget: 5000000000
    approval_policy: manual
    inline: true
  - title: 007
workflow:
  export_id: w-1
  name: Passage plan
  description: >-
    Plans a passage,
    then checks it.
  icon: ⚓
  color: "#003366"
  clear_artifacts: false
  max_loops: 5
  step_timeout_seconds: 600
  approval_policy: autonomous
  role: { name: Skipper, system_prompt: Be brief. }
  schedule: { interval_seconds: 3600, run_at_minute: 0, timezone: Europe/Lisbon, days_of_week: 31 }
  steps:
    - agent: 0
      name: Plot
      kind: inline
      instructions: |
        Sail to {{run.input | Horta}}.

          Mind the reef.
      on_error: retry
      max_retries: 3
      use_mcp: true
      use_skills: false
      use_memory: true
      mcp_servers: *tools
    - agent: 1
      kind: gate
      on_fail_position: 0
      on_unclear: pass
      context_mode: selected
      context_sources: 0
      mcp_servers: ""
    - kind: approval
      on_reject: stop
