# tool PACKAGE VERSION installs a Go program once, outside go.mod, and prints its path.
tool() {
	local dir="${XDG_CACHE_HOME:-$HOME/.cache}/toolcontract-ci/$(go env GOVERSION)/$2"
	[ -x "$dir/${1##*/}" ] || GOBIN=$dir go install "$1@$2" >&2 || return
	echo "$dir/${1##*/}"
}

# debian PACKAGE installs one of Debian's packages.
debian() {
	local as_root=()
	[ "$(id -u)" = 0 ] || as_root=(sudo)
	"${as_root[@]}" apt-get update -qq
	"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y "$1"
}
