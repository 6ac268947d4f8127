#!/bin/sh
# Installs a release of tendle. Nothing runs before the last line, so a copy that was cut short
# does nothing.

usage() {
    cat <<'END'
usage: install.sh [--dry-run] [--version VERSION]

  --dry-run           say what would be installed where, and change nothing
  --version VERSION   install that release, and not the latest

  TENDLE_INSTALL_DIR  where tendle goes: /usr/local/bin for root, and otherwise ~/.local/bin
  TENDLE_RELEASE_URL  a mirror of the releases: https, or http on loopback
END
}

fail() {
    printf 'error: %s\nhint: %s\n' "$1" "$2" >&2
    exit "${3:-1}"
}

matches() {
    [ "$(printf '%s\n' "$1" | grep -Ex "$2" | head -n 1)" = "$1" ] && [ -n "$1" ]
}

cargo_hint() {
    case $published in
        */releases) from="--git ${published%/releases} tendle" ;;
        *) from="--path crates/tendle, in the source folder" ;;
    esac
    echo "build it with Cargo: cargo install --locked $from"
}

find_target() {
    system=$(uname -s) machine=$(uname -m)
    case $system/$machine in
        Linux/x86_64 | Linux/amd64) target=x86_64-unknown-linux-gnu ;;
        Linux/aarch64 | Linux/arm64) target=aarch64-unknown-linux-gnu ;;
        *) fail "no release is built for $system on $machine" "$(cargo_hint)" ;;
    esac
    getconf GNU_LIBC_VERSION >/dev/null 2>&1 ||
        fail "releases need glibc, which this system does not have" "$(cargo_hint)"
}

# The checksum comes from the same place as the archive, so the way there must be safe.
find_address() {
    address=${TENDLE_RELEASE_URL:-$published}
    address=${address%/}
    if [ -z "$address" ]; then
        fail "this copy of install.sh has no release address" \
            "use the copy that comes with a release, set TENDLE_RELEASE_URL, or $(cargo_hint)"
    elif matches "$address" 'https://[^?#]+'; then
        way="--proto =https --location --max-redirs 5"
    elif matches "$address" 'http://(localhost|127(\.[0-9]{1,3}){3}|\[::1\])(:[0-9]+)?(/[^?#]*)?'; then
        way="--proto =http --noproxy * --location --max-redirs 0"
    else
        fail "$address is not a release address" \
            "set TENDLE_RELEASE_URL to a folder on https, or on http at loopback"
    fi
}

# Goes by the file's own description of itself, so as not to run a program that we do not know.
check_destination() {
    elsewhere="set TENDLE_INSTALL_DIR to another directory"
    if [ -L "$binary" ]; then
        fail "$binary is a link, so something else looks after it" \
            "update it there, as with \`brew upgrade tendle\`, or $elsewhere"
    elif [ ! -e "$binary" ]; then
        return 0
    elif [ ! -f "$binary" ] || ! LC_ALL=C grep -q 'durable, budgeted services' "$binary"; then
        fail "$binary is a different program" "move it away, or $elsewhere"
    elif [ "${directory##*/}" = bin ] && grep -qs '^"tendle ' "$directory/../.crates.toml"; then
        fail "$binary belongs to Cargo" "run \`cargo uninstall tendle\` first, or $elsewhere"
    fi
}

# fetch PATH MAX_BYTES, to stdout
fetch() {
    # shellcheck disable=SC2086 # $way is several words, and globbing is off.
    curl --disable --fail --silent --show-error --globoff $way --max-filesize "$2" \
        --connect-timeout 10 --speed-limit 1 --speed-time 20 --max-time 1800 "$address/$1" ||
        fail "cannot download $address/$1" "check the version, the network and any proxy"
}

# Leaves a verified binary at $work/tendle.
download() {
    bad="check any mirror or proxy, then try again"
    listed=$(fetch "$path.sha256" 1024)
    # An older curl holds to its limit only if the server states a length. These are 512 bytes each.
    (ulimit -f 262144 && fetch "$path" 134217728 >"$work/archive")
    found=$(sha256sum <"$work/archive")
    [ "${found%% *}" = "${listed%% *}" ] ||
        fail "$address/$path does not match its checksum; nothing was changed" "$bad"
    # To stdout, so that no name in the archive becomes a path.
    if ! (ulimit -f 1048576 && tar -xzOf "$work/archive" "$name/tendle" >"$work/tendle"); then
        fail "the archive is damaged; nothing was changed" "$bad"
    fi
    chmod 755 "$work/tendle"
    said=$(timeout 20 "$work/tendle" --version 2>&1 </dev/null) ||
        fail "tendle $version does not run here: $said" "$(cargo_hint)"
    [ "$said" = "tendle $version" ] ||
        fail "the archive does not hold tendle $version; nothing was changed" "$bad"
}

warn_of_path() {
    first=$(command -v tendle || true)
    is_listed=
    IFS=:
    for entry in $PATH; do
        if [ "$entry" = "$directory" ] || [ "$(realpath -qm -- "$entry")" = "$real" ]; then
            is_listed=yes
        fi
    done
    unset IFS
    if [ -z "$is_listed" ]; then
        quoted=$(printf '%s' "$directory" | sed 's/[\\"$`]/\\&/g')
        # shellcheck disable=SC2016 # It is for the user's shell to expand.
        printf 'warning: %s is not on PATH; add this to your profile:\n  export PATH="%s:$PATH"\n' \
            "$directory" "$quoted" >&2
    elif [ -n "$first" ] && [ -e "$binary" ] && [ "$(realpath "$first")" != "$real/tendle" ]; then
        printf 'warning: %s comes before %s on PATH\n' "$first" "$binary" >&2
    fi
}

main() {
    set -euf
    # scripts/release fills this in.
    published=''
    version='' is_dry=''
    while [ $# -gt 0 ]; do
        case $1 in
            --dry-run) is_dry=yes ;;
            --version)
                [ $# -gt 1 ] || fail "--version needs a value" "run install.sh --help" 2
                version=${2#v} && shift
                ;;
            -h | --help) usage && return ;;
            *) fail "unknown argument $1" "run install.sh --help" 2 ;;
        esac
        shift
    done

    find_target
    find_address
    for tool in curl tar gzip sha256sum realpath timeout; do
        command -v "$tool" >/dev/null || fail "$tool is missing" "install it, then try again"
    done
    if [ -n "${TENDLE_INSTALL_DIR:-}" ]; then
        directory=$(realpath -ms -- "$TENDLE_INSTALL_DIR")
    elif [ "$(id -u)" = 0 ]; then
        directory=/usr/local/bin
    else
        [ -n "${HOME:-}" ] || fail "you have no home directory" "set TENDLE_INSTALL_DIR"
        directory=$HOME/.local/bin
    fi
    binary=$directory/tendle real=$(realpath -m -- "$directory")
    check_destination

    [ -n "$version" ] || version=$(fetch latest/download/version.txt 1024)
    matches "$version" '[0-9]+\.[0-9]+\.[0-9]+([-+][0-9A-Za-z.+-]+)?' ||
        fail "the release has no version such as 1.2.3" "check --version and $address"
    name=tendle-$version-$target
    path=download/v$version/$name.tar.gz
    if [ -n "$is_dry" ]; then
        printf 'would install %s as %s\n' "$address/$path" "$binary"
        warn_of_path
        return
    fi

    # Beside the binary, since a rename is atomic only within one file system.
    if ! mkdir -p "$directory" || ! work=$(mktemp -d "$directory/.tendle.XXXXXX"); then
        fail "cannot write to $directory" "set TENDLE_INSTALL_DIR to a directory of your own"
    fi
    trap 'rm -rf "$work"' EXIT
    trap 'exit 1' HUP INT TERM
    download
    next="\`tendle doctor\` checks this machine"
    [ ! -e "$binary" ] || next="\`tendle daemon restart\` moves a running daemon to it"
    sync "$work/tendle"
    mv -f "$work/tendle" "$binary"
    printf 'installed tendle %s as %s; %s\n' "$version" "$binary" "$next"
    warn_of_path
}

# In braces, or a copy that ends just after `main` would run it without its arguments.
{ main "$@"; }
