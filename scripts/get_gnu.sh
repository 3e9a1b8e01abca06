#!/bin/sh
# Unpacks GNU gzip and sed into subjects/gnu-*/source, which git ignores.
#
#   scripts/get_gnu.sh [TARBALL...]
#
# With no tarballs it downloads Debian's source packages, which hold GNU's own. That needs no root
# and changes nothing of the system's apt.
set -eu

subjects=$(dirname "$0")/../subjects
releases='gzip-1.12 sed-4.9'
# The Debian release that has both.
suite=bookworm

sha256_of_release() {
    case $1 in
    gzip-1.12) echo ce5e03e519f637e1f814011ace35c4f87b33c0bbabeec35baf5fbd3479e91956 ;;
    sed-4.9) echo 6e226b732e1cd739464ad6862bd1a1aba42d7982922da7a53519631d24975181 ;;
    esac
}

source_of() {
    echo "$subjects/gnu-${1%-*}/source"
}

fail() {
    cat >&2 <<END
error: $1
  cure: download gzip-1.12.tar.xz and sed-4.9.tar.xz from a GNU mirror, and run
        make gnu TARBALLS="gzip-1.12.tar.xz sed-4.9.tar.xz"
END
    exit 1
}

# Runs an apt tool on our own list of sources and our own state.
own() {
    tool=$1
    shift
    "$tool" -o Dir::Etc::SourceList="$work/sources.list" -o Dir::Etc::SourceParts="$work/none" \
        -o Dir::State::Lists="$work/lists" -o Dir::Cache="$work/cache" \
        -o APT::Sandbox::User="$(id -un)" "$@"
}

# Asks the mirrors that serve this machine's own release for their source packages.
read_mirrors() {
    command -v apt-get >/dev/null || fail "this machine has no apt to download the sources with"
    . /etc/os-release
    suites=${VERSION_CODENAME:-}
    [ "$ID" != debian ] || suites="$suites $suite"
    apt-get indextargets --no-release-info --format '$(RELEASE) $(REPO_URI)' |
        while read -r served mirror; do
            case $served in "${VERSION_CODENAME:-}" | stable | oldstable | testing | unstable | sid)
                for each in $suites; do echo "deb-src $mirror $each main"; done ;;
            esac
        done | sort -u >"$work/sources.list"
    mkdir -p "$work/none" "$work/lists/partial" "$work/cache/archives/partial"
    # One mirror that answers is enough, so apt's complaints matter only if no package is found.
    own apt-get -qq update >"$work/log" 2>&1 || true
}

download() {
    [ -e "$work/sources.list" ] || read_mirrors
    package=${1%-*} number=${1#*-}
    version=$(own apt-cache showsrc --only-source "$package" 2>>"$work/log" |
        sed -n "s/^Version: \($number-.*\)/\1/p" | head -n 1)
    if [ -z "$version" ]; then
        cat "$work/log" >&2
        fail "this machine's apt mirrors cannot be reached, or no longer have $package $number"
    fi
    (cd "$work" && own apt-get -qq source --download-only --only-source "$package=$version" >/dev/null) ||
        fail "the download of $package $version failed"
    unpack "$work/${package}_$number.orig.tar.xz"
}

# A tarball is known by its checksum, whatever its name.
unpack() {
    [ -f "$1" ] || fail "there is no file $1"
    sum=$(sha256sum <"$1" | cut -d ' ' -f 1)
    for known in $releases; do
        [ "$sum" = "$(sha256_of_release "$known")" ] || continue
        source=$(source_of "$known")
        if [ -d "$source" ]; then
            echo "$known is already in subjects/${source#"$subjects/"}"
            return
        fi
        # An interrupted run must leave no half of a source folder.
        rm -rf "$source.part"
        mkdir "$source.part"
        tar -xJf - -C "$source.part" --strip-components=1 --no-same-owner <"$1"
        mv "$source.part" "$source"
        echo "unpacked $known into subjects/${source#"$subjects/"}"
        return
    done
    fail "$1 is neither of GNU's two .tar.xz files: its SHA-256 is $sum"
}

command -v xz >/dev/null || {
    echo "error: xz is needed to unpack the sources; install it (apt install xz-utils)" >&2
    exit 1
}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
trap 'exit 130' INT TERM

for tarball in "$@"; do
    unpack "$tarball"
done
for release in $releases; do
    [ -d "$(source_of "$release")" ] || download "$release"
done
echo "next: faultlab replicate subjects/gnu-gzip subjects/gnu-sed"
