# shellcheck shell=sh
# Runs in the sandbox, and changes nothing that the session can see.
# $1 is the top of the work tree, and $2 the message for uncommitted work. $3 marks a virtualenv,
# $4 lists package folders as NAME:MANIFEST, and the rest are ignore patterns for secrets.
# Stdin lists the commits that the original has.
set -eu
cd "$1"
message=$2 virtualenv_mark=$3 package_folders=$4
shift 4

scratch=$(mktemp -d -p /var/tmp 2>/dev/null || mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cat >"$scratch/known"
git() {
    command git -c core.hooksPath=/dev/null -c core.fsmonitor=false -c core.splitIndex=false "$@"
}

index=$(git rev-parse --git-path index)
objects=$(git rev-parse --git-path objects)
[ ! -e "$index" ] || cp -p "$index" "$scratch/index"
mkdir -p "$scratch/objects/info"
(cd "$objects" && pwd) >"$scratch/objects/info/alternates"
export GIT_INDEX_FILE="$scratch/index" GIT_OBJECT_DIRECTORY="$scratch/objects"

# The folders that `is_installed` means, and that `diff` hides, as ignore patterns.
names="-name $virtualenv_mark"
for kind in $package_folders; do names="$names -o -type d -name ${kind%:*}"; done
# shellcheck disable=SC2086
find . -name .git -prune -o \( $names \) -print | while IFS= read -r found; do
    case $found in ./*/"$virtualenv_mark") printf '%s\n' "${found%/*}" ;; esac
    for kind in $package_folders; do
        if [ "${found##*/}" = "${kind%:*}" ] && [ -e "${found%/*}/${kind#*:}" ]; then
            printf '%s\n' "$found"
        fi
    done
done | sort | while IFS= read -r folder; do
    case $folder in "${outer:-/}"/*) continue ;; esac
    [ -z "$(git ls-files -- ":(literal)$folder")" ] || continue
    outer=$folder
    printf '%s/\n' "${folder#.}"
done | sed 's/[][*?\\]/\\&/g' >"$scratch/installed"

# A secret that is missing stayed out of the copy, even if git has lost the note of that.
git ls-files -z --cached --ignored "$@" >"$scratch/secrets"
xargs -0 sh -c 'for path; do [ -e "$path" ] || [ -L "$path" ] || printf "%s\0" "$path"; done' sh \
    <"$scratch/secrets" >"$scratch/missing"
git update-index --assume-unchanged -z --stdin <"$scratch/missing"

git add --update >&2
# Only submodules have work that is left out.
if git ls-files --stage | grep -q '^160000 '; then
    GIT_OPTIONAL_LOCKS=0 git status --porcelain=v2 --ignore-submodules=none |
        sed -n 's/^1 .. S.\(M.\|.U\)\( [^ ]*\)\{5\} /the branch lacks the uncommitted work in /p' >&2
fi
git ls-files -z --others --exclude-standard --exclude-from="$scratch/installed" "$@" \
    >"$scratch/untracked"
git update-index --add -z --stdin <"$scratch/untracked"
tree=$(git write-tree)
tip=$(git rev-parse --quiet --verify HEAD) || true
if [ -z "$tip" ] || [ "$tree" != "$(git rev-parse "$tip^{tree}")" ]; then
    git config user.name >/dev/null || export GIT_AUTHOR_NAME=tendle GIT_COMMITTER_NAME=tendle
    git config user.email >/dev/null ||
        export GIT_AUTHOR_EMAIL=tendle@localhost GIT_COMMITTER_EMAIL=tendle@localhost
    tip=$(git commit-tree -m "$message" ${tip:+-p "$tip"} "$tree")
fi

echo "$tip"
{
    echo "$tip"
    GIT_NO_LAZY_FETCH=1 git cat-file --batch-check <"$scratch/known" | sed -n 's/^\([0-9a-f]*\) commit .*/^\1/p'
} | git pack-objects --quiet --revs --delta-base-offset --stdout
