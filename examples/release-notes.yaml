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
            These are the commits of a release:

            {{.changes.list}}
            {{with .check.problem}}Your last summary was: {{$.summary.text}}
            A reviewer found a problem in it: {{.}}

            {{end}}Write a summary of the release for its users, in two or three plain
            sentences. Mention only what the commits show. Leave out hashes and line counts.
          output_schema:
            type: object
            required: [text]
            properties:
              text: { type: string, minLength: 1, maxLength: 600 }

        - id: check
          type: agent
          prompt: |
            These are the commits of a release:

            {{.changes.list}}
            Summary: {{.summary.text}}

            The summary is accurate if it claims nothing that the commits do not show.
            Is it? If not, say in one sentence what the problem is.
          output_schema:
            type: object
            required: [accurate, problem]
            properties:
              accurate: { type: boolean }
              problem: { type: string, maxLength: 400 }

outputs:
  notes: |
    # Release notes

    {{with .summary.text}}{{.}}

    {{end}}## Changes

    {{.changes.list}}
