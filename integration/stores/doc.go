// Package stores tests package sqlstore on real databases: conformance,
// migrations, stored fixtures, crashes of real processes, and speed.
package stores
