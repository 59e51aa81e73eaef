#!/usr/bin/env bash
# Runs the topology of compose.yaml as local processes, until Ctrl-C.
#
#   deploy/cluster.sh [BELFRY]    the binary; bin/belfry by default
#
# CLUSTER_DIR (.cluster) keeps the data, secrets and logs between runs. The nodes
# listen from CLUSTER_PORT (9000) up, and NATS from 21 above that.
set -euo pipefail

deploy=$(cd "$(dirname "$0")" && pwd)
belfry=${1:-$deploy/../bin/belfry}
port=${CLUSTER_PORT:-9000}
dir=${CLUSTER_DIR:-$deploy/../.cluster}

if [[ ! -x $belfry ]]; then
	echo "$belfry is missing: run make cluster, which builds it" >&2
	exit 1
fi
mkdir -p "$dir"
chmod 700 "$dir"
dir=$(cd "$dir" && pwd)
go build -C "$deploy/.." -o "$dir/nats-server" github.com/nats-io/nats-server/v2
[[ -s $dir/secrets.env ]] || "$deploy/secrets.sh" >"$dir/secrets.env"
set -a
# shellcheck source=/dev/null
. "$dir/secrets.env"
set +a

names=() pids=()

# start NAME COMMAND...
start() {
	set -m # a group of its own, so that Ctrl-C leaves the order of the stop to us
	"${@:2}" >>"$dir/$1.log" 2>&1 </dev/null &
	set +m
	names+=("$1") pids+=($!)
}

# Last started, first stopped: executors drain while there is a scheduler to report to.
stop() {
	trap '' INT TERM
	for ((i = ${#pids[@]} - 1; i >= 0; i--)); do
		kill "${pids[i]}" 2>/dev/null || true
		wait "${pids[i]}" 2>/dev/null || true
	done
}
trap stop EXIT
trap 'exit 0' INT TERM HUP

# await COMMAND... repeats a command until it succeeds, and fails if a process has ended.
await() {
	for _ in {1..600}; do
		for i in "${!pids[@]}"; do
			if ! kill -0 "${pids[i]}" 2>/dev/null; then
				echo "${names[i]} did not start:" >&2
				tail -n 5 "$dir/${names[i]}.log" >&2
				exit 1
			fi
		done
		"$@" && return
		sleep 0.2
	done
	echo "the cluster did not come up: see the logs in $dir" >&2
	exit 1
}

routes='' urls=''
for n in 1 2 3; do
	routes+="${routes:+,}\"nats://route:$NATS_ROUTE_PASSWORD@127.0.0.1:$((port + 30 + n))\""
	urls+="${urls:+,}nats://belfry:$NATS_BELFRY_PASSWORD@127.0.0.1:$((port + 20 + n))"
done
for n in 1 2 3; do
	NATS_NAME=nats-$n NATS_STORE="\"$dir/nats-$n\"" NATS_ROUTES="[$routes]" NATS_LISTEN=127.0.0.1:$((port + 20 + n)) \
		NATS_CLUSTER_LISTEN=127.0.0.1:$((port + 30 + n)) NATS_MONITOR=127.0.0.1:$((port + 40 + n)) \
		start "nats-$n" "$dir/nats-server" -c "$deploy/nats/nats.conf"
done

# node NAME ROLES PORT
node() {
	rm -f "$dir/$1/server.url"
	BELFRY_NATS_URL=$urls start "$1" "$belfry" serve --node-name "$1" --roles "$2" --data-dir "$dir/$1" --listen "127.0.0.1:$3"
}
node api-1 api,scheduler "$port"
node api-2 api,scheduler $((port + 1))
node executor-1 executor $((port + 2))
node executor-2 executor $((port + 3))
for name in "${names[@]:3}"; do
	await test -s "$dir/$name/server.url"
done

echo "Belfry is at http://127.0.0.1:$port and http://127.0.0.1:$((port + 1)). In another terminal:"
echo
echo "  export BELFRY_URL=http://127.0.0.1:$port BELFRY_TOKEN=\$(sed -n 's/^BELFRY_ADMIN_TOKEN=//p' '$dir/secrets.env')"
echo "  $belfry status"
echo
echo "Kill any of these to see the rest carry on. Their logs are in $dir. Ctrl-C stops them all."
for i in "${!pids[@]}"; do
	printf '  %-11s %s\n' "${names[i]}" "${pids[i]}"
done
wait
