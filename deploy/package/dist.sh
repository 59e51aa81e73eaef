#!/usr/bin/env bash
# Builds the release archives, the Debian packages and their checksums in dist/.
# Needs Go, git, tar, zip and dpkg-deb. VERSION overrides the version from git.
set -euo pipefail
cd "$(dirname "$0")/../.."
for tool in zip dpkg-deb; do
	command -v "$tool" >/dev/null || { echo "make dist needs $tool: install the packages zip and dpkg" >&2; exit 1; }
done

version=${VERSION:-$(git describe --tags --dirty 2>/dev/null || echo "0.1.0+$(git describe --always --dirty)")}
version=${version#v}
targets=${TARGETS:-linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64}
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
umask 022
rm -rf dist
mkdir dist

# The manual links to deploy/, where git may be ignoring a file of secrets.
mkdir "$stage/manual"
git archive HEAD README.md CHANGELOG.md docs deploy | tar -x -C "$stage/manual"

deb() { # the folder of an archive, and its architecture
	local root=$stage/deb-$2
	install -D -m 755 "$1/belfry" "$root/usr/bin/belfry"
	install -D -m 644 deploy/belfry.service "$root/lib/systemd/system/belfry.service"
	install -d "$root/usr/share/doc/belfry"
	cp -r "$stage"/manual/* "$root/usr/share/doc/belfry"
	install -D -m 755 -t "$root/DEBIAN" deploy/package/{postinst,prerm,postrm}
	sed "s/@VERSION@/$version/; s/@ARCH@/$2/" deploy/package/control >"$root/DEBIAN/control"
	dpkg-deb --root-owner-group -Zgzip --build "$root" "dist/belfry_${version}_$2.deb" >/dev/null
}

for target in $targets; do
	os=${target%/*} arch=${target#*/}
	name=belfry_${version}_${os}_$arch
	mkdir "$stage/$name"
	CGO_ENABLED=0 GOOS=$os GOARCH=$arch go build -trimpath -o "$stage/$name/" \
		-ldflags "-s -w -X github.com/belfry/belfry/adapters/cli.release=v$version" ./cmd/belfry
	cp -r "$stage"/manual/* "$stage/$name"
	if [ "$os" = windows ]; then
		(cd "$stage" && zip -qr - "$name") >"dist/$name.zip"
	else
		tar -C "$stage" -czf "dist/$name.tar.gz" "$name"
	fi
	[ "$os" != linux ] || deb "$stage/$name" "$arch"
done
(cd dist && sha256sum belfry_* >SHA256SUMS && ls)
