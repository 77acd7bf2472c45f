# Functions that install what the checks need. Apart from Debian's packages, all of it goes
# under $cache, so a second run installs nothing.
cache=${XDG_CACHE_HOME:-$HOME/.cache}/toolcontract-ci

# The linter's cached results name files by their full paths, so checkouts cannot share them.
GOLANGCI_LINT_CACHE=$cache/lint-$(cksum <<<"$PWD" | cut -d' ' -f1)
export GOLANGCI_LINT_CACHE

# tool PACKAGE VERSION builds a Go program once, outside go.mod, and prints its path.
tool() {
	local dir="$cache/$(go env GOVERSION)/$2"
	[ -x "$dir/${1##*/}" ] || GOBIN=$dir go install "$1@$2" >&2 || return
	echo "$dir/${1##*/}"
}

# debian PACKAGE installs one of Debian's packages.
debian() {
	local as_root=()
	[ "$(id -u)" = 0 ] || as_root=(sudo)
	"${as_root[@]}" apt-get update -qq
	"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "$1" >/dev/null
}

# conda_forge PACKAGE VERSION installs a package of conda-forge once, and prints the folder of its programs.
conda_forge() {
	local dir="$cache/$1-$2"
	if [ ! -e "$dir/installed" ]; then
		command -v micromamba >/dev/null || return
		rm -rf "$dir"
		micromamba create --yes --quiet --prefix "$dir" --override-channels --channel conda-forge "$1=$2" >&2 || return
		touch "$dir/installed"
	fi
	echo "$dir/bin"
}

# linter prints the path of golangci-lint. Building it takes minutes, so conda-forge's build comes
# first. That one serves only if it was made with our release of Go, whose library it must parse.
linter() {
	local version=2.12.2 release programs
	release=$(go env GOVERSION | cut -d. -f1,2)
	if programs=$(conda_forge golangci-lint "$version") && [[ $("$programs/golangci-lint" version) == *"built with $release."* ]]; then
		echo "$programs/golangci-lint"
	else
		tool github.com/golangci/golangci-lint/v2/cmd/golangci-lint "v$version"
	fi
}

# use_node puts Node 22 or later on the PATH. The MCP conformance suite needs it.
use_node() {
	local programs
	if node -e 'process.exit(parseInt(process.versions.node) >= 22 ? 0 : 1)' 2>/dev/null; then
		return
	fi
	if ! programs=$(conda_forge nodejs 22); then
		echo "This check needs Node 22: install it, or micromamba." >&2
		return 1
	fi
	PATH=$programs:$PATH
}

# node_modules PACKAGE... installs a list of npm packages once, and prints the folder that holds them.
node_modules() {
	local dir="$cache/npm-$(cksum <<<"$*" | cut -d' ' -f1)"
	if [ ! -e "$dir/installed" ]; then
		rm -rf "$dir"
		npm install --prefix "$dir" --loglevel error --no-audit --no-fund --ignore-scripts "$@" >&2 || return
		touch "$dir/installed"
	fi
	echo "$dir/node_modules"
}
