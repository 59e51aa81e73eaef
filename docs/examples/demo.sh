#!/bin/sh
# What `make run` does: builds the example jar, starts a server on .demo,
# schedules the jar and follows its runs until Ctrl-C.
set -eu
cd "$(dirname "$0")/../.."
[ -z "${JAVA_HOME:-}" ] || PATH="$JAVA_HOME/bin:$PATH"
if ! javac -version >/dev/null 2>&1; then
	cat >&2 <<'TEXT'
The demo needs a JDK (17 or later) to build and run its jar. Install one, then try again:
  Debian, Ubuntu   sudo apt install default-jdk-headless
  Fedora           sudo dnf install java-latest-openjdk-devel
  macOS            brew install --cask temurin
TEXT
	exit 1
fi

mkdir -p .demo/classes
javac -d .demo/classes docs/examples/Hello.java
jar --create --file .demo/hello.jar --main-class Hello -C .demo/classes .

unset BELFRY_URL BELFRY_TOKEN
export BELFRY_DATA_DIR="$PWD/.demo/data"
rm -f "$BELFRY_DATA_DIR/server.url"
bin/belfry serve --log-format text --log-level warn &
server=$!
trap 'kill "$server" 2>/dev/null; wait "$server"' EXIT
trap 'trap - EXIT; wait; exit 0' INT # the server gets the same Ctrl-C
trap 'exit 0' TERM
until [ -f "$BELFRY_DATA_DIR/server.url" ]; do
	kill -0 "$server" 2>/dev/null || {
		echo "If the port is taken, try: PORT=9001 make run" >&2
		trap - EXIT
		exit 1
	}
	sleep 0.1
done

bin/belfry schedule .demo/hello.jar --every 5s -- Belfry
echo
bin/belfry console
echo "In another terminal: BELFRY_DATA_DIR=.demo/data bin/belfry task list"
echo "Ctrl-C stops the server. Its runs follow."
echo
bin/belfry logs -f hello
