// Package faultsim holds the fault tests of the write path, and no other code.
//
// A seed decides a schedule: a tool's contract, its callers, and when stores
// fail, requests get lost and nodes crash. Each schedule runs through the public
// API on a fake clock, and is judged by what the bank really did. To see one:
//
//	go test ./internal/selftest/faultsim -run TestSchedules -seed 42 -v
package faultsim
