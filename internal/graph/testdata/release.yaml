workflows:
  notify: { steps: [ { log: sent } ] }
steps:
  - { id: build, name: 'Build <all> "targets" #1 with ${TOKEN}', command: [make], compensate: { command: [make, clean] } }
  - { id: sign, approval: { prompt: Ship it?, on_reject: rework } }
  - parallel:
      - { id: paid, await: paid }
      - { id: each, for_each: [a, b], steps: [ { id: pause, sleep: 1s } ] }
  - id: polish
    loop: { max: 3, until: lint.exit_code == 0, steps: [ { id: lint, command: [lint] } ] }
  - id: route
    switch: [ { if: sign.approved, steps: [ { id: tell, if: lint.exit_code < 1, call: notify } ] } ]
hooks: [ { at: fail, log: failed } ]
