# Release notes from the history of the git repository that you run this in:
#
#   baton run examples/release-notes.yaml
#
# Name a model, and one agent also writes a summary, which another checks:
#
#   baton run examples/release-notes.yaml --model ollama/qwen3
name: release-notes
description: Write release notes from the latest commits.

inputs:
  count: { type: integer, default: 10, description: how many commits to cover }
  range: { type: string, default: HEAD, description: "a git revision range, such as v1.0..HEAD" }

steps:
  - id: history
    command: [git, rev-list, --no-merges, "--max-count={{.inputs.count}}", --end-of-options, "{{.inputs.range}}", --]

  - id: commits
    for_each: "{{lines .history.stdout}}"
    parallel: true
    steps:
      - id: title
        command: [git, show, --no-patch, --no-show-signature, "--format=%s (%h)", "{{.item}}"]
      - id: size
        command: [git, show, --shortstat, --no-show-signature, --format=, "{{.item}}"]

  - id: changes
    set:
      list: |-
        {{range .commits.items}}- {{trim .title.stdout}}{{with trim .size.stdout}}: {{.}}{{end}}
        {{else}}No commits.
        {{end}}

  - id: summarize
    if: baton.has_agent && commits.count > 0
    loop:
      until: check.accurate
      max: 3
      steps:
        - id: summary
          type: agent
          prompt: |
            Write a summary of this release for its users, in two or three sentences.
            Mention only what these commits show.

            {{.changes.list}}
            {{with .check.problem}}A reviewer found a problem in your last try: {{.}}{{end}}
          output_schema:
            type: object
            required: [text]
            properties:
              text: { type: string, minLength: 1 }

        - id: check
          type: agent
          prompt: |
            Check a release summary against its commits. It is accurate if it claims
            nothing that they do not show. If it is not, say what the problem is.

            Summary: {{.summary.text}}

            Commits:
            {{.changes.list}}
          output_schema:
            type: object
            required: [accurate, problem]
            properties:
              accurate: { type: boolean }
              problem: { type: string }

outputs:
  notes: |
    # Release notes

    {{with .summary.text}}{{.}}

    {{end}}## Changes

    {{.changes.list}}
