// Package integration is the root of an unpublished module. The tests, recipes
// and benchmarks that need a database driver, a provider SDK, an agent runtime
// or a peer library live under it, so that users inherit none of those.
package integration
