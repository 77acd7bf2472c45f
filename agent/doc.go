// Package agent runs a durable conversation between a user, a model and tools.
package agent
