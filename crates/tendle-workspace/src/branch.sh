# shellcheck shell=sh
# Runs in the sandbox, and changes nothing that the session can see.
# $1 is the message for uncommitted work, and the rest say which untracked files are no part of it.
# Stdin lists the commits that the original has.
set -eu
message=$1
shift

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

git add --update >&2
git ls-files -z --others --exclude-standard "$@" >"$scratch/untracked"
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
