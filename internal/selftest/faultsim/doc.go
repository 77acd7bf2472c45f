// Package faultsim holds the fault tests of the write path, and no other code.
//
// A seed decides a schedule: a tool's contract, its callers, and when stores
// fail, requests get lost and nodes crash. Each schedule runs through the public
// API on a fake clock, and is judged by what the bank really did. No check depends
// on how many store calls a step makes, on their order, or on what an entry means.
//
// A schedule that fails prints its log. To run one again, with every store call:
//
//	go test ./internal/selftest/faultsim -run TestSchedules -seed 42 -v
//	go test ./internal/selftest/faultsim -run TestTicketSchedules -seed 42 -v
//	go test ./internal/selftest/faultsim -run TestTurnSchedules -seed 42 -v
//	go test ./internal/selftest/faultsim -run TestRewordingSchedules -seed 42 -v
//	go test ./internal/selftest/faultsim -run TestAgentSchedules -seed 42 -v
//
// The store calls take part in deciding a schedule, so a seed names the same one
// only while the Executor makes the same calls. Agents pause at random, so one of
// their schedules may differ from run to run: keep the log of one that fails.
package faultsim
