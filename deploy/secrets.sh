#!/bin/sh
# Prints new secrets for one cluster, as NAME=value lines. Each starts with a
# letter, because NATS reads a value that starts with a digit as a number.
set -eu
for name in BELFRY_ADMIN_TOKEN BELFRY_SECRET_KEY NATS_BELFRY_PASSWORD NATS_ROUTE_PASSWORD NATS_USER_1_PASSWORD; do
	printf '%s=s%s\n' "$name" "$(od -An -N24 -tx1 /dev/urandom | tr -d ' \n')"
done
