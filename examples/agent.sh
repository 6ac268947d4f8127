#!/bin/sh
# A pretend agent that needs no key. It takes eight steps, and reports what each would have used.
for step in 1 2 3 4 5 6 7 8; do
    echo "step $step of 8"
    echo "KTESIO_USAGE {\"sequence\": $step, \"model\": \"gpt-4o\", \"input_tokens\": 4000, \"output_tokens\": 1000}"
    sleep 0.3
done
echo "all done"
