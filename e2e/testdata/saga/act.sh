# The outside world: act.sh VERB THING notes a deed, with its key, and gives a receipt.
echo "$1 $2 $BATON_IDEMPOTENCY_KEY" >> ledger
while [ -e "stall $1 $2" ]; do sleep 0.02; done
[ "$1" != ship ] && printf '{"receipt": "%s-%s"}' "$1" "$2"
