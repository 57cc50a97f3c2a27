# Turns raw notes into a digest of what has not been reported yet. A gate checks it
# against the notes, you approve it, and only then is it remembered for the next run.
#
#   baton run examples/digest.pipeline.yaml --model ollama/qwen3 --brief "$(git log --oneline -30)"
#   baton approve last        # or: baton reject last --note "Lead with the outage"
format: 1
kind: workflow

agents:
  - title: Writer
    task: Write a digest that a busy colleague can read in a minute.
    use_mcp: false
  - title: Checker
    task: Make sure that the digest is true to the notes, and repeats no old news.
    use_mcp: false
  - title: Archivist
    task: Keep the record of what has been reported.

workflow:
  name: Digest
  description: What is new in a pile of notes, checked and approved.
  max_loops: 2
  step_timeout_seconds: 600
  steps:
    - name: Write
      agent: 0
      on_error: retry
      max_retries: 1
      instructions: |
        The brief holds the notes. Sum up what is new in five bullets at most, the
        weightiest first. If nothing is new, or there is no brief, say so in one line.

        Leave out what has been reported before:
        {{state.reported | Nothing has.}}

        Your last draft, to mend if it was sent back:
        {{step.0.output | There is none.}}

    - name: Check
      kind: gate
      agent: 1
      instructions: |
        Fail the digest if it claims something that the brief does not support, or
        repeats any of this:
        {{state.reported | Nothing has been reported before.}}

    - name: Approve
      kind: approval
      instructions: Is this digest ready to send?

    - name: Remember
      agent: 2
      mcp_servers: precursor
      instructions: |
        Add one short line for each item of the digest to the list below, keep the
        newest 100 lines, and save them with workflow_state_set under the key "reported".
        {{state.reported | The list is empty.}}

        Then give the digest as your artifact, changed only where a reviewer asked for it.
