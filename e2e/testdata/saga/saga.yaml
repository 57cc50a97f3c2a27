name: saga
steps:
  - id: hold
    for_each: [a, b, c]
    command: [sh, act.sh, hold, "{{.item}}"]
    compensate: { command: [sh, act.sh, free, "{{.hold.receipt}}"] }
  - { id: agree, approval: "Pay?" }
  - id: pay
    command: [sh, act.sh, pay, card]
    compensate: { command: [sh, act.sh, refund, "{{.pay.receipt}}"] }
  - { id: ship, command: [sh, act.sh, ship, parcel] }
