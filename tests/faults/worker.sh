#!/bin/bash
# Carries out an order, or with `serve` one for each line of its input.
# An order has a tag of its own, and leaves its marks in $WITNESS, where no checkpoint reaches.
umask 0
sequence=0

mark() { echo "$1" >>"$WITNESS/$2"; }

call() {
    local url=${OPENAI_BASE_URL#http://} body
    local address=${url%%/*}
    printf -v body '{"model":"%s","stream":%s,"max_tokens":200,"messages":[],"user":"%200s"}' "$1" "$2" ''
    (
        exec 3<>"/dev/tcp/${address/://}"
        printf 'POST /%s/chat/completions HTTP/1.1\r\nhost: x\r\nconnection: close\r\ncontent-length: %d\r\n\r\n%s' \
            "${url#*/}" "${#body}" "$body" >&3
        cat <&3
    )
}

obey() {
    case $1 in
    call) call "$2" "$3" ;;
    calls) for n in 1 2 3; do call "$2$n" "$3" & done ;;
    use)
        echo "KTESIO_USAGE {\"sequence\": $((sequence++)), \"model\": \"$2\", \"input_tokens\": 70, \"output_tokens\": 30}"
        mark reported "$2"
        ;;
    mark) mark "$2" "$3" ;;
    write) head -c 30000 /dev/urandom >"file-$((RANDOM % 4))" ;;
    print) env && seq 2000 ;;
    exit) exit "$2" ;;
    esac
}

if [[ $1 != serve ]]; then
    obey "$@"
    exit
fi
# A child that has left its parent's process group, and must still end with the session.
setsid sleep 1000000 </dev/null >/dev/null 2>&1 &
while read -ra order; do
    obey "${order[@]}"
done
