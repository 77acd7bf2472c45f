# tool PACKAGE VERSION installs a Go program once, outside go.mod, and prints its path.
tool() {
	local dir="${XDG_CACHE_HOME:-$HOME/.cache}/toolcontract-ci/$(go env GOVERSION)/$2"
	[ -x "$dir/${1##*/}" ] || GOBIN=$dir go install "$1@$2" >&2 || return
	echo "$dir/${1##*/}"
}
