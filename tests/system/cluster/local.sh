#!/bin/bash
# Runs NATS, a front that computes nothing and two workers, all on loopback, until one of them
# ends or this is interrupted. Usage: local.sh FOLDER
set -eu
folder=$1
listen=${CLERKD_LISTEN:-127.0.0.1:8470}
umask 077
mkdir -p "$folder"
rm -f "$folder"/*.ports

started=()
stop() {
    for ((i = ${#started[@]} - 1; i >= 0; i--)); do
        if kill "${started[i]}" 2>/dev/null; then
            wait "${started[i]}" || true
        fi
    done
}
trap stop EXIT

build/nats-server --jetstream --addr 127.0.0.1 --port -1 --store_dir "$folder/nats" \
    --ports_file_dir "$folder" --log "$folder/nats.log" &
started+=($!)
until nats=$(grep -sho 'nats://[0-9.:]*' "$folder"/*.ports); do
    kill -0 $!
    sleep 0.05
done

build/clerkd --nats "$nats" --device none --listen "$listen" --data "$folder/front" &
started+=($!)
for worker in 1 2; do
    build/clerkd worker --nats "$nats" --front "http://$listen" --data "$folder/worker$worker" &
    started+=($!)
done
wait -n
