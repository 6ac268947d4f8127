#!/bin/sh
# A pretend service that answers each line of its input, and reports a token for each character.
sequence=0
while read -r line; do
    printf '%s heard: %s\n' "${MODEL:-nobody}" "$line"
    echo "KTESIO_USAGE {\"sequence\": $sequence, \"input_tokens\": ${#line}, \"output_tokens\": ${#line}}"
    sequence=$((sequence + 1))
done
